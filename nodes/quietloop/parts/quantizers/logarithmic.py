"""Steps that grow with the value."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.native import Vector
from quietloop.parts import State
from quietloop.parts.quantizers import Quantizer
from quietloop.parts.units import Number, PerChannel, positive


class Logarithmic(Quantizer):
    """Level n > 0 stands for q_n = smallest / density^(n - 1), level -n for -q_n, and level 0 for zero.

    With delta = (1 - density) / (1 + density), Q(x) = q_n for q_n / (1 + delta) <= x < q_n / (1 - delta).
    So |Q(x) - x| <= delta |x|, outside the dead zone |x| < smallest / (1 + delta).

    Source: Fu and Xie, "The sector bound approach to quantized feedback control" (2005), with a dead zone.
    """

    smallest: Annotated[PerChannel, positive] = 0.01
    density: Annotated[Number, Field(gt=0, lt=1)] = 0.9

    def encode(self, state: State, values: Vector, levels: Vector) -> None:
        for i in range(len(values)):
            levels[i] = math.copysign(self.nearest(i, abs(values[i])), values[i])

    def decode(self, state: State, levels: Vector, values: Vector) -> None:
        for i in range(len(levels)):
            values[i] = math.copysign(self.magnitude(i, abs(levels[i])), levels[i])

    def delta(self) -> float:
        return (1 - self.density) / (1 + self.density)

    def nearest(self, i: int, size: float) -> float:
        """The n whose q_n stands for `size` on channel `i`."""
        ratio = size * (1 + self.delta()) / self.smallest[i]
        return 0.0 if ratio < 1 else float(1 + np.floor(-math.log(ratio) / math.log(self.density)))

    def magnitude(self, i: int, n: float) -> float:
        """q_n on channel `i`."""
        return float(self.smallest[i] / self.density ** (n - 1)) if n else 0.0
