"""Link models: the path that a message takes. The scenario's delay, jitter and loss come on top of it."""

from quietloop.native import contract
from quietloop.parts import Part, State


class Link(Part):
    @contract
    def transit(self, state: State, t: float, size: int) -> float:
        """The seconds that a message of `size` bytes takes if it leaves at `t`, or infinity if it is lost."""
        raise NotImplementedError
