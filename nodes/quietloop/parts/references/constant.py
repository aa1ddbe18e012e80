"""A set point."""

from quietloop.native import Matrix
from quietloop.parts import State
from quietloop.parts.references import Reference
from quietloop.parts.units import PerOutput


class Constant(Reference):
    """r = value"""

    value: PerOutput = 0

    def at(self, state: State, t: float, r: Matrix) -> None:
        for j in range(len(self.value)):
            r[0, j], r[1, j], r[2, j] = self.value[j], 0.0, 0.0
