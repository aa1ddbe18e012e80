"""Reads a run's folder. It needs nothing but the folder: no scenario is loaded and no part is imported."""

import copy
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from quietloop.errors import InputError
from quietloop.record import FORMAT

TABLES = ("plant", "inputs", "sensor", "controller", "messages", "channel", "incidents")
SIGNAL_TABLES = ("plant", "sensor", "controller")
TICK_BITS = 52

Columns: TypeAlias = dict[str, NDArray[Any]]


class Run:
    """A finished, running or killed run. `run["pitch"]` is a signal, with one value for each time in `run.t`.

    Signals and tables are those of one `loop`; with None, those of all loops, told apart by the column "loop".
    """

    def __init__(self, folder: str | Path, loop: int | None = 0) -> None:
        self.folder = Path(folder)
        self._tables: dict[str, Any] = {}
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
            is_newer = self.summary["format"] > FORMAT
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(f"{folder}: not the folder of a run, since it has no valid summary.json") from None
        if is_newer:
            raise InputError(f"{folder}: has format {self.summary['format']}; upgrade quietloop to open it")
        self._choose(loop)

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.summary['status']}, {self.summary['ticks']} ticks>"

    def of_loop(self, loop: int | None) -> "Run":
        """The same run, as another loop saw it. Nothing is read again."""
        other = copy.copy(self)
        other._choose(loop)
        return other

    def _choose(self, loop: int | None) -> None:
        if loop is not None and not 0 <= loop < (count := len(self.summary["loops"])):
            raise InputError(f"{self.folder}: has no loop {loop}; they go from 0 to {count - 1}")
        self.loop = loop
        self._signals: dict[str, Columns] = {}
        vars(self).pop("_ticks", None)

    def __getitem__(self, name: str) -> NDArray[Any]:
        for signals in self._signals_by_table():
            if name in signals:
                return signals[name]
        raise KeyError(f'no signal is called "{name}"; there are {", ".join(self.signals)}')

    @property
    def t(self) -> NDArray[np.float64]:
        """The time of each tick, in seconds."""
        return self["time"]

    @property
    def signals(self) -> Columns:
        """Every signal at every tick. Where a node did not step, its signals hold; before it began they are NaN."""
        return {name: signal for signals in self._signals_by_table() for name, signal in signals.items()}

    def _signals_by_table(self) -> Iterator[Columns]:
        """A table is read only when its turn comes."""
        yield {key: column for key, column in self._ticks.items() if key != "loop" or self.loop is None}
        for name in SIGNAL_TABLES:
            if name not in self._signals:
                self._signals[name] = self._at_each_tick(name)
            yield self._signals[name]

    @cached_property
    def _ticks(self) -> Columns:
        """Those of the plant or, if a killed run has lost them, of the next table."""
        tick = loop = np.zeros(0, np.int64)
        for name in SIGNAL_TABLES:
            if len(rows := self._rows(name)):
                tick, loop = (self._column(name, key, rows) for key in ("tick", "loop"))
                break
        return {"time": tick * self.summary["period"], "tick": tick, "loop": loop}

    def _at_each_tick(self, name: str) -> Columns:
        """For each tick, the table's last row up to that tick."""
        if not len(rows := self._rows(name)):
            return {}
        tick, loop = (self._column(name, key, rows) for key in ("tick", "loop"))
        keys, wanted = (loop << TICK_BITS) + tick, (self._ticks["loop"] << TICK_BITS) + self._ticks["tick"]
        order = np.argsort(keys, kind="stable")
        last = np.searchsorted(keys[order], wanted, side="right") - 1
        has_begun = (last >= 0) & (loop[order[last]] == self._ticks["loop"])
        rows = rows[order[last]]
        signals = {
            key: self._column(name, key, rows) for key in self.arrow(name).schema.names if key not in self._ticks
        }
        return signals if has_begun.all() else {key: np.where(has_begun, y, np.nan) for key, y in signals.items()}

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of every column of every table."""
        units = {field.name: _unit(field) for name in TABLES for field in self.arrow(name).schema}
        return {name: "s" if unit == "ns" else unit for name, unit in units.items()}

    @property
    def messages(self) -> Columns:
        return self.table("messages")

    def table(self, name: str) -> Columns:
        """This loop's rows of a table, by time; empty if it has none. Times are in seconds, or NaN for none."""
        rows = self._rows(name)
        return {key: self._column(name, key, rows) for key in self.arrow(name).schema.names} if len(rows) else {}

    def _rows(self, name: str) -> NDArray[np.intp]:
        """Where this loop's rows are, in the order of their times."""
        table = self.arrow(name)
        if not table.num_rows:
            return np.zeros(0, np.intp)
        loops = table["loop"].to_numpy()
        rows = np.flatnonzero((loops == self.loop) | (loops == -1) | (self.loop is None))
        return rows[np.argsort(table["time"].to_numpy()[rows], kind="stable")]

    def _column(self, name: str, key: str, rows: NDArray[np.intp]) -> NDArray[Any]:
        table = self.arrow(name)
        column: NDArray[Any] = table[key].to_numpy()[rows]
        return np.where(column < 0, np.nan, column / 1e9) if _unit(table.field(key)) == "ns" else column

    def arrow(self, name: str) -> Any:
        """A table as it is stored, for all loops, as a `pyarrow.Table`."""
        if name not in TABLES:
            raise KeyError(f'no table is called "{name}"; there are {", ".join(TABLES)}')
        if name not in self._tables:
            batches = []
            segments = [path for path in (self.folder / name).glob("*.arrows") if path.stem.isdecimal()]
            for segment in sorted(segments, key=lambda path: int(path.stem)):
                # A killed run's last batch may be cut short, and an endless run drops segments as we read.
                with (
                    suppress(pa.ArrowInvalid, OSError),
                    pa.ipc.open_stream(pa.OSFile(str(segment))) as stream,
                ):
                    for batch in stream:
                        batches.append(batch)
            self._tables[name] = pa.Table.from_batches(batches) if batches else pa.table({})
        return self._tables[name]


def _unit(field: Any) -> str:
    return str((field.metadata or {}).get(b"unit", b"").decode())
