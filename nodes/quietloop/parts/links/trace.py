"""A recorded network."""

import math
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

from quietloop.errors import InputError
from quietloop.parts import Setup, State
from quietloop.parts.links import Link
from quietloop.parts.links._recording import Holds, Recording, read_recording
from quietloop.parts.settings import BadKey
from quietloop.parts.units import Interval, Seconds


class Trace(Link):
    """A message that leaves at t shares the fate of the last sample recorded up to `start` + t.

    It takes that sample's one-way delay, which is half of a round trip, or is lost if the sample was. At its end
    the recording starts over. `file` is a table or the output of `ping`; docs/traces.md explains the other keys.
    """

    file: Path
    holds: Holds | None = None
    column: str | int | None = None
    unit: str | None = None
    time_column: str | int | None = None
    time_unit: str | None = None
    interval: Interval | None = None
    start: Seconds = 0

    @cached_property
    def _recording(self) -> Recording:
        options = {key: getattr(self, key) for key in Trace.model_fields if key not in ("file", "start")}
        return read_recording(self.file, **options)

    @model_validator(mode="after")
    def _check_file(self) -> Self:
        try:
            duration = self._recording.duration
        except InputError as error:
            raise BadKey("file", str(error)) from None
        if self.start >= duration:
            raise BadKey("start", f"the recording ends after {duration:g} s")
        return self

    def init(self, setup: Setup) -> State:
        starts, delays, duration = self._recording
        return State(starts=starts, delays=delays, duration=duration)

    def transit(self, state: State, t: float, size: int) -> float:
        moment = (self.start + t + 1e-9) % state.duration  # So that rounding never picks the sample before.
        delay = float(state.delays[np.searchsorted(state.starts, moment, side="right") - 1])
        return math.inf if math.isnan(delay) else delay
