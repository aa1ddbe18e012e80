"""Spreads runs over this machine's cores or a Dask cluster, and hands their rows back in order."""

import dataclasses
import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from quietloop.analysis.cores import SET_UP, processes
from quietloop.analysis.sweep.rows import Plan, Row
from quietloop.errors import InputError, RunError
from quietloop.parts import catalog
from quietloop.parts.own import parcel
from quietloop.runners.sim import Simulation

log = logging.getLogger("quietloop.sweep")

BATCH = 250_000
"""Ticks in one task: enough to hide its overhead, and few enough that an interruption loses little."""
AHEAD = 4
"""Tasks under way for each worker. Nothing else is held, so memory does not grow with the sweep."""


class Pool(NamedTuple):
    submit: Callable[[range], "Future[list[Row]]"]
    size: Callable[[], int]


def compute(
    plan: Plan, runs: range, stop: threading.Event, workers: int, scheduler: str | None
) -> Generator[list[Row], None, None]:
    """The rows of `runs`, batch by batch, until `stop` is set."""
    if not runs or (min(workers, len(runs)) == 1 and not scheduler):
        rows = plan.each_row(runs)
        while not stop.is_set() and (row := next(rows, None)):
            yield [row]
        return
    with _cluster(plan, scheduler) if scheduler else _cores(plan, workers) as pool:
        pending: deque[Future[list[Row]]] = deque()
        while (runs or pending) and not stop.is_set():
            room = AHEAD * max(1, pool.size())
            while runs and len(pending) < room:
                size = max(1, min(BATCH // (plan.ticks + SET_UP), len(runs) // room))
                pending.append(pool.submit(runs[:size]))
                runs = runs[size:]
            if wait([pending[0]], timeout=0.2).done or pending[0].cancelled():
                yield pending.popleft().result()


@contextmanager
def _cores(plan: Plan, count: int) -> Iterator[Pool]:
    catalog.share([plan.grid.base, plan.grid.vary])
    with suppress(Exception):  # Compile once here, rather than in every worker. A fault will show in its row.
        Simulation(plan.grid.scenario(plan.grid.choices(0))).play(1)
    with processes(count) as executor:
        yield Pool(lambda runs: executor.submit(plan.rows, runs), lambda: count)


@contextmanager
def _cluster(plan: Plan, address: str) -> Iterator[Pool]:
    """Dask gives the tasks of a worker that is lost to another."""
    try:
        from distributed import Client, KilledWorker
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'quietloop[cluster]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers there: {error}") from None
    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask logs a lost scheduler with tracebacks.
        if not client.nthreads():
            log.info("Waiting for a worker to join %s.", address)
        # As a task's result, the files reach each worker once, and outlive any of them.
        parts = {kind: parcel.pack(kind) for kind in catalog.own_kinds([plan.grid.base, plan.grid.vary])}
        files: object = client.submit(dict, list((plan.grid.files() | parts).items()), pure=False)
        submit = partial(client.get_executor(pure=False).submit, _remote_rows, version("quietloop"), plan, files)
        try:
            yield Pool(submit, lambda: sum(client.nthreads().values()))
        except (CancelledError, KilledWorker, OSError, ImportError, RuntimeError) as error:
            raise RunError(f"the cluster at {address} failed: {error!r}; the same command resumes the sweep") from None


def _remote_rows(wanted: str, plan: Plan, files: dict[str, Any], runs: range) -> list[Row]:
    if version("quietloop") != wanted:
        raise RunError(f"a worker has quietloop {version('quietloop')}, not {wanted}, so its rows could differ")
    grid = plan.grid.with_files(lambda path: parcel.lay_out(((Path(path).name, files[path]),)))
    grid = grid.with_kinds(lambda kind: parcel.unpack(kind, files.get(kind, ())))
    return dataclasses.replace(plan, grid=grid).rows(runs)
