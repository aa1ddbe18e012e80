"""Sending whenever a quantized value changes."""

from typing import ClassVar

from quietloop.native import Flags, Vector
from quietloop.parts import State
from quietloop.parts.triggers import Offer, Trigger, fire_beyond


class OnChange(Trigger):
    """Fires when value != held. The receiver then knows as much as if every tick were sent."""

    per_channel: bool = True

    uses_error: ClassVar[bool] = False

    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        fire_beyond(threshold, offer, self.per_channel, fire)  # The thresholds start at zero.
