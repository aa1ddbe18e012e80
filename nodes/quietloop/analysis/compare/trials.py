"""Runs any scheme on the seeds of one comparison."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from quietloop.record.summary import Summary
from quietloop.runners.sim import simulate
from quietloop.scenario import Scenario

NUDGE = 0.1
"""Where a scenario sets no `plant.nudge`, this share of the plant's tolerance for a measurement."""


class Trials:
    """Trial 0 is the scenario as written, so `quietloop run` repeats it. The others take the next seeds."""

    def __init__(self, count: int, on_run: Callable[[], None] = lambda: None) -> None:
        self.count, self._on_run = count, on_run

    def run(self, scenario: Scenario, trial: int = 0) -> Summary:
        summary = simulate(reseeded(scenario, scenario.seed + trial) if trial else scenario)
        self._on_run()
        return summary

    def run_all(self, scenario: Scenario) -> list[Summary]:
        return [self.run(scenario, trial) for trial in range(self.count)]


def reseeded(scenario: Scenario, seed: int) -> Scenario:
    """Event timing is chaotic, so a seed also moves the initial state, even where nothing else is random."""
    plant = scenario.plant
    if not plant.nudge.any():
        plant = plant.model_copy(update={"nudge": np.array(NUDGE * plant.tolerances()[0])})
    return scenario.but(seed=seed, plant=plant)


def settled_error(summary: Summary) -> NDArray[np.float64]:
    """The settled RMSE of each output; infinite if the run diverged."""
    errors = np.array(summary["rmse_settled"], float)
    return errors if summary["status"] == "ok" and np.isfinite(errors).all() else np.full(len(errors), np.inf)
