"""`quietloop run`"""

import math
import shlex
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Exit, Option

from quietloop.cli import options

if TYPE_CHECKING:
    from quietloop.scenario import Scenario


def run(
    source: options.Source = "adet",
    clock: Annotated[
        Literal["realtime", "lockstep", "sim"],
        Option(help="Five processes on the wall clock, five on virtual time, or one compiled process."),
    ] = "realtime",
    sets: options.Sets = None,
    out: options.Out = None,
    broker: options.BrokerOrPrivate = None,
    loop: options.Loop = None,
    metrics: options.Metrics = None,
    json: options.Json = False,
) -> None:
    """Run a scenario, record it and print its figures."""
    show_run(options.load(source, sets), json, clock=clock, out=out, broker=broker, loop=loop, metrics=metrics)


def show_run(scenario: "Scenario", json: bool, **how: Any) -> None:
    """Run with live figures, then print the summary. `how` goes to `launch.run`."""
    from rich.progress import BarColumn, TextColumn

    from quietloop.cli import summary, terminal
    from quietloop.runners import launch

    terminal.show_notes()
    with terminal.progress(BarColumn(20), TextColumn("{task.description}", markup=False)) as progress:
        task = progress.add_task("starting", total=scenario.duration if math.isfinite(scenario.duration) else None)

        def watch(so_far: dict[str, Any]) -> None:
            if so_far["ticks"]:
                progress.update(task, completed=so_far["duration"], description=summary.live_figures(so_far))

        result = launch.run(scenario, watch=watch, **how)

    if json:
        terminal.print_json(result.summary | {"folder": str(result.folder)})
    elif result.summary["ticks"]:
        terminal.results.print(summary.render(result.summary))
        terminal.results.print(f"Record: {result.folder}", soft_wrap=True)
        terminal.results.print(f"Plots:  quietloop report {shlex.quote(str(result.folder))}", soft_wrap=True)
    if result.summary["status"] != "ok":
        terminal.notes.print(f"{result.summary['status']}: {result.summary['reason'] or 'stopped before the end'}")
        raise Exit(1)
