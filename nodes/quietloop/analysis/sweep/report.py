"""A sweep's page: the frontier, the delay-by-loss map, and what each key does."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import NDArray

from quietloop.analysis.frontier import frontier, pareto
from quietloop.analysis.page import COLORS, GREY, Page
from quietloop.analysis.sweep.grid import text
from quietloop.analysis.sweep.holding import add_maps
from quietloop.analysis.sweep.rows import Plan
from quietloop.record.overview import label

MAX_POINTS = 3000
MAX_LISTED = 40

Array = NDArray[np.float64]


def page(plan: Plan, results: Path, summary: dict[str, Any]) -> Page:
    """Its size is bounded, however many runs there were."""
    made = Page(f"Sweep of {summary['scenario']}", outcome(summary))
    points = Points(plan, results)
    if points.complete.any():
        _frontiers(made, points)
    else:
        made.callout("No combination gave a settled error on all of its seeds, so there is no frontier.", warning=True)
    add_maps(made, plan, ((point, figures[1:]) for point, figures in read(plan, results)))
    _effects(made, points)
    return made.listing("The scenario", tomli_w.dumps(plan.grid.base))


def outcome(summary: dict[str, Any]) -> str:
    counts = (f"{summary[status]:,} {status}" for status in ("ok", "diverged", "invalid", "failed") if summary[status])
    return f"{summary['done']:,} of {summary['runs']:,} runs" + (f": {', '.join(counts)}" if summary["done"] else "")


class Points:
    """The mean over the seeds at each point of the grid. It is NaN where a run diverged."""

    def __init__(self, plan: Plan, results: Path) -> None:
        self.plan, grid = plan, plan.grid
        sums = np.zeros((math.prod(grid.shape), 1 + len(plan.outputs)))
        for point, figures in read(plan, results):
            sums[point] += figures
        self.traffic, self.errors = sums[:, 0] / grid.seeds, sums[:, 1:] / grid.seeds
        self.complete = np.isfinite(self.errors).any(1)

    def values(self, point: int) -> list[str]:
        """As the user wrote them."""
        grid = self.plan.grid
        return [text(values[choice]) for values, choice in zip(grid.vary.values(), grid.choices(point), strict=True)]

    def describe(self, point: int) -> str:
        return "\n".join(map(" = ".join, zip(self.plan.cells, self.values(point), strict=True)))


def read(plan: Plan, results: Path) -> Iterator[tuple[int, Array]]:
    """For each run its point, and its messages a second followed by its settled errors."""
    columns = ["messages_per_second", *(f"rmse_settled.{output}" for output in plan.outputs)]
    with results.open(encoding="utf-8", newline="") as file:
        for run, row in enumerate(csv.DictReader(file)):
            figures = [float(row[column]) if row["status"] == "ok" and row[column] else math.nan for column in columns]
            yield run // plan.grid.seeds, np.array(figures)


def _frontiers(made: Page, points: Points) -> None:
    plan, grid = points.plan, points.plan.grid
    made.heading("Error against traffic")
    # Colour by the key that has the fewest values, or kinds, if a legend can hold them.
    legends = [_legend(key, values) for key, values in grid.vary.items()]
    few = [axis for axis, legend in enumerate(legends) if 1 < len(set(legend)) <= len(COLORS)]
    axis = min(few, key=lambda axis: len(set(legends[axis])), default=None)
    fronts = []
    for j, output in enumerate(plan.outputs.items()):
        errors = points.errors[:, j]
        usable = np.flatnonzero(np.isfinite(errors))
        fronts.append(front := _some(usable[pareto(points.traffic[usable], errors[usable])], MAX_POINTS))
        shown = np.union1d(front, _some(usable, MAX_POINTS))
        groups = {"runs": shown}
        if axis is not None:
            names = np.array(legends[axis])[np.unravel_index(shown, grid.shape)[axis]]
            groups = {name: shown[names == name] for name in dict.fromkeys(legends[axis])}
        line = {"color": GREY, "shape": "hv"}
        traces = [{"name": "frontier", "x": points.traffic[front], "y": errors[front], "mode": "lines", "line": line}]
        for (name, group), color in zip(groups.items(), COLORS, strict=False):
            style = {"mode": "markers", "marker": {"color": color, "size": 6}, "text": [*map(points.describe, group)]}
            traces.append({"name": name, "x": points.traffic[group], "y": errors[group], **style})
        caption = f"Each point is one combination, averaged over its {grid.seeds} seeds. " * (grid.seeds > 1)
        caption += f"{len(shown):,} of {len(errors):,} combinations are drawn. Those that diverged are left out."
        made.figure(frontier(traces, label(*output)), caption, name=f"frontier {output[0]}")

    best = np.unique(np.concatenate(fronts))
    best = _some(best[np.argsort(points.traffic[best], kind="stable")], MAX_LISTED)
    made.text("On a frontier: no other combination has both less traffic and less error on that output.")
    header = [*plan.cells, "messages a second", *(f"settled RMSE, {label(*output)}" for output in plan.outputs.items())]
    rows = ([*points.values(point), points.traffic[point], *points.errors[point]] for point in best)
    made.table(header, rows, text_columns=len(plan.cells))


def _legend(key: str, values: list[Any]) -> list[str]:
    if len(values) > len(COLORS) and all(isinstance(value, dict) and "kind" in value for value in values):
        return [text(value["kind"]) for value in values]
    return [f"{key} = {text(value)}" for value in values]


def _effects(made: Page, points: Points) -> None:
    grid = points.plan.grid
    axes = [(axis, key) for axis, key in enumerate(grid.vary) if grid.shape[axis] > 1]
    if axes:
        made.heading("Each key by itself")
        made.text("Medians over the other keys, among the combinations in which no run diverged.")
    figures = np.column_stack([points.traffic, points.errors]).reshape(*grid.shape, -1)
    errors = [f"settled RMSE, {label(*output)}" for output in points.plan.outputs.items()]
    for axis, key in axes:
        rows = []
        for choice in _some(np.arange(grid.shape[axis]), MAX_LISTED):
            its = figures.take(choice, axis).reshape(-1, figures.shape[-1]).T
            medians = [np.nanmedian(column) if np.isfinite(column).any() else None for column in its]
            rows.append([text(grid.vary[key][choice]), f"{np.isnan(its[0]).sum():,} of {its.shape[1]:,}", *medians])
        made.table([key, "diverged or not run", "messages a second", *errors], rows)


def _some(items: NDArray[Any], most: int) -> NDArray[Any]:
    """At most `most` of `items`, evenly spread and with both ends."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(int)]
