"""A sweep's folder. Rows are appended in the order of their numbers, so the rows there say where to resume.

sweep.json      what is swept, with a fingerprint that a resumed sweep must match
scenario.toml   the scenario in full
results.csv     a row for each run
"""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import tomli_w
from filelock import FileLock, Timeout

from quietloop.analysis.export import as_text
from quietloop.analysis.sweep.rows import Plan, Row
from quietloop.errors import InputError, RunError
from quietloop.files import replacing
from quietloop.record.folder import new_folder


class Results:
    def __init__(self, file: BinaryIO, columns: list[str]) -> None:
        self._file, self._columns, self.count = file, columns, 0
        header = _lines([columns])
        file.seek(0)
        kept = 0
        for number, line in enumerate(file, -1):
            if not line.endswith(b"\n"):
                break  # The sweep was killed while it wrote this row.
            if not (line == header if number < 0 else line.startswith(b"%d," % number)):
                raise InputError(
                    f"{file.name}: line {number + 2} has been edited, so the sweep cannot resume; "
                    "move the file away to run the sweep again"
                )
            kept, self.count = kept + len(line), number + 1
        file.truncate(kept)
        if not kept:
            file.write(header)

    def add(self, rows: list[Row]) -> None:
        self._file.write(_lines([[row.get(column) for column in self._columns] for row in rows]))
        self._file.flush()
        self.count += len(rows)


@contextmanager
def open_results(folder: Path, plan: Plan) -> Iterator[Results]:
    """Start a sweep in a new or empty folder, or take up the same sweep where it stopped."""
    about, fingerprint = folder / "sweep.json", plan.grid.fingerprint()
    try:
        if not about.exists():
            new_folder("", folder)
            described = {"vary": plan.grid.vary, "seeds": plan.grid.seeds, "fingerprint": fingerprint}
            with replacing(folder, f"cannot start the sweep in {folder}") as draft:
                draft("scenario.toml").write_text(tomli_w.dumps(plan.grid.base), encoding="utf-8")
                draft(about.name).write_text(json.dumps(described, indent=2, default=str) + "\n", encoding="utf-8")
        elif fingerprint.encode() not in about.read_bytes():
            raise InputError(
                f"{folder}: holds a sweep of another scenario, other values, other seeds or another version, "
                "and nothing is ever overwritten; repeat its command to resume it, or choose another folder"
            )
        with FileLock(folder / ".lock", blocking=False), (folder / "results.csv").open("a+b") as file:
            yield Results(file, plan.columns())
    except Timeout:
        raise InputError(f"{folder}: this sweep is already running") from None
    except OSError as error:
        raise RunError(f"the sweep in {folder} has stopped: {error}; the same command resumes it") from None


def _lines(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    """Text stays on one line, and a spreadsheet does not take it for a formula."""
    return as_text(" ".join(value.split())) if isinstance(value, str) else value
