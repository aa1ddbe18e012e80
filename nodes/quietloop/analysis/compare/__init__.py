"""Runs a scenario beside its alternatives on the same seeds, and says what it saves."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from quietloop.analysis.compare import figures, report, words
from quietloop.analysis.compare.schemes import BASELINES, Scheme, alternatives, periodic
from quietloop.analysis.compare.search import HOLDS, Match, delay_margin, longest_delay
from quietloop.analysis.compare.trials import Trials, settled_error
from quietloop.errors import InputError, RunError
from quietloop.record.folder import new_folder
from quietloop.record.summary import Summary
from quietloop.scenario import Scenario, load

SEEDS = 10
MAX_SEEDS = 1000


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
        try:
            for name, text in files.items():
                (folder / name).write_text(text, encoding="utf-8")
        except OSError as error:
            raise RunError(f"cannot write the comparison in {folder}: {error.strerror}") from None
        return folder


def compare(
    scenario: str | Path | Scenario = "adet",
    overrides: Mapping[str, Any] | None = None,
    *,
    seeds: int = SEEDS,
    out: str | Path | None = None,
    watch: Callable[[str], None] = lambda doing: None,
) -> Comparison:
    """Compare a scenario with sending at every tick, with matched periodic sending and with the other triggers.

    With `out`, the result is also saved there. `watch` is told after each run what is being measured.
    """
    scenario = load(scenario, overrides)
    check(scenario, seeds)
    if out is not None:
        new_folder("", Path(out))  # Refuse a folder in use before the work rather than after.

    def trials(doing: str) -> Trials:
        return Trials(seeds, partial(watch, doing))

    own = trials(scenario.name).run_all(scenario)
    schemes = [Scheme("scenario", scenario.name, scenario), Scheme("every_tick", "every tick", periodic(scenario))]
    runs, matches = {"scenario": own}, dict[str, Match]()
    for baseline in BASELINES:
        if baseline.applies(scenario):
            at = partial(baseline.at, scenario)
            match = matches[baseline.key] = baseline.search(at, scenario, own, trials(baseline.label))
            if match.period is not None:
                label = f"{baseline.label}, {words.milliseconds(match.period)}"
                schemes.append(Scheme(baseline.key, label, at(match.period)))
                runs[baseline.key] = match.runs
    schemes += alternatives(scenario)

    described = {}
    for scheme in schemes:
        its_trials = trials(scheme.label)
        its_runs = runs.get(scheme.key) or its_trials.run_all(scheme.scenario)
        described[scheme.key] = _describe(scheme, its_runs, own[0], its_trials)

    result = Comparison(_summarize(scenario, own, described, matches), {key: made for key, _, made in schemes})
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


def _describe(scheme: Scheme, runs: list[Summary], own: Summary, trials: Trials) -> figures.Figures:
    described, margin = figures.describe(runs), None
    if not described["diverged"]:
        usual = np.maximum(settled_error(runs[0]), np.nan_to_num(settled_error(own), posinf=0))
        margin = delay_margin(scheme.scenario, HOLDS * usual, trials)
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
        return {"period": match.period, "tried": tried}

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
