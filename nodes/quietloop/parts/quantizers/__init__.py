"""Quantizers. A quantized value travels as an integer level, so a coarser quantizer sends fewer bytes."""

from typing import ClassVar

from quietloop.native import Vector, contract
from quietloop.parts import Part, State


class Quantizer(Part):
    whole: ClassVar[bool] = True
    """Whether the levels are integers."""

    @contract
    def encode(self, state: State, values: Vector, levels: Vector) -> None:
        """Write the level of each value."""
        raise NotImplementedError

    @contract
    def decode(self, state: State, levels: Vector, values: Vector) -> None:
        """Write the value of each level. The receiver does this too, so it must not depend on the past."""
        raise NotImplementedError
