"""A static threshold that grows with the value."""

import math
from typing import ClassVar

from quietloop.native import Flags, Vector
from quietloop.parts import Setup, State
from quietloop.parts.triggers import Deviation, Offer, Trigger, fire_beyond, or_tolerance
from quietloop.parts.units import NonNegative


class Relative(Trigger):
    """Fires when |value - held| > ratio |value| + floor. By default the floor is half the link's tolerance.

    Source: Tabuada, "Event-triggered real-time scheduling of stabilizing control tasks" (2007), which has no
    floor, and so fires ever faster as the value nears zero.
    """

    ratio: NonNegative = 0.1
    floor: Deviation = None
    per_channel: bool = True

    uses_error: ClassVar[bool] = False

    def init(self, setup: Setup) -> State:
        return State(floor=or_tolerance(self.floor, setup.where(tolerance=setup.tolerance / 2)))

    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        squares = 0.0
        for value in offer.value:
            squares += value**2
        for i in range(len(fire)):
            size = abs(offer.value[i]) if self.per_channel else math.sqrt(squares)
            threshold[i] = self.ratio * size + state.floor[i]
        fire_beyond(threshold, offer, self.per_channel, fire)
