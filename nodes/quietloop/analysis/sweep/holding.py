"""The delay-by-loss map of where the loop holds."""

import itertools
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quietloop.analysis.compare.search import HOLDS
from quietloop.analysis.compare.trials import settled_error
from quietloop.analysis.page import BLUE, Page
from quietloop.analysis.sweep.grid import Grid, text
from quietloop.analysis.sweep.rows import Plan
from quietloop.runners.sim import simulate

MAX_MAPS = 12
MAX_LABELLED = 150

Array = NDArray[np.float64]


def add_maps(page: Page, plan: Plan, errors: Iterable[tuple[int, Array]]) -> None:
    """One map for each combination of the other keys, from each run's point and settled errors."""
    grid, keys = plan.grid, list(plan.grid.vary)
    delay, loss = (
        next((key for key in keys if key.startswith("network.") and key.endswith(f".{fault}")), None)
        for fault in ("delay", "loss")
    )
    if delay is None or loss is None:
        return
    others = [key for key in keys if key not in (delay, loss)]
    every = itertools.product(*(range(len(grid.vary[key])) for key in others))
    faultless = Grid(grid.base, {key: grid.vary[key] for key in others} | {delay: [0], loss: [0]}, 1)
    own = _errors(plan, Grid(grid.base, {delay: [0], loss: [0]}, 1), (0, 0))
    limits = {
        choices: HOLDS * np.fmax(own, _errors(plan, faultless, (*choices, 0, 0)))
        for choices in itertools.islice(every, MAX_MAPS)
    }
    held = {choices: np.zeros((len(grid.vary[loss]), len(grid.vary[delay]))) for choices in limits}
    for point, error in errors:
        chosen = dict(zip(keys, grid.choices(point), strict=True))
        if (choices := tuple(chosen[key] for key in others)) in limits:
            is_measured = np.isfinite(error)
            holds = is_measured.any() and (error <= limits[choices])[is_measured].all()
            held[choices][chosen[loss], chosen[delay]] += holds

    page.heading("Where the loop holds")
    page.text(
        f"A run holds if its settled RMSE stays within {HOLDS} times what it is with no delay and no loss, or "
        f"within {HOLDS} times the scenario's own then, if that is larger."
    )
    for choices, counts in held.items():
        where = "".join(f"{key} = {text(grid.vary[key][i])}. " for key, i in zip(others, choices, strict=True))
        bounds = zip(plan.outputs.items(), limits[choices], strict=True)
        within = ", ".join(f"{name} {limit:.2g} {unit}" for (name, unit), limit in bounds if math.isfinite(limit))
        caption = where + (f"Holds within: {within}." if within else "It does not hold even with no delay or loss.")
        page.figure(_map(plan, delay, loss, counts), caption, name="delay by loss")
    if (total := math.prod(len(grid.vary[key]) for key in others)) > MAX_MAPS:
        page.text(f"These are the first {MAX_MAPS} of {total:,} combinations of the other keys.")


def _errors(plan: Plan, grid: Grid, choices: tuple[int, ...]) -> Array:
    """One run's settled error on each of the plan's outputs; NaN where it has none."""
    found = {}
    with suppress(Exception):  # The sweep's own rows tell of a combination that cannot run.
        summary = simulate(grid.scenario(choices))
        found = dict(zip((output["name"] for output in summary["outputs"]), settled_error(summary), strict=True))
    return np.nan_to_num([found.get(name, math.nan) for name in plan.outputs], nan=math.nan, posinf=math.nan)


def _map(plan: Plan, delay: str, loss: str, counts: Array) -> dict[str, Any]:
    delays, columns = np.unique(plan.cells[delay], return_index=True)
    losses, rows = np.unique(plan.cells[loss], return_index=True)
    heatmap = {
        "type": "heatmap",
        "x": [f"{1e3 * value:g}" for value in delays],
        "y": [f"{100 * value:g}" for value in losses],
        "z": (100 * counts[np.ix_(rows, columns)] / plan.grid.seeds).round().tolist(),
        "zmin": 0,
        "zmax": 100,
        "colorscale": [[0, "#fbe3d2"], [1, BLUE]],
        "colorbar": {"title": {"text": "seeds that hold (%)", "side": "right"}},
        "hovertemplate": "%{x} ms, %{y} % loss: %{z} % hold<extra></extra>",
        **({"texttemplate": "%{z}", "xgap": 1, "ygap": 1} if counts.size <= MAX_LABELLED else {}),
    }
    axis = {"type": "category", "showgrid": False}
    layout = {
        "xaxis": axis | {"title": {"text": f"{delay}, one way (ms)"}},
        "yaxis": axis | {"title": {"text": f"{loss} (%)"}},
    }
    return {"data": [heatmap], "layout": layout}
