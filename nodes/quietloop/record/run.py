"""Reads a run's folder. It needs nothing but the folder: no scenario is loaded and no part is imported."""

import copy
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import NDArray

from quietloop.errors import InputError
from quietloop.record import FORMAT

TABLES = ("plant", "inputs", "sensor", "controller", "messages", "channel", "incidents")
SIGNAL_TABLES = ("plant", "sensor", "controller")
TICK_BITS = 52
END_MARK = 8
"""Bytes after a segment's last batch. A full disk may have taken only some of them."""

Columns: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Selection:
    """Some rows of a stored column. Nothing is copied until it is sliced, so a long table can be taken in pieces."""

    stored: Any
    rows: NDArray[np.intp]
    is_nanoseconds: bool
    exists: NDArray[np.bool_] | None = None
    """Where this is false, the value is NaN."""

    def __getitem__(self, part: slice) -> NDArray[Any]:
        rows = self.rows[part]
        first = rows.min(initial=len(self.stored))
        values: NDArray[Any] = self.stored[first : rows.max(initial=0) + 1].to_numpy()[rows - first]
        values = np.where(values < 0, np.nan, values / 1e9) if self.is_nanoseconds else values
        return values if self.exists is None else np.where(self.exists[part], values, np.nan)

    def __len__(self) -> int:
        return len(self.rows)


Selections: TypeAlias = Mapping[str, Selection | NDArray[Any]]


class Run:
    """A finished, running or killed run. `run["pitch"]` is a signal, with one value for each time in `run.t`.

    Signals and tables are those of one `loop`; with None, those of all loops, told apart by the column "loop".
    """

    def __init__(self, folder: str | Path, loop: int | None = 0) -> None:
        self.folder = Path(folder)
        self._tables: dict[tuple[str, int | None], Any] = {}
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
            is_newer = self.summary["format"] > FORMAT
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(f"{folder}: not the folder of a run, since it has no valid summary.json") from None
        if is_newer:
            raise InputError(f"{folder}: has format {self.summary['format']}; upgrade quietloop to open it")
        self._choose(loop)
        self._only = loop if loop is not None and len(self.summary["loops"]) > 1 else None

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.summary['status']}, {self.summary['ticks']} ticks>"

    def check_memory(self, work: str, factor: float) -> None:
        """Refuse `work`, which takes `factor` times the record's size, if that is more than this machine has."""
        needed = 0.0
        with suppress(OSError):  # An endless run drops segments as we read.
            needed = factor * sum(segment.stat().st_size for segment in self.folder.glob("*/*.arrows"))
        if needed > (total := psutil.virtual_memory().total):
            raise InputError(
                f"{self.folder}: {work} needs about {needed / 1e9:.0f} GB of memory, and this machine has "
                f"{total / 1e9:.0f} GB; use a shorter run, or read its tables in pieces, as Arrow streams"
            )

    def of_loop(self, loop: int | None) -> "Run":
        """The same run, as another loop saw it. All such views share one reading of each table."""
        other = copy.copy(self)
        other._choose(loop)
        other._only = self._only if loop == self.loop else None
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
        yield self._axes()
        for name in SIGNAL_TABLES:
            if name not in self._signals:
                self._signals[name] = _copied(self._at_each_tick(name))
            yield self._signals[name]

    def _axes(self) -> Columns:
        return {key: column for key, column in self._ticks.items() if key != "loop" or self.loop is None}

    @cached_property
    def _ticks(self) -> Columns:
        """Those of the plant or, if a killed run has lost them, of the next table."""
        tick = loop = np.zeros(0, np.int64)
        for name in SIGNAL_TABLES:
            if table := self.select(name):
                tick, loop = table["tick"][:], table["loop"][:]
                break
        return {"time": tick * self.summary["period"], "tick": tick, "loop": loop}

    def _at_each_tick(self, name: str) -> Selections:
        """For each tick, the table's last row up to that tick."""
        if not len(rows := self._rows(table := self._read(name, self._only))):
            return {}
        tick, loop = (table[key].to_numpy()[rows] for key in ("tick", "loop"))
        keys, wanted = (loop << TICK_BITS) + tick, (self._ticks["loop"] << TICK_BITS) + self._ticks["tick"]
        order = np.argsort(keys, kind="stable")
        last = np.searchsorted(keys[order], wanted, side="right") - 1
        has_begun = (last >= 0) & (loop[order[last]] == self._ticks["loop"])
        signals = _selections(table, rows[order[last]], None if has_begun.all() else has_begun)
        return {key: signal for key, signal in signals.items() if key not in self._ticks}

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of every column of every table."""
        units = {field.name: _unit(field) for name in TABLES for field in self._read(name, self._only).schema}
        return {name: "s" if unit == "ns" else unit for name, unit in units.items()}

    @property
    def messages(self) -> Columns:
        return self.table("messages")

    def table(self, name: str) -> Columns:
        """This loop's rows of a table, by time; empty if it has none. Times are in seconds, or NaN for none."""
        return _copied(self.select(name))

    def select(self, name: str) -> Selections:
        """What `table(name)` gives, or `signals` for "signals", but with columns that are yet to be sliced."""
        if name == "signals":
            tables = self._axes(), *map(self._at_each_tick, SIGNAL_TABLES)
            return {key: column for table in tables for key, column in table.items()}
        rows = self._rows(table := self._read(name, self._only))
        return _selections(table, rows) if len(rows) else {}

    def _rows(self, table: Any) -> NDArray[np.intp]:
        """Where this loop's rows are, in the order of their times."""
        if not table.num_rows:
            return np.zeros(0, np.intp)
        rows = np.flatnonzero(_belong(table, self.loop))
        return rows[np.argsort(table["time"].to_numpy()[rows], kind="stable")]

    def arrow(self, name: str) -> Any:
        """A table as it is stored, for all loops, as a `pyarrow.Table`."""
        return self._read(name, None)

    def _read(self, name: str, only: int | None) -> Any:
        """A stored table. With `only`, the rows of other loops may be left out."""
        if name not in TABLES:
            raise KeyError(f'no table is called "{name}"; there are {", ".join(TABLES)}')
        for key in (name, only), (name, None):
            if key in self._tables:
                return self._tables[key]
        segments = [path for path in (self.folder / name).glob("*.arrows") if path.stem.isdecimal()]
        batches = [
            batch if only is None else batch.take(np.flatnonzero(_belong(batch, only)))
            for segment in sorted(segments, key=lambda path: int(path.stem))
            for batch in self._batches(segment)
        ]
        self._tables[name, only] = table = pa.Table.from_batches(batches) if batches else pa.table({})
        return table

    def _batches(self, segment: Path) -> Iterator[Any]:
        """A killed run's last batch may be cut short, and an endless run drops segments as we read."""
        options, unread = pa.ipc.IpcReadOptions(use_threads=False), sys.maxsize  # Threads cost more than they save.
        try:
            with pa.OSFile(str(segment)) as file, pa.ipc.open_stream(file, options=options) as stream:
                for batch in stream:
                    unread = file.size() - file.tell()
                    yield batch
        except (pa.ArrowInvalid, OSError) as error:
            if self.summary["status"] in ("ok", "diverged") and unread >= END_MARK:
                raise InputError(
                    f"{segment}: cannot be read whole, although the run ended as it should ({error}); copy it again, "
                    'or set "status" in summary.json to "interrupted" to read the rows that are left'
                ) from None


def _belong(table: Any, loop: int | None) -> Any:
    """Which rows concern `loop`. Those of loop -1 concern all."""
    loops = table["loop"].to_numpy()
    return (loops == loop) | (loops == -1) | (loop is None)


def _selections(table: Any, rows: NDArray[np.intp], exists: NDArray[np.bool_] | None = None) -> Selections:
    return {field.name: Selection(table[field.name], rows, _unit(field) == "ns", exists) for field in table.schema}


def _copied(table: Selections) -> Columns:
    return {key: column[:] for key, column in table.items()}


def _unit(field: Any) -> str:
    return str((field.metadata or {}).get(b"unit", b"").decode())
