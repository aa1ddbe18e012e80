"""A pool of processes on this machine's cores."""

import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from functools import partial

import loky

from quietloop.errors import InputError, RunError

SET_UP = 2000
"""Setting a run up takes about as long as this many ticks."""
SMALL = 1_500_000
"""Fewer ticks than this are done before a pool has paid for its start."""
MAX_WORKERS = 1024


def worker_count(asked: int | None, runs: int, ticks: int) -> int:
    """How many processes to use for `runs` of `ticks` each. With 1, no pool is needed."""
    if asked is not None and not 1 <= asked <= MAX_WORKERS:
        raise InputError(f"--workers {asked}: expected a number from 1 to {MAX_WORKERS}")
    return max(1, min(runs, asked or (1 if runs * (ticks + SET_UP) < SMALL else loky.cpu_count())))


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    """Unlike the standard pool, loky's needs no `if __name__ == "__main__"` in a user's script."""
    ignore_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    # The time-out ends workers whose parent was killed.
    executor = loky.ProcessPoolExecutor(count, timeout=30, initializer=ignore_ctrl_c, env=one_thread)
    try:
        yield executor
    except BrokenExecutor:
        raise RunError("a worker process was killed, or crashed") from None
    finally:
        executor.shutdown(kill_workers=True)
