"""Players turn the newest command into the input of the moment. The controller names the one it needs."""

from quietloop.native import Vector, contract
from quietloop.parts import Part, State


class Player(Part):
    @contract
    def play(self, state: State, t: float, age: float, command: Vector, u: Vector) -> bool:
        """Write the input for time `t`, from a command that was computed for time `t - age`.

        Return False if the command has run out: the actuator then fails safe.
        """
        raise NotImplementedError
