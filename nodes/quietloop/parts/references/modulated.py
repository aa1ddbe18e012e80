"""A sinusoid whose amplitude swings."""

import math
from typing import Annotated, Any

from quietloop.native import Matrix
from quietloop.parts import State
from quietloop.parts.references.sine import Sine
from quietloop.parts.units import FREQUENCY, Per, numbers


class Modulated(Sine):
    """r = offset + amplitude sin(frequency t + phase) cos(modulation t)"""

    modulation: Annotated[Any, numbers(FREQUENCY), Per("output")] = 0  # rad/s

    def at(self, state: State, t: float, r: Matrix) -> None:
        for j in range(len(self.amplitude)):
            w, m = self.frequency[j], self.modulation[j]
            angle = w * t + self.phase[j]
            carrier, carrier_rate = self.amplitude[j] * math.sin(angle), self.amplitude[j] * w * math.cos(angle)
            envelope, envelope_rate = math.cos(m * t), -m * math.sin(m * t)
            r[0, j] = self.offset[j] + carrier * envelope
            r[1, j] = carrier_rate * envelope + carrier * envelope_rate
            r[2, j] = 2 * carrier_rate * envelope_rate - (w**2 + m**2) * carrier * envelope
