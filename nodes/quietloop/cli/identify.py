"""`quietloop identify`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from quietloop.cli import options
from quietloop.errors import InputError


def identify(
    log: Annotated[Path, Argument(help="A run's folder, or a table such as flight.csv or flight.csv.gz.")],
    rig: Annotated[
        str | None, Option(metavar="aero|aero2", help="[default: the run's, or what the encoder counts show]")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="SIGNAL=NAME", help="The name or number of the column of time, pitch, yaw, front or tail."),
    ] = None,
    unit: Annotated[
        list[str] | None, Option(metavar="SIGNAL=UNIT", help="A unit that the header lacks, as in pitch=deg.")
    ] = None,
    flip: Annotated[
        list[str] | None, Option(metavar="SIGNAL", help="A signal that the log counts the other way round.")
    ] = None,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Fit the helicopter model to a flight, test it on data that it did not see, and write a scenario."""
    from quietloop.analysis.identify import identify, report
    from quietloop.cli import terminal

    terminal.show_notes()
    flipped = [name.lower() for name in flip or ()]
    result = identify(log, rig=rig, columns=_pairs("--column", column), units=_pairs("--unit", unit), flip=flipped)
    folder = result.save(out)
    scenario = folder / "scenario.toml"

    if json:
        terminal.print_json(result.summary | {"folder": str(folder), "scenario": str(scenario)})
    else:
        terminal.results.print(terminal.table(*report.parameters(result)), f"{report.doubts(result)}\n")
        terminal.results.print(terminal.table(*report.errors(result)), f"{report.method(result)}\n")
        terminal.results.print(f"Plots: {folder / 'report.html'}", soft_wrap=True)
    if result.warning:
        terminal.notes.print(result.warning)
        raise Exit(1)
    if not json:
        terminal.results.print(f"Try it: quietloop run {shlex.quote(str(scenario))} --clock sim", soft_wrap=True)


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        signal, _, value = text.partition("=")
        if not value:
            raise InputError(f"{option} {text}: expected a signal, = and a value, as in pitch=...")
        pairs[signal.strip().lower()] = value.strip()
    return pairs
