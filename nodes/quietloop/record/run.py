"""Reads a run's folder. It needs nothing but the folder: no scenario is loaded and no part is imported."""

import copy
import json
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
        vars(self).pop("signals", None)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.signals:
            raise KeyError(f'no signal is called "{name}"; there are {", ".join(self.signals)}')
        return self.signals[name]

    @property
    def t(self) -> NDArray[np.float64]:
        """The time of each tick, in seconds."""
        return self.signals["time"]

    @cached_property
    def signals(self) -> Columns:
        """Every signal at every tick. Where a node did not step, its signals hold; before it began they are NaN."""
        tables = [table for name in TABLES[:1] + TABLES[2:4] if (table := self.table(name))]
        ticks = tables[0]["tick"] if tables else np.zeros(0, np.int64)
        signals: Columns = {"time": ticks * self.summary["period"], "tick": ticks}
        loops = tables[0]["loop"] if tables else ticks
        if self.loop is None:
            signals["loop"] = loops
        for table in tables:
            keys = (table["loop"] << TICK_BITS) + table["tick"]
            order = np.argsort(keys, kind="stable")
            rows = np.searchsorted(keys[order], (loops << TICK_BITS) + ticks, side="right") - 1
            has_begun = (rows >= 0) & (table["loop"][order[rows]] == loops)
            for name in (name for name in table if name not in ("time", "tick", "loop")):
                column = table[name][order[rows]]
                signals[name] = column if has_begun.all() else np.where(has_begun, column, np.nan)
        return signals

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of every column of every table."""
        fields = [field for name in TABLES for field in self.arrow(name).schema]
        units = {field.name: (field.metadata or {}).get(b"unit", b"").decode() for field in fields}
        return {name: "s" if unit == "ns" else unit for name, unit in units.items()}

    @property
    def messages(self) -> Columns:
        return self.table("messages")

    def table(self, name: str) -> Columns:
        """This loop's rows of a table, by time; empty if it has none. Times are in seconds, or NaN for none."""
        table = self.arrow(name)
        if not table.num_rows:
            return {}
        loops = table["loop"].to_numpy()
        rows = np.flatnonzero((loops == self.loop) | (loops == -1) | (self.loop is None))
        rows = rows[np.argsort(table["time"].to_numpy()[rows], kind="stable")]
        columns = {}
        for field in table.schema if len(rows) else ():
            column = table[field.name].to_numpy()[rows]
            is_time = (field.metadata or {}).get(b"unit") == b"ns"
            columns[field.name] = np.where(column < 0, np.nan, column / 1e9) if is_time else column
        return columns

    def arrow(self, name: str) -> Any:
        """A table as it is stored, for all loops, as a `pyarrow.Table`."""
        if name not in TABLES:
            raise KeyError(f'no table is called "{name}"; there are {", ".join(TABLES)}')
        if name not in self._tables:
            batches = []
            for segment in sorted((self.folder / name).glob("*.arrows"), key=lambda path: int(path.stem)):
                # A killed run's last batch may be cut short, and an endless run drops segments as we read.
                with (
                    suppress(pa.ArrowInvalid, OSError),
                    pa.ipc.open_stream(pa.OSFile(str(segment))) as stream,
                ):
                    for batch in stream:
                        batches.append(batch)
            self._tables[name] = pa.Table.from_batches(batches) if batches else pa.table({})
        return self._tables[name]
