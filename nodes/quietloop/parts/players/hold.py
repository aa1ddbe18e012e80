"""The zero-order hold."""

from quietloop.native import Vector, copy
from quietloop.parts import State
from quietloop.parts.players import Player


class Hold(Player):
    """u = command"""

    def play(self, state: State, t: float, age: float, command: Vector, u: Vector) -> bool:
        copy(u, command)
        return True
