"""No quantization: values travel as 64-bit floats."""

from typing import ClassVar

from quietloop.native import Vector, copy
from quietloop.parts import State
from quietloop.parts.quantizers import Quantizer


class Unquantized(Quantizer):
    whole: ClassVar[bool] = False

    def encode(self, state: State, values: Vector, levels: Vector) -> None:
        copy(levels, values)

    def decode(self, state: State, levels: Vector, values: Vector) -> None:
        copy(values, levels)
