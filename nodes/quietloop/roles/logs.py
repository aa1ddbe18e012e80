"""The tables that roles write as they run. Everything that is measured is computed from these."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Compiled, Matrix, Vector, bind, contract, interpreted
from quietloop.parts import Signal
from quietloop.scenario import Scenario

Heads: TypeAlias = np.ndarray[Any, Any]


def _head(integers: str, reals: str = "") -> np.dtype[Any]:
    fields = [(name, "<i8") for name in f"time loop {integers}".split()]
    return np.dtype(fields + [(name, "<f8") for name in reals.split()])


HEADS = {
    "plant": _head("tick command_age failsafe saturated unsafe"),
    "inputs": _head("tick latency failsafe"),
    "sensor": _head("tick"),
    "controller": _head("tick sample_age"),
    "messages": _head("link kind seq tick stale fired size fate copies arrival gap", "asked_delay asked_loss"),
    "channel": _head("link wait airtime queued"),
    "incidents": _head("incident link count"),
}
"""Each table's fixed columns. Times are in nanoseconds, and -1 stands for none."""

FATES = ("in_flight", "delivered", "random", "burst", "outage", "model", "queue", "overflow")
IN_FLIGHT, DELIVERED, RANDOM, BURST, OUTAGE, MODEL, QUEUE, OVERFLOW = range(8)

INCIDENTS = ("malformed", "other_run", "duplicate", "late", "early", "missed_tick", "diverged")
MALFORMED, OTHER_RUN, DUPLICATE, LATE, EARLY, MISSED_TICK, DIVERGED = range(7)
"""The first five are reasons to ignore a message."""


def columns(scenario: Scenario) -> dict[str, tuple[Signal, ...]]:
    """The columns of each table that follow its fixed ones, and depend on the scenario."""
    signals, (samples, commands) = scenario.signals, scenario.channels

    def each(what: str, group: Iterable[Signal]) -> tuple[Signal, ...]:
        return tuple(Signal(f"{what}.{name}", unit) for name, unit in group)

    tables = {
        "plant": signals.states + signals.inputs + each("reference", signals.outputs) + each("error", signals.outputs),
        "inputs": signals.inputs,
        "sensor": each("measured", samples)
        + each("sample", samples)
        + each("sample_threshold", samples)
        + each("surprise", signals.outputs if scenario.planner else ()),
        "controller": each("demand", commands)
        + each("command", commands)
        + each("command_threshold", commands)
        + each("controller", scenario.controller.law.reported(scenario.setup)),
        "messages": tuple(Signal(f"value{i}") for i in range(max(len(samples), len(commands)))),
        "channel": (),
        "incidents": (),
    }
    _check_names(scenario.name, tables)
    return tables


def _check_names(scenario: str, tables: dict[str, tuple[Signal, ...]]) -> None:
    """A record is read by name, across its tables, so no name may stand for two things."""
    taken = {name: "the record has a column of that name" for head in HEADS.values() for name in head.names or ()}
    taken[""] = "it is empty"
    for name, _ in (signal for table in tables if table != "inputs" for signal in tables[table]):
        if name in taken:
            raise InputError(f'{scenario}: a signal cannot be called "{name}", since {taken[name]}; rename it')
        taken[name] = "two signals would have that name"


class Chunk(NamedTuple):
    """Some rows of one table. The arrays are reused, so copy what you keep."""

    table: str
    heads: Heads
    values: Matrix


class Drain:
    """Hands a log's rows to Python."""

    log: "Log"

    @contract
    def drain(self) -> None:
        self.log.drain()


class Log(Compiled):
    """A table being written. It hands its rows to `consumer` whenever it is full, or is told to."""

    def __init__(self, table: str, width: int, consumer: Callable[[Chunk], None], drain: Drain, size: int) -> None:
        self.table, self.consumer = table, consumer
        rows = size // (HEADS[table].itemsize + 8 * width)
        self.heads, self.values = np.empty(rows, HEADS[table]), np.empty((rows, width))
        self.rows, self.column = 0, 0
        self.when_full = bind(Drain, drain, compiled=False)

    def add(self, time: int, loop: int) -> Any:
        """Start a row. The caller fills in the head that this returns, and `put`s the values."""
        if self.rows == len(self.heads):
            self.when_full.drain()
        head = self.heads[self.rows]
        head.time, head.loop = time, loop
        self.rows, self.column = self.rows + 1, 0
        return head

    def put(self, values: Vector) -> None:
        table, row, column = self.values, self.rows - 1, self.column
        for i in range(len(values)):
            table[row, column + i] = values[i]
        self.column = column + len(values)

    @interpreted
    def drain(self) -> None:
        rows, self.rows = self.rows, 0
        if rows:
            self.consumer(Chunk(self.table, self.heads[:rows], self.values[:rows]))


class Incidents(Compiled):
    def __init__(self, log: Log) -> None:
        self.log = log

    def note(self, time: int, loop: int, incident: int, link: int, count: int) -> None:
        head = self.log.add(time, loop)
        head.incident, head.link, head.count = incident, link, count


class Journal:
    """The logs of one process. If it is not `full`, it leaves out the tables that no summary needs."""

    def __init__(self, scenario: Scenario, consumer: Callable[[Chunk], None], full: bool = True) -> None:
        self._columns, self._consumer, self.full = columns(scenario), consumer, full
        self._logs: dict[str, Log] = {}
        self.incidents = Incidents(self.log("incidents"))

    def log(self, table: str) -> Log:
        if table not in self._logs:
            drain, size = Drain(), 2**19 if self.full else 2**17  # Bytes. Larger batches suit a file.
            drain.log = self._logs[table] = Log(table, len(self._columns[table]), self._consumer, drain, size)
        return self._logs[table]

    def drain(self) -> None:
        for log in self._logs.values():
            log.drain()
