"""The report of a run: one HTML file."""

import math
from contextlib import suppress
from pathlib import Path

from quietloop.analysis.page import Page
from quietloop.analysis.report.panels import MARKS
from quietloop.analysis.report.sections import Sections
from quietloop.errors import InputError
from quietloop.record import overview
from quietloop.record.overview import label
from quietloop.record.run import Run

POINTS = 180_000
"""For all curves together. With Plotly itself, that makes about 8 MB at most."""
CURVE_POINTS = 5000


def report(
    run: Run | str | Path,
    out: str | Path | None = None,
    *,
    loop: int | None = None,
    start: float = 0,
    end: float = math.inf,
) -> Path:
    """Write the report of a run, by default as report.html in its folder, and return its path.

    The figures show one `loop`, by default the first, from `start` to `end` in seconds.
    """
    if not isinstance(run, Run) and _is_study(Path(run)):
        if out is not None:
            raise InputError(f"{run}: a comparison or a sweep writes its own report; copy its report.html")
        return Path(run) / "report.html"
    run = run if isinstance(run, Run) else Run(run, loop or 0)
    run = run.of_loop((run.loop or 0) if loop is None else loop)
    path = _destination(run, out)
    summary = run.summary
    run.check_memory("a report", 6 / len(summary["loops"]))
    page = Page(summary["scenario"], f"{overview.extent(summary)}, seed {summary['seed']}")
    _add_overview(page, run)
    if (sections := Sections(run)).plant:
        _add_figures(page, sections, start, end)
    else:
        page.text("No tick was recorded, so there is nothing to draw.")
    if len(summary["loops"]) > 1:
        header = [label(f"settled RMSE of {output['name']}", output["unit"]) for output in summary["outputs"]]
        rows = [[number, *each["rmse_settled"]] for number, each in enumerate(summary["loops"])]
        page.heading("Loops").table(["Loop", *header], rows)
    with suppress(OSError):  # A run that was not kept has no folder.
        scenario = (run.folder / "scenario.toml").read_text("utf-8")
        page.heading("Scenario").listing("scenario.toml, with every default written out", scenario)
    return page.save(path)


def _is_study(folder: Path) -> bool:
    return (folder / "report.html").is_file() and not (folder / "summary.json").exists()


def _destination(run: Run, out: str | Path | None) -> Path:
    if out is None and not run.folder.is_dir():
        raise InputError("this run was not kept, so it has no folder; say where the report goes, with out=")
    path = Path(run.folder if out is None else out)
    if path.is_dir() or not (path.suffix or path.exists()):
        return path / "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is an HTML file; end its name in .html")
    return path


def _add_overview(page: Page, run: Run) -> None:
    summary = run.summary
    if summary["status"] != "ok":
        reason = summary["reason"] or "stopped before the end"
        page.callout(f"{summary['status'].capitalize()} at {summary['duration']:g} s: {reason}.", warning=True)
    if len(summary["loops"]) > 1:
        page.callout(f"The tables cover all {len(summary['loops'])} loops. The figures show loop {run.loop}.")
    page.table(*overview.tracking(summary)).table(*overview.traffic(summary))
    page.text(". ".join(overview.remarks(summary)) + ".")


def _add_figures(page: Page, sections: Sections, start: float, end: float) -> None:
    first, last = sections.plant["time"][[0, -1]].tolist()
    last += sections.summary["period"]
    if not max(start, first) < min(end, last):
        raise InputError(f"nothing lies from {start:g} s to {end:g} s; the record runs from {first:g} s to {last:g} s")
    if first > 0:
        page.callout(f"The record begins at {first:g} s. An endless run drops its oldest signals.")
    start, end = max(start, first), min(end, last)
    content = sections.all()
    curves = sum(len(panel.curves) for stacks in content.values() for stack in stacks for panel in stack.panels)
    points = min(CURVE_POINTS, POINTS // curves)
    if (end - start) / sections.summary["period"] > min(points, MARKS):
        page.text(
            "Dense curves and dots are thinned to the highest and lowest point of each short stretch. "
            "For full detail, report a shorter time with --from and --to."
        )
    for heading, stacks in content.items():
        page.heading(heading)
        for stack in stacks:
            page.figure(stack.figure(start, end, points), stack.caption, name=stack.name)
