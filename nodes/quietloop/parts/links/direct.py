"""A perfect wire."""

from quietloop.parts import State
from quietloop.parts.links import Link


class Direct(Link):
    """No delay and no loss."""

    def transit(self, state: State, t: float, size: int) -> float:
        return 0.0
