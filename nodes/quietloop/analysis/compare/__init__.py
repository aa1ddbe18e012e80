"""Runs a scenario beside its alternatives on the same seeds, and says what it saves."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from quietloop.analysis.compare import figures, report, words
from quietloop.analysis.compare.schemes import BASELINES, Baseline, Scheme, alternatives, periodic
from quietloop.analysis.compare.search import HOLDS, LOST, Match, delay_margin, is_near, longest_delay
from quietloop.analysis.compare.trials import Trials, settled_error
from quietloop.analysis.cores import processes, worker_count
from quietloop.errors import InputError
from quietloop.files import replacing
from quietloop.parts import catalog
from quietloop.parts.own.files import pinned
from quietloop.record import Summary
from quietloop.record.folder import new_folder
from quietloop.runners.sim import Simulation
from quietloop.scenario import Scenario, load

SEEDS = 10
MAX_SEEDS = 1000
SEARCH_RUNS = 110
"""About this many runs go into the searches."""

Measured = list[tuple[Scheme, figures.Figures]]


@dataclass(frozen=True)
class Comparison:
    summary: dict[str, Any]
    """What `quietloop compare --json` prints."""
    scenarios: dict[str, Scenario]
    """Each scheme as a scenario that runs by itself, under its key in `summary["schemes"]`."""

    def __str__(self) -> str:
        return str(self.summary["verdict"])

    def __repr__(self) -> str:
        return f"<Comparison: {self}>"

    def save(self, out: str | Path) -> Path:
        """Write `report.html`, `comparison.json` and a scenario file for each scheme into a new or empty folder."""
        folder = new_folder("", Path(out))
        files = {f"{key}.toml": scenario.toml() for key, scenario in self.scenarios.items()}
        files["comparison.json"] = json.dumps(self.summary, indent=2, allow_nan=False) + "\n"
        files["report.html"] = report.page(self.summary, self.scenarios["scenario"]).html()
        with replacing(folder, f"cannot write the comparison in {folder}") as draft:
            for name, text in files.items():
                draft(name).write_text(text, encoding="utf-8")
        return folder


def compare(
    scenario: str | Path | Scenario | dict[str, Any] = "adet",
    overrides: Mapping[str, Any] | None = None,
    *,
    seeds: int = SEEDS,
    workers: int | None = None,
    out: str | Path | None = None,
    watch: Callable[[], None] = lambda: None,
) -> Comparison:
    """Compare a scenario with sending at every tick, with matched periodic sending and with the other triggers.

    It runs on `workers` processes; by default on all cores, if that is faster. With `out`, the result is also
    saved there. `watch` is called after each run.
    """
    scenario = load(scenario, overrides)
    check(scenario, seeds)
    workers = worker_count(workers, SEARCH_RUNS + 8 * seeds, scenario.ticks * scenario.loops)
    if out is not None:
        new_folder("", Path(out))  # Refuse a folder in use before the work rather than after.

    if workers > 1:
        catalog.share(scenario.table())
        Simulation(scenario).play(1)  # Compile once here, rather than in every worker.
    with processes(workers) if workers > 1 else nullcontext() as pool:
        result = _compare(scenario, Trials(seeds, watch, pool))
    if out is not None:
        result.save(out)
    return result


def check(scenario: Scenario, seeds: int) -> None:
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds {seeds}: expected a number from 1 to {MAX_SEEDS}")
    if math.isinf(scenario.duration):
        raise InputError(f"{scenario.name}: an endless run cannot be compared; give it an end with --set duration=60s")
    if scenario.settle > (scenario.ticks - 1) * scenario.period:
        raise InputError(
            f"{scenario.name}: schemes are compared from settle = {scenario.settle:g} s on, but the run ends at "
            f"{scenario.duration:g} s; lengthen duration or shorten settle"
        )


@pinned()
def _compare(scenario: Scenario, trials: Trials) -> Comparison:
    own, matches = trials.run_all(scenario), dict[str, Match]()

    def measure(scheme: Scheme, runs: list[Summary] | None = None) -> Measured:
        return [(scheme, _describe(scheme, runs or trials.run_all(scheme.scenario), own[0], trials))]

    def search(baseline: Baseline) -> Measured:
        at = partial(baseline.at, scenario)
        match = matches[baseline.key] = baseline.search(at, scenario, own, trials)
        if match.period is None:
            return []
        label = f"{baseline.label}, {words.milliseconds(match.period)}"
        return measure(Scheme(baseline.key, label, at(match.period)), match.runs)

    baselines = [baseline for baseline in BASELINES if baseline.applies(scenario)]
    jobs: list[Callable[[], Measured]] = [
        partial(measure, Scheme("scenario", scenario.name, scenario), own),
        partial(measure, Scheme("every_tick", "every tick", periodic(scenario))),
        *(partial(search, baseline) for baseline in baselines),
        *(partial(measure, scheme) for scheme in alternatives(scenario)),
    ]
    measured = [pair for pairs in trials.each(jobs) for pair in pairs]
    described = {scheme.key: its_figures for scheme, its_figures in measured}
    summary = _summarize(scenario, own, described, {baseline.key: matches[baseline.key] for baseline in baselines})
    return Comparison(summary, {scheme.key: scheme.scenario for scheme, _ in measured})


def _describe(scheme: Scheme, runs: list[Summary], own: Summary, trials: Trials) -> figures.Figures:
    described, margin = figures.describe(runs), None
    if not described["diverged"]:
        usual = np.maximum(settled_error(runs[0]), np.nan_to_num(settled_error(own), posinf=0))
        limit = np.minimum(HOLDS * usual, LOST * settled_error(own))
        margin = delay_margin(scheme.scenario, limit, trials) if (settled_error(runs[0]) <= limit).all() else 0.0
    is_capped = margin == longest_delay(scheme.scenario)
    return {"label": scheme.label, "delay_margin": margin, "delay_margin_capped": is_capped, **described}


def _summarize(
    scenario: Scenario, own: list[Summary], schemes: dict[str, figures.Figures], matches: dict[str, Match]
) -> dict[str, Any]:
    def searched(match: Match) -> dict[str, Any]:
        tried = [
            {"period": period, "status": run["status"], "rmse_settled": run["rmse_settled"]}
            | {"messages": figures.measure(run)["messages"]["total"]}
            for period, run in match.tried.items()
        ]
        near = max((period for period, run in match.tried.items() if is_near(run, own[0])), default=None)
        return {"period": match.period, "near_period": near, "tried": tried}

    summary = {
        "scenario": scenario.name,
        "status": schemes["scenario"]["status"],
        "seeds": [run["seed"] for run in own],
        "loops": scenario.loops,
        "duration": scenario.end_ns / 1e9,
        "settle": scenario.settle,
        "outputs": own[0]["outputs"],
        "inputs": own[0]["inputs"],
        "saving": {
            f"vs_{key}": figures.saving(schemes["scenario"], schemes.get(key)) for key in ("every_tick", *matches)
        },
        **{key: searched(match) for key, match in matches.items()},
        "schemes": schemes,
    }
    return summary | {"verdict": words.verdict(summary)}
