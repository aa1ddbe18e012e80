"""A run's record as CSV, MATLAB or Parquet files. Times are in seconds, and every loop is there."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from quietloop.errors import InputError
from quietloop.files import Draft, replacing
from quietloop.record.run import Run, Selection, Selections

Format = Literal["csv", "mat", "parquet"]
MAT_BYTES = 2**31
"""MATLAB reads no larger variable from this kind of file."""
BLOCK_CELLS = 2**19
"""A table is converted and written in blocks of about this many values."""


def export(run: Run | str | Path, to: Format | str = "csv", out: str | Path | None = None) -> list[Path]:
    """Write a run's tables into `out`, by default the folder `export` in the run's own, and return the files."""
    if (to := to.lower()) not in get_args(Format):
        raise InputError(f"--to {to}: choose from {', '.join(get_args(Format))}")
    run = (run if isinstance(run, Run) else Run(run)).of_loop(None)
    if out is None and not run.folder.is_dir():
        raise InputError("this run was not kept, so it has no folder; say where the files go, with out=")
    run.check_memory("an export", 3)
    folder = run.folder / "export" if out is None else Path(out)
    if out is not None and (taken := [path for name in _FILES if (path := folder / f"{name}.{to}").exists()]):
        raise InputError(f"{taken[0]}: exists, and nothing is ever overwritten; choose another folder")
    with replacing(folder, f"{folder}: cannot export here") as draft:
        return [folder / name for name in {"csv": _csv, "mat": _mat, "parquet": _parquet}[to](run, draft)]


def as_text(cell: Any) -> Any:
    """`cell`, such that no spreadsheet takes it for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


_LOGS = ("messages", "inputs", "channel", "incidents")
_FILES = ("signals", *_LOGS, "units", "summary", "run")


def _tables(run: Run) -> Iterator[tuple[str, Selections]]:
    yield "signals", {**run.select("signals"), "time": run.t.round(9)}
    yield from ((name, table) for name in _LOGS if (table := run.select(name)))


def _blocks(table: Selections) -> Iterator[Any]:
    """Arrow tables, in which NaN is null. There is at least one."""
    size = max(1, BLOCK_CELLS // len(table))
    for start in range(0, max(1, len(table["time"])), size):
        yield pa.table({key: pa.array(column[start : start + size], from_pandas=True) for key, column in table.items()})


def _csv(run: Run, draft: Draft) -> Iterator[str]:
    from pyarrow.csv import WriteOptions, write_csv

    for name, table in _tables(run):
        with draft(f"{name}.csv").open("wb") as file:
            for block in _blocks({as_text(key): column for key, column in table.items()}):
                write_csv(block, file, WriteOptions(include_header=not file.tell()))
        yield f"{name}.csv"
    lists = {"units": [("column", "unit"), *run.units.items()], "summary": [("key", "value"), *_flat(run.summary)]}
    for name, rows in lists.items():
        with draft(f"{name}.csv").open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerows(map(as_text, row) for row in rows)
        yield f"{name}.csv"


def _flat(value: Any, *keys: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(item, *keys, key)
    else:
        yield ".".join(map(str, keys)), value


def _parquet(run: Run, draft: Draft) -> Iterator[str]:
    from pyarrow.parquet import ParquetWriter

    for name, table in _tables(run):
        first = next(blocks := _blocks(table))
        schema = pa.schema(field.with_metadata({"unit": run.units.get(field.name, "")}) for field in first.schema)
        with ParquetWriter(draft(f"{name}.parquet"), schema) as writer:
            for block in chain([first], blocks):
                writer.write_table(block.cast(schema))
        yield f"{name}.parquet"


class _Doubles:
    """A column that is converted only when SciPy comes to write it."""

    def __init__(self, column: Selection | NDArray[Any]) -> None:
        self._column = column

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[np.float64]:
        return self._column[:].astype(float, copy=False)


def _mat(run: Run, draft: Draft) -> Iterator[str]:
    from scipy.io import savemat

    variables, labels = dict[str, Any](), dict[str, Any]()
    for name, table in _tables(run):
        if 8 * len(table) * len(table["time"]) >= MAT_BYTES:
            raise InputError(f"{run.folder}: its {name} are past MATLAB's 2 GB; use --to parquet, and parquetread")
        variables[name] = columns = {}
        for key, column in table.items():
            if column[:1].dtype == object:  # A cell array of a million words would take minutes to load.
                coded = pa.array(column[:]).dictionary_encode()
                labels.setdefault(name, {})[key], column = coded.dictionary.to_pylist(), coded.indices.to_numpy() + 1
            columns[key] = _Doubles(column)
    content = _for_matlab(variables | {"labels": labels, "units": run.units, "summary": run.summary})
    with draft("run.mat").open("wb") as file:
        savemat(file, content, long_field_names=True, oned_as="column")
    yield "run.mat"


def _for_matlab(value: Any) -> Any:
    """Tables become structs, null NaN, and lists vectors or cell arrays."""
    if isinstance(value, Mapping):
        struct: dict[str, Any] = {}
        for key, item in value.items():
            name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", key, flags=re.ASCII))[:58]
            struct[f"{name}_{len(struct)}" if name in struct else name] = _for_matlab(item)
        return struct
    if isinstance(value, list):
        items = [_for_matlab(item) for item in value]
        return np.array(items, float if all(isinstance(item, float) for item in items) else object)
    return np.nan if value is None else float(value) if isinstance(value, int) and abs(value) < 2**53 else value
