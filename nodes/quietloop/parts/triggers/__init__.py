"""Triggers decide when a value is worth a message. Any of them works on either link."""

import math
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from quietloop.native import Flags, Vector, contract
from quietloop.parts import Part, Setup, State
from quietloop.parts.settings import BadKey
from quietloop.parts.units import Per, PerChannel, Seconds, SecondsOrOff, non_negative

Deviation = Annotated[Annotated[PerChannel, non_negative] | None, Per("channel")]
"""A deviation for each channel. Left out, it is the link's tolerance."""


class Offer(NamedTuple):
    """What a trigger sees at one tick."""

    t: float
    value: Vector
    """What could be sent now, after the quantizer."""
    held: Vector
    """What was sent last. The sender does not know whether it arrived."""
    error: Vector
    """Each output less its reference, as far as this node knows. Under a plan, only what was not expected."""
    fresh: bool
    """Whether a new sample lies behind `value`. On the uplink one always does."""


class Trigger(Part):
    """The first value is always sent. A message carries all channels, of which only the fired ones change."""

    min_interval: Seconds = 0
    """A channel does not fire again within this time."""
    max_interval: SecondsOrOff = math.inf
    """A channel fires after this time, whatever the rule says."""

    uses_error: ClassVar[bool] = True
    """If not, the sensor need not evaluate the reference."""

    @model_validator(mode="after")
    def _check_intervals(self) -> Self:
        if self.min_interval > self.max_interval:
            raise BadKey("min_interval", f"must not exceed max_interval, {self.max_interval:g} s")
        return self

    def longest_silence(self, period: float) -> float:
        """The time within which this trigger is sure to fire."""
        return self.max_interval

    @contract
    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        """Write whether each channel fires and, for the record, the deviation at which it would."""
        raise NotImplementedError

    @contract
    def update(self, state: State, dt: float, offer: Offer) -> None:
        """Advance the state by one tick. `offer.held` already includes what has just been sent."""


def or_tolerance(deviation: Vector | None, setup: Setup) -> Vector:
    return np.full(setup.sizes["channel"], setup.tolerance) if deviation is None else deviation


def fire_beyond(threshold: Vector, offer: Offer, per_channel: bool, fire: Flags) -> None:
    """Fire the channels that deviate by more than their threshold, or all if the Euclidean norm does."""
    squares = 0.0
    for i in range(len(fire)):
        deviation = offer.value[i] - offer.held[i]
        fire[i] = abs(deviation) > threshold[i]
        squares += (deviation / threshold[i]) ** 2 if deviation else 0.0
    if not per_channel:
        for i in range(len(fire)):
            fire[i] = squares > 1
