"""Equal steps."""

from typing import Annotated

import numpy as np

from quietloop.native import Vector
from quietloop.parts import State
from quietloop.parts.quantizers import Quantizer
from quietloop.parts.units import PerChannel, positive


class Uniform(Quantizer):
    """Q(x) = step floor(x / step + 1/2). The error is at most half a step."""

    step: Annotated[PerChannel, positive] = 0.01

    def encode(self, state: State, values: Vector, levels: Vector) -> None:
        for i in range(len(values)):
            levels[i] = np.floor(values[i] / self.step[i] + 0.5)

    def decode(self, state: State, levels: Vector, values: Vector) -> None:
        for i in range(len(levels)):
            values[i] = levels[i] * self.step[i]
