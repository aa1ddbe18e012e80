"""`quietloop sweep`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from quietloop.cli import options

Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=V1,V2,...", help="A dotted key and its values, or a range as in 0ms..50ms:6. May be repeated."),
]


def sweep(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or that of this sweep to resume it.")],
    source: options.Source = "adet",
    vary: Vary = None,
    sets: options.Sets = None,
    seeds: Annotated[int, Option(metavar="N", help="Runs of each combination.")] = 1,
    workers: options.Workers = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    json: options.Json = False,
) -> None:
    """Run every combination of some keys' values, and write a row for each run and a report."""
    scenario = options.load(source, sets)

    from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn

    from quietloop.analysis.sweep import report, sweep, values
    from quietloop.cli import terminal

    terminal.show_notes()
    with terminal.progress(BarColumn(), MofNCompleteColumn(), "runs, time left", TimeRemainingColumn()) as progress:
        task = progress.add_task("", total=None)

        def watch(done: int, total: int) -> None:
            if progress.tasks[0].total is None:  # Resumed rows must not count towards the speed.
                progress.reset(task, total=total, completed=done)
            progress.update(task, completed=done)

        varied = values.parse_vary(vary or ())
        result = sweep(scenario, vary=varied, seeds=seeds, out=out, workers=workers, scheduler=scheduler, watch=watch)

    summary = result.summary
    if json:
        terminal.print_json(summary | {"folder": str(out)})
    else:
        terminal.results.print(f"{scenario.name}: {report.outcome(summary)}")
        terminal.results.print(f"Rows: {out / 'results.csv'}", soft_wrap=True)
        if summary["status"] == "ok":
            terminal.results.print(f"Report: {out / 'report.html'}", soft_wrap=True)
    if summary["failed"] or summary["invalid"]:
        terminal.notes.print('Some runs gave no figures; the column "reason" says why.')
    if summary["status"] != "ok":
        terminal.notes.print("interrupted: the same command resumes the sweep")
    if summary["status"] != "ok" or summary["failed"]:
        raise Exit(1)
