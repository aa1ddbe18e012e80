"""Plays plans by the plant's clock."""

from quietloop.native import Vector
from quietloop.parts import Setup, State
from quietloop.parts.players import Player
from quietloop.parts.prediction.plans import RUN_OUT, Playlist, count_knots


class Plan(Player):
    """A plan that comes early waits for its start, and one that comes late skips what is past.

    After the inputs, `u` takes the errors that the plan expects at the next tick. Until the first plan starts,
    `u` is left as it is.
    """

    knots: int | None
    horizon: float
    resolution: float
    """What one unit of an expected error means."""

    def init(self, setup: Setup) -> State:
        inputs, outputs = setup.sizes["input"], setup.sizes["output"]
        playlist = Playlist(count_knots(self.knots, setup), round(self.horizon / setup.period), inputs + outputs)
        return State(playlist=playlist, inputs=inputs, period=setup.period)

    def play(self, state: State, t: float, age: float, command: Vector, u: Vector) -> bool:
        tick, expected = int(t / state.period + 1e-6), u[state.inputs :]
        state.playlist.add(round((t - age) / state.period), command)
        for j in range(len(expected)):
            expected[j] = 0.0
        state.playlist.read(tick + 1, state.inputs, expected)
        for j in range(len(expected)):
            expected[j] *= self.resolution
        return bool(state.playlist.read(tick, 0, u[: state.inputs]) != RUN_OUT)
