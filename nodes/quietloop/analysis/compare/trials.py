"""Runs any scheme on the seeds of one comparison."""

import operator
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from quietloop.parts.own.files import pinned
from quietloop.record import Summary
from quietloop.runners.sim import simulate
from quietloop.scenario import Scenario, load

Result = TypeVar("Result")


class Trials:
    """Trial 0 is the scenario as written, so `quietloop run` repeats it."""

    def __init__(self, count: int, on_run: Callable[[], None] = lambda: None, pool: Executor | None = None) -> None:
        self.count, self._on_run, self._pool = count, on_run, pool

    def run(self, scenario: Scenario, trial: int = 0) -> Summary:
        scenario = scenario.trial(trial)
        summary = self._pool.submit(_simulate, scenario.table()).result() if self._pool else simulate(scenario)
        self._on_run()
        return summary

    def run_all(self, scenario: Scenario) -> list[Summary]:
        return self.each([partial(self.run, scenario, trial) for trial in range(self.count)])

    def each(self, jobs: list[Callable[[], Result]]) -> list[Result]:
        """The results of jobs that run trials. With a pool they run side by side, each waiting in a thread."""
        if not self._pool:
            return [job() for job in jobs]
        threads = ThreadPoolExecutor()
        try:
            return list(threads.map(operator.call, jobs))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)  # After Ctrl-C, they end with the pool.


@pinned()
def _simulate(table: dict[str, Any]) -> Summary:
    return simulate(load(table))


def settled_error(summary: Summary) -> NDArray[np.float64]:
    """The settled RMSE of each output; infinite if the run diverged."""
    errors = np.array(summary["rmse_settled"], float)
    return errors if summary["status"] == "ok" and np.isfinite(errors).all() else np.full(len(errors), np.inf)
