"""Time-triggered sending."""

import math
from typing import ClassVar

from quietloop.native import Flags, Vector
from quietloop.parts import Setup, State
from quietloop.parts.triggers import Offer, Trigger
from quietloop.parts.units import Seconds


class Periodic(Trigger):
    """Fires at the first tick of each `interval`; by default, at every tick.

    Intervals count from the plant's time 0 on both links, so the links are in phase. Loops that share a
    network are spread evenly over the interval, as an engineer would schedule them.
    """

    interval: Seconds = 0

    uses_error: ClassVar[bool] = False

    def longest_silence(self, period: float) -> float:
        return min(self.max_interval, max(self.interval, self.min_interval, period))

    def init(self, setup: Setup) -> State:
        interval = max(self.interval, setup.period)
        lead = math.floor(interval / setup.period * setup.loop / setup.loops) * setup.period
        return State(interval=interval, lead=lead + setup.period / 1000, done=-1)

    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        number = math.floor((offer.t + state.lead) / state.interval)
        for i in range(len(fire)):
            fire[i] = number > state.done
        state.done = max(state.done, number)
