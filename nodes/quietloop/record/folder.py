"""Writes a run's folder as the run goes.

scenario.toml             the scenario in full, with any injected changes in its timeline
summary.json              replaced whole, so it is always valid
TABLE/000000.arrows ...   segments of Arrow IPC streams, which can be read up to where a killed run stopped
.spare                    until the run ends: room for its last summary, should the disk fill
"""

import itertools
import json
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from quietloop.errors import InputError, RunError
from quietloop.files import drafting
from quietloop.parts.units import NEVER
from quietloop.record import Summary
from quietloop.roles.logs import FATES, HEADS, INCIDENTS, Chunk, columns
from quietloop.roles.messages import KINDS
from quietloop.scenario import Scenario
from quietloop.scenario.network import LINKS, Change

SEGMENT_BYTES = 8 * 2**20
ENDLESS_BYTES = 512 * 2**20
"""An endless run keeps this much, and drops its oldest segments."""

LABELS = {"link": (*LINKS, "none"), "kind": KINDS, "fate": FATES, "incident": INCIDENTS}
TIMES = {"time", "arrival", "gap", "latency", "command_age", "sample_age", "wait", "airtime"}


def new_folder(name: str, out: Path | None = None, parent: Path = Path("runs")) -> Path:
    """Claim `out`, which must be new or empty, or else a folder in `parent` named after `name` and the time."""
    try:
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
            if any(out.iterdir()):
                raise InputError(f"{out}: not empty, and nothing is ever overwritten; choose another folder")
            return out
        parent.mkdir(parents=True, exist_ok=True)
        stem = re.sub(r"\W+", "-", name).strip("-")[:40] + time.strftime("-%Y%m%d-%H%M%S")
        for attempt in itertools.count(1):
            with suppress(FileExistsError):
                (folder := parent / (stem if attempt == 1 else f"{stem}-{attempt}")).mkdir()
                break
    except OSError as error:
        raise InputError(f"{error.filename}: cannot make a folder here: {error.strerror}") from None
    return folder


class Writer:
    def __init__(self, folder: Path, scenario: Scenario, keep: int = ENDLESS_BYTES) -> None:
        self.folder, self.scenario = folder, scenario
        self._keep = keep if scenario.ticks == NEVER else NEVER
        self._schemas = {table: _schema(table, signals) for table, signals in columns(scenario).items()}
        self._open: dict[str, tuple[Path, Any, Any]] = {}
        self._closed: deque[tuple[Path, int]] = deque()
        self._segments = itertools.count()
        self._spare, self._failure = folder / ".spare", ""
        try:
            (folder / "scenario.toml").touch(exist_ok=False)  # Two runs may have found the same folder empty.
        except OSError as error:
            raise InputError(f"{folder}: cannot start a record here: {error.strerror}") from None
        try:
            self._replace("scenario.toml", scenario.toml())
            with self._writing():
                size = 2**14 + 128 * scenario.loops * (1 + len(scenario.signals.outputs))
                self._spare.write_bytes(os.urandom(size))  # A file system that compresses keeps no room for zeros.
        except RunError:
            for path in folder / "scenario.toml", self._spare:  # So that the same folder can be tried again.
                path.unlink(missing_ok=True)
            raise

    def add(self, chunk: Chunk) -> None:
        if self._failure:  # Rows after a lost one would hide the gap, or be read as the rest of a torn batch.
            raise RunError(self._failure)
        table, heads, values = chunk
        schema = self._schemas[table]
        arrays = [_array(name, heads[name]) for name in heads.dtype.names or ()] + list(values.T.copy())
        with self._writing():
            if table not in self._open:
                path = self.folder / table / f"{next(self._segments):06}.arrows"
                path.parent.mkdir(exist_ok=True)
                file = pa.OSFile(str(path), "wb")  # Unbuffered, so a killed process loses nothing.
                options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                self._open[table] = path, file, pa.ipc.new_stream(file, schema, options=options)
            path, file, stream = self._open[table]
            stream.write_batch(pa.record_batch(arrays, schema=schema))
            if file.tell() > min(SEGMENT_BYTES, self._keep // 16):
                self._closed.append((path, file.tell()))
                self._close(table)
                while self._keep != NEVER and sum(size for _, size in self._closed) > self._keep:
                    self._closed.popleft()[0].unlink(missing_ok=True)

    def add_change(self, change: Change) -> None:
        self.scenario = self.scenario.model_copy(update={"timeline": (*self.scenario.timeline, change)})
        self._replace("scenario.toml", self.scenario.toml())

    def save(self, summary: Summary) -> None:
        self._replace("summary.json", _json(summary))

    def close(self, summary: Summary) -> None:
        """If any write has failed, so has the run, whatever `summary` says."""
        if self._failure:
            summary = summary | {"status": "failed", "reason": self._failure}
        with self._writing():
            self._spare.touch()
            with self._spare.open("r+b") as file:  # In place: room that is given up may be taken by another program.
                file.write(_json(summary).encode())
                file.truncate()
            self._spare.replace(self.folder / "summary.json")
        for table in list(self._open):
            with suppress(OSError):  # All that is left to write is an end mark, which readers do not need.
                self._close(table)

    def _close(self, table: str) -> None:
        _, file, stream = self._open.pop(table)
        with file:
            if not self._failure:
                stream.close()

    def _replace(self, name: str, text: str) -> None:
        with self._writing(), drafting(self.folder) as draft:
            draft(name).write_text(text, encoding="utf-8")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            self._failure = f"cannot write the record in {self.folder}: {cause}"
            raise RunError(self._failure) from None


def _json(summary: Summary) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"


def _array(name: str, column: np.ndarray[Any, Any]) -> Any:
    if name not in LABELS:
        return column
    return pa.DictionaryArray.from_arrays((column % len(LABELS[name])).astype(np.int8), LABELS[name])


def _schema(table: str, signals: Any) -> Any:
    def head(name: str) -> Any:
        if name in LABELS:
            return pa.field(name, pa.dictionary(pa.int8(), pa.string()))
        unit = "ns" if name in TIMES else "s" if name == "asked_delay" else ""
        return pa.field(name, pa.from_numpy_dtype(HEADS[table][name]), metadata={"unit": unit})

    fields = [pa.field(name, pa.float64(), metadata={"unit": unit}) for name, unit in signals]
    return pa.schema([*map(head, HEADS[table].names or ()), *fields])
