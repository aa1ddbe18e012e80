"""A sinusoid on each output."""

import math
from typing import Annotated, Any

from quietloop.native import Matrix
from quietloop.parts import State
from quietloop.parts.references import Reference
from quietloop.parts.units import FREQUENCY, Per, PerOutput, numbers


class Sine(Reference):
    """r = offset + amplitude sin(frequency t + phase)"""

    amplitude: PerOutput = 0.2
    frequency: Annotated[Any, numbers(FREQUENCY), Per("output")] = 1  # rad/s
    phase: PerOutput = 0
    offset: PerOutput = 0

    def at(self, state: State, t: float, r: Matrix) -> None:
        previous, sin, cos = math.nan, 0.0, 0.0
        for j in range(len(self.amplitude)):
            amplitude, w = self.amplitude[j], self.frequency[j]
            angle = w * t + self.phase[j]
            if angle != previous:  # Outputs often share their angle, and a sine is costly.
                previous, sin, cos = angle, math.sin(angle), math.cos(angle)
            r[0, j] = self.offset[j] + amplitude * sin
            r[1, j] = amplitude * w * cos
            r[2, j] = -amplitude * w**2 * sin
