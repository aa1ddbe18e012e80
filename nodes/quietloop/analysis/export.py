"""A run's record as CSV, MATLAB or Parquet files. Times are in seconds, and every loop is there."""

import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa

from quietloop.analysis.files import Draft, replacing
from quietloop.errors import InputError
from quietloop.record.run import Columns, Run

Format = Literal["csv", "mat", "parquet"]
MAT_BYTES = 2**31
"""MATLAB reads no larger variable from this kind of file."""


def export(run: Run | str | Path, to: Format | str = "csv", out: str | Path | None = None) -> list[Path]:
    """Write a run's tables into `out`, by default the folder `export` in the run's own, and return the files."""
    if (to := to.lower()) not in get_args(Format):
        raise InputError(f"--to {to}: choose from {', '.join(get_args(Format))}")
    run = (run if isinstance(run, Run) else Run(run)).of_loop(None)
    if out is None and not run.folder.is_dir():
        raise InputError("this run was not kept, so it has no folder; say where the files go, with out=")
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


def _tables(run: Run) -> Iterator[tuple[str, Columns]]:
    yield "signals", run.signals | {"time": run.t.round(9)}
    yield from ((name, table) for name in _LOGS if (table := run.table(name)))


def _arrow(table: Columns) -> Any:
    return pa.table({name: pa.array(column, from_pandas=True) for name, column in table.items()})  # NaN is null.


def _csv(run: Run, draft: Draft) -> Iterator[str]:
    from pyarrow.csv import write_csv

    for name, table in _tables(run):
        write_csv(_arrow({as_text(key): column for key, column in table.items()}), draft(f"{name}.csv"))
        yield f"{name}.csv"
    lists = {"units": [("column", "unit"), *run.units.items()], "summary": [("key", "value"), *_flat(run.summary)]}
    for name, rows in lists.items():
        with draft(f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(as_text, row) for row in rows)
        yield f"{name}.csv"


def _flat(value: Any, *keys: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(item, *keys, key)
    else:
        yield ".".join(map(str, keys)), value


def _parquet(run: Run, draft: Draft) -> Iterator[str]:
    from pyarrow.parquet import write_table

    for name, columns in _tables(run):
        table = _arrow(columns)
        schema = pa.schema(field.with_metadata({"unit": run.units.get(field.name, "")}) for field in table.schema)
        write_table(table.cast(schema), draft(f"{name}.parquet"))
        yield f"{name}.parquet"


def _mat(run: Run, draft: Draft) -> Iterator[str]:
    from scipy.io import savemat

    variables, labels = dict[str, Any](), dict[str, Any]()
    for name, table in _tables(run):
        if 8 * len(table) * len(table["time"]) >= MAT_BYTES:
            raise InputError(f"{run.folder}: its {name} are past MATLAB's 2 GB; use --to parquet, and parquetread")
        variables[name] = columns = {}
        for key, column in table.items():
            if column.dtype == object:  # A cell array of a million words would take minutes to load.
                coded = pa.array(column).dictionary_encode()
                labels.setdefault(name, {})[key], column = coded.dictionary.to_pylist(), coded.indices.to_numpy() + 1
            columns[key] = column.astype(float, copy=False)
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
