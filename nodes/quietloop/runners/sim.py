"""The `sim` clock: all five roles in one process, in compiled code, with no broker."""

import gc
from collections.abc import Callable

import numpy as np

from quietloop.native import Compiled, bind
from quietloop.record import Summary
from quietloop.record.summary import Status, summarize
from quietloop.record.tally import Tally
from quietloop.roles import ROUND, build
from quietloop.roles.logs import Chunk, Journal
from quietloop.roles.messages import FINISHED, LANES, ROLES, Receiver, Stepper
from quietloop.roles.wiring import Wiring
from quietloop.scenario import Scenario


class Scheduler(Compiled):
    """Plays the round at each instant at which a role has something to do."""

    def __init__(self, roles: dict[str, Stepper]) -> None:
        steppers = {name: bind(Stepper, role) for name, role in roles.items()}
        self.round = [steppers[name] for name in ROUND]
        self.roles = np.array([ROLES.index(name) for name in ROUND])
        self.wakes = np.zeros(len(ROLES), np.int64)
        self.now = 0

    def play(self, rounds: int) -> bool:
        """Return whether the run goes on."""
        wakes = self.wakes
        for _ in range(rounds):
            for turn in range(len(self.round)):
                wakes[self.roles[turn]] = wake = self.round[turn].step(self.now)
                if wake == FINISHED:
                    return False
            earliest = wakes[0]
            for wake in wakes:
                earliest = min(earliest, wake)
            self.now = earliest
        return True


class Simulation:
    """One run. `consumer` sees every row that the roles log."""

    def __init__(self, scenario: Scenario, consumer: Callable[[Chunk], None] | None = None, name: str = "main"):
        self.scenario, self.tally, self._consumer = scenario, Tally(scenario), consumer
        self._journal = Journal(scenario, self._consume, full=consumer is not None)
        wiring = Wiring(scenario, bind(Receiver, Receiver()), self._journal, name)
        self.roles = {role: build(role, wiring) for role in ROLES}
        receivers = {name: bind(Receiver, role) for name, role in self.roles.items()}
        wiring.port.receivers = [receivers[lane.receiver] for lane in LANES]
        self._scheduler = Scheduler(self.roles)

    def _consume(self, chunk: Chunk) -> None:
        self.tally.add(chunk)
        if self._consumer:
            self._consumer(chunk)

    def play(self, rounds: int) -> bool:
        """Play some instants, and return whether the run goes on."""
        goes_on = self._scheduler.play(rounds)
        self._journal.drain()
        return goes_on

    def close(self, status: Status = "ok", reason: str = "") -> Summary:
        for role in self.roles.values():
            role.close()
        self._journal.drain()
        return self.summary(status, reason)

    def summary(self, status: Status, reason: str = "") -> Summary:
        return summarize(self.scenario, self.tally, "sim", status, reason)


def simulate(scenario: Scenario, consumer: Callable[[Chunk], None] | None = None) -> Summary:
    """Run a scenario to its end, keeping nothing but the summary."""
    gc.collect(1)  # The last run's roles refer to each other. Left to grow old, hundreds of runs would pile up.
    simulation = Simulation(scenario, consumer)
    while simulation.play(2**16):
        pass
    return simulation.close()
