"""A fixed threshold."""

from typing import ClassVar

from quietloop.native import Flags, Vector, copy
from quietloop.parts import Setup, State
from quietloop.parts.triggers import Deviation, Offer, Trigger, fire_beyond, or_tolerance


class SendOnDelta(Trigger):
    """Fires when |value - held| > delta. By default delta is the link's tolerance.

    Source: Miskowicz, "Send-on-delta concept: an event-based data reporting strategy" (2006).
    """

    delta: Deviation = None
    per_channel: bool = True

    uses_error: ClassVar[bool] = False

    def init(self, setup: Setup) -> State:
        return State(delta=or_tolerance(self.delta, setup))

    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        copy(threshold, state.delta)
        fire_beyond(threshold, offer, self.per_channel, fire)
