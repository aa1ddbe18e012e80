"""`quietloop reproduce`"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from quietloop.cli import options
from quietloop.errors import InputError

if TYPE_CHECKING:
    from quietloop.analysis.reproduce.findings import Reproduction

COLOURS = {"holds": "green", "not shown": "yellow", "does not hold": "red"}
NAMES = "adet-clinc, quantized-tracker, gyro, quadrotor or flexible-arm. [default: all five]"


def reproduce(
    name: Annotated[str | None, Argument(metavar="[NAME]", help=NAMES)] = None,
    sets: options.Sets = None,
    json: options.Json = False,
) -> None:
    """Run a paper's experiments, and judge each of its claims from the runs."""
    if sets and name is None:
        raise InputError("--set: the papers have different keys; name one, as in: quietloop reproduce gyro --set ...")

    from quietloop.analysis.reproduce import PAPERS, reproduce
    from quietloop.cli import terminal
    from quietloop.scenario.loading import parse_overrides

    terminal.show_notes()
    results = []
    for paper in PAPERS if name is None else [name]:
        with terminal.counting_runs() as count:
            results.append(reproduce(paper, parse_overrides(sets or ()), watch=partial(count, paper)))
        if not json:
            _print(results[-1])
    if json:
        terminal.print_json({"papers": [result.summary for result in results]})
    else:
        terminal.results.print(*map(str, results), sep="\n", style="bold", soft_wrap=True)


def _print(result: "Reproduction") -> None:
    from rich.table import Table
    from rich.text import Text

    from quietloop.analysis.compare import words
    from quietloop.analysis.reproduce.findings import show
    from quietloop.cli.terminal import print_table, results

    results.print(f'{result.name}: "{result.title}"\n', style="bold")
    results.print("Our assumptions", style="bold")
    assumptions = Table.grid(padding=(0, 1))
    for assumption in result.assumptions:
        assumptions.add_row("-", assumption)
    if result.overrides:
        changed = ", ".join(f"{key} = {value}" for key, value in result.overrides.items())
        assumptions.add_row("-", f"Changed by --set, wherever an experiment does not set it: {changed}.", style="bold")
    results.print(assumptions, "")

    for title, columns, rows in result.tables:
        print_table(words.Table(title, list(columns), [[label, *map(show, cells)] for label, cells in rows.items()]))

    for source, heading in {"paper": "The paper's claims", "ours": "Our own questions"}.items():
        claims = Table.grid(padding=(0, 2))
        claims.add_column(width=max(map(len, COLOURS)))
        for claim in (claim for claim in result.claims if claim.source == source):
            text = Text.assemble(f"{claim.statement}.\n", (claim.evidence, "dim"))
            claims.add_row(Text(claim.verdict, COLOURS[claim.verdict]), text)
        if claims.rows:
            results.print(Text(heading, "bold"), claims, "")
