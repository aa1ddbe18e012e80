"""The command line. A command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from quietloop.cli import compare, export, identify, inject, node, report, reproduce, rig, run, scenarios, sweep
from quietloop.errors import InputError, RunError

app = typer.Typer(
    help="A networked-control testbed: quantized, event-triggered loops as real MQTT traffic.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(compare.compare)
app.command()(sweep.sweep)
app.command()(report.report)
app.command()(export.export)
app.command()(reproduce.reproduce)
app.command()(scenarios.scenarios)
app.command()(inject.inject)
app.command()(identify.identify)
app.command()(node.node)
app.add_typer(rig.app, name="rig")


def main() -> None:
    try:
        app(prog_name="quietloop")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
