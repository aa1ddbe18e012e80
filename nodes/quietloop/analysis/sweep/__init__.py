"""Runs a scenario over every combination of some keys' values, and over seeds."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.csv

from quietloop.analysis.cores import worker_count
from quietloop.analysis.sweep.grid import Grid
from quietloop.analysis.sweep.report import page
from quietloop.analysis.sweep.results import open_results
from quietloop.analysis.sweep.rows import Plan
from quietloop.analysis.sweep.workers import compute
from quietloop.errors import InputError
from quietloop.runners.stopping import stop_on_signals
from quietloop.scenario import Scenario, load


@dataclass(frozen=True)
class Sweep:
    folder: Path
    summary: dict[str, Any]
    """What `quietloop sweep --json` prints. Its "status" is "ok", or "interrupted" if runs are left to do."""

    def table(self) -> Any:
        """`results.csv` as an Arrow table; `.to_pandas()` and `.to_pylist()` convert it."""
        options = pyarrow.csv.ConvertOptions(column_types={"digest": "string", "reason": "string"})
        return pyarrow.csv.read_csv(self.folder / "results.csv", convert_options=options)


def sweep(
    scenario: str | Path | Scenario | dict[str, Any] = "adet",
    overrides: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    seeds: int = 1,
    out: str | Path,
    workers: int | None = None,
    scheduler: str | None = None,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Sweep:
    """Write `results.csv` and `report.html` into `out`, for `vary` such as `{"network.delay": ["0ms", "10ms"]}`.

    It runs on `workers` processes, by default one for each core, or on the Dask cluster at `scheduler`. After an
    interruption it returns what it has, and the same call resumes it. `watch` is told the runs done, and of how many.
    """
    if workers is not None and scheduler:
        raise InputError("--workers: a cluster has its own workers; leave out this or --scheduler")
    scenario, folder = load(scenario, overrides), Path(out)
    plan = Plan.of(Grid.of(scenario, vary or {}, seeds))
    total = plan.grid.runs
    workers = worker_count(workers, total, plan.ticks)
    with open_results(folder, plan) as results, stop_on_signals() as stop:
        watch(resumed := results.count, total)
        with closing(compute(plan, range(resumed, total), stop, workers, scheduler)) as batches:
            for rows in batches:
                results.add(rows)
                watch(results.count, total)

    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        statuses = Counter(row["status"] for row in csv.DictReader(file))
    summary = {
        "scenario": scenario.name,
        "status": "ok" if results.count == total else "interrupted",
        "runs": total,
        "done": results.count,
        "resumed_from": resumed,
        **{status: statuses[status] for status in ("ok", "diverged", "invalid", "failed")},
    }
    if results.count == total:
        page(plan, folder / "results.csv", summary).save(folder / "report.html")
    return Sweep(folder, summary)
