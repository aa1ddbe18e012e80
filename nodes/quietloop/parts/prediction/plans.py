"""A plan is the inputs at each knot, then the expected errors at each knot, and last the ticks until it starts."""

import numpy as np

from quietloop.native import Compiled, Matrix, Vector, copy
from quietloop.parts import MAX_CHANNELS, Setup
from quietloop.parts.units import NEVER

PROBE = -1
"""In place of a round trip: not measured yet. In place of a start: this plan only serves to measure it."""
WAITING, PLAYING, RUN_OUT = range(3)


def count_knots(asked: int | None, setup: Setup) -> int:
    """By default 10, or as many as a message has room for."""
    return asked or max(2, min(10, (MAX_CHANNELS - 1) // (setup.sizes["input"] + setup.sizes["output"])))


def basis(knots: int, ticks: int) -> Matrix:
    """Each knot's weight at each tick, for straight lines between the knots.

    Knot k is at (k / (knots - 1))^1.5 of the horizon: a plan corrects early, and then only cruises.
    """
    places, times = np.linspace(0, 1, knots) ** 1.5, np.linspace(0, 1, ticks)
    return np.array([np.interp(times, places, knot) for knot in np.eye(knots)]).T


class Playlist(Compiled):
    """The plans that may still play. At any tick, the newest one that has started does.

    The actuator keeps one, and the controller keeps another to foresee what the actuator will do.
    """

    def __init__(self, knots: int, ticks: int, curves: int) -> None:
        self.basis = basis(knots, ticks)
        room = ticks + 2  # At most one plan comes each tick, and it starts within a horizon.
        self.plans = np.zeros((room, curves * knots))
        self.sampled, self.starts = np.zeros((2, room), np.int64)
        self.count, self.newest = 0, -1

    def add(self, sampled: int, plan: Vector) -> None:
        """Take in the plan that answers the sample of tick `sampled`, unless it is known already."""
        if sampled > self.newest and plan[-1] >= 0:
            slot = self.count % len(self.plans)
            copy(self.plans[slot], plan[:-1])
            self.sampled[slot], self.starts[slot] = sampled, sampled + int(min(plan[-1], len(self.basis)))
            self.count, self.newest = self.count + 1, sampled

    def forget_lost(self, tick: int, arrived: int) -> None:
        """Drop the plans that were due before `tick`, but are newer than the newest that had `arrived`."""
        for back in range(min(self.count, len(self.plans))):
            slot = (self.count - 1 - back) % len(self.plans)
            if self.sampled[slot] <= arrived:
                break
            if self.starts[slot] < tick:
                self.starts[slot] = NEVER

    def read(self, tick: int, first: int, values: Vector) -> int:
        """If a plan is playing at `tick`, write the group of curves that begins with number `first`."""
        ticks, knots = self.basis.shape
        for back in range(min(self.count, len(self.plans))):
            slot = (self.count - 1 - back) % len(self.plans)
            place = tick - self.starts[slot]
            if place >= ticks:
                return RUN_OUT
            if place >= 0:
                for i in range(len(values)):
                    values[i] = 0.0
                    for k in range(knots):
                        values[i] += self.basis[place, k] * self.plans[slot, first * knots + k * len(values) + i]
                return PLAYING
        return WAITING
