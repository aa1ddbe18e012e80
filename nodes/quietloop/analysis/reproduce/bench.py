"""Runs the variants of a bundled scenario."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from quietloop.analysis.compare import SEEDS, check
from quietloop.analysis.compare.trials import Trials
from quietloop.errors import InputError
from quietloop.record.run import Run
from quietloop.runners import launch
from quietloop.scenario import Scenario, load

MAX_TICKS = 200_000
"""Of a scenario as the user has changed it. Its signals are held in memory, and it runs hundreds of times."""

Array: TypeAlias = NDArray[np.float64]


class Bench:
    def __init__(self, overrides: Mapping[str, Any], on_run: Callable[[], None]) -> None:
        self._overrides, self._on_run = overrides, on_run
        self.trials = Trials(SEEDS, on_run)

    def scenario(self, name: str) -> Scenario:
        """A bundled scenario with the user's overrides, which must leave it the paper's loop."""
        own, changed = load(name), load(name, self._overrides)
        for (key, theirs), ours in zip(_parts(own).items(), _parts(changed).values(), strict=True):
            if type(ours) is not type(theirs):
                raise InputError(f"--set: {key}.kind: the claims are about the paper's own; try quietloop compare")
        check(changed, SEEDS)
        if (ticks := changed.ticks * changed.loops) > MAX_TICKS:
            raise InputError(f"--set: duration: {ticks:,} ticks are past the limit of {MAX_TICKS:,} for reproduce")
        return changed

    def record(self, scenario: Scenario, changes: Mapping[str, Any] | None = None) -> Run:
        """One run, with its signals."""
        run = launch.run(scenario, changes, clock="sim", keep=False)
        if run.summary["status"] == "interrupted":
            raise KeyboardInterrupt
        if not run.arrow("controller").num_rows:
            raise InputError("--set: no sample reached the controller, so there is nothing to judge")
        self._on_run()
        return run


def _parts(scenario: Scenario) -> dict[str, object]:
    control = scenario.controller
    parts = {"plant": scenario.plant, "reference": scenario.reference}
    return {**parts, "controller": control.law, "controller.trigger": control.trigger}


def signals(run: Run, prefix: str = "") -> Array:
    """The signals called `prefix` and an output's name, a row for each output."""
    return np.array([run[prefix + output["name"]] for output in run.summary["outputs"]])


def rms(values: Array) -> Array:
    """Over time, which is the last axis."""
    return np.asarray(np.sqrt(np.square(values).sum(-1) / values.shape[-1]))


def unless_diverged(run: Run, figures: Any) -> Array:
    """A run that was cut short may look good up to there, so its figures count as infinite."""
    figures = np.array(figures, float)
    return np.where(np.isnan(figures) | (run.summary["status"] != "ok"), np.inf, figures)


def figure(run: Run, key: str) -> Array:
    """A list from the summary, such as "rmse"."""
    return unless_diverged(run, run.summary[key])
