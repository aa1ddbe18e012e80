"""References: what the outputs should do. The same parts serve as disturbances."""

from quietloop.native import Matrix, contract
from quietloop.parts import Part, State


class Reference(Part):
    @contract
    def at(self, state: State, t: float, r: Matrix) -> None:
        """Write each output's value, rate and acceleration into the three rows of `r`.

        The result depends on `t` alone: a caller may look ahead, or go back.
        """
        raise NotImplementedError
