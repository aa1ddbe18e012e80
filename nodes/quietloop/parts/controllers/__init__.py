"""Controllers: at each tick, first the output, then the update.

A controller runs on the plant's time as samples carry it. `t` is the time of the newest sample, plus a
period for each silent tick since, so a delayed sample is compared with the reference of its own moment.
"""

from quietloop.native import Matrix, Vector, contract
from quietloop.parts import Part, Setup, Signal, State
from quietloop.parts.players import Player
from quietloop.parts.players.hold import Hold


class Controller(Part):
    """`x` is the newest sample. The rows of `r` are the reference, its rate and its acceleration."""

    @classmethod
    def known_keys(cls) -> list[str]:
        """A controller shares its table with the keys of its link, so a misspelling may mean one of those."""
        return [*cls.model_fields, "quantizer", "trigger", "keep_alive", "retry_after", "retries"]

    def check_fit(self, setup: Setup) -> None:
        """Raise `BadKey` if this controller does not suit the plant."""

    def commands(self, setup: Setup) -> tuple[Signal, ...]:
        """What `output` writes. By default, the plant's inputs."""
        return setup.model.signals().inputs

    def player(self) -> Player:
        """How the actuator is to use a command."""
        return Hold()

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        """What `report` writes."""
        return ()

    @contract
    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        """Write the command into `v`. A late sample makes this run again for the same tick."""
        raise NotImplementedError

    @contract
    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        """Advance the state by one tick, after `output`. `sent` is the last command that was sent."""

    @contract
    def report(self, state: State, values: Vector) -> None:
        """Write inner signals for the record, the report and the metrics."""
