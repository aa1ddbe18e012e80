"""Steps through a second-order filter."""

import math
from typing import Annotated, Any, Self

from pydantic import model_validator

from quietloop.native import Matrix
from quietloop.parts import State
from quietloop.parts.references import Reference
from quietloop.parts.settings import BadKey
from quietloop.parts.units import Interval, PerOutput, Positive, numbers

FORGOTTEN = 40
"""After this many time constants, a step's transient is below rounding error."""


class Steps(Reference):
    """r = offset + amplitude w^2 / (s + w)^2 p, from rest, where w is the `bandwidth` in rad/s.

    p takes the values of `pattern` in turn, each for `hold` seconds, and starts over at the end.
    """

    amplitude: PerOutput = 0.2
    offset: PerOutput = 0
    pattern: Annotated[Any, numbers()] = (1, -1)
    hold: Interval = 10
    bandwidth: Positive = 2

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.pattern.ndim == 0 or self.pattern.size == 0:
            raise BadKey("pattern", "expected a list of numbers")
        if self.hold * self.bandwidth < 0.1:
            raise BadKey("hold", f"the filter would hide steps shorter than {0.1 / self.bandwidth:g} s")
        return self

    def at(self, state: State, t: float, r: Matrix) -> None:
        w, count = self.bandwidth, len(self.pattern)
        step = math.floor(t / self.hold)
        value, rate, acceleration = self.pattern[step % count] if step >= 0 else 0.0, 0.0, 0.0
        while step >= 0 and w * (t - step * self.hold) < FORGOTTEN:
            jump = self.pattern[step % count] - (self.pattern[(step - 1) % count] if step else 0.0)
            age = w * (t - step * self.hold)
            left = jump * math.exp(-age)
            value -= left * (1 + age)
            rate += left * w * age
            acceleration += left * w**2 * (1 - age)
            step -= 1
        for j in range(len(self.amplitude)):
            r[0, j] = self.offset[j] + self.amplitude[j] * value
            r[1, j] = self.amplitude[j] * rate
            r[2, j] = self.amplitude[j] * acceleration
