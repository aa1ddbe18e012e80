"""`quietloop rig`"""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Typer

from quietloop.cli import options
from quietloop.cli.run import show_run
from quietloop.errors import InputError

if TYPE_CHECKING:
    from quietloop.scenario import Scenario

app = Typer(help="Check and fly a real helicopter.", no_args_is_help=True)

Rig = Annotated[str, Argument(metavar="RIG", help="aero, aero2, aero2-twin or a rig file.")]
Source = Annotated[
    str | None, Argument(metavar="[SCENARIO]", help="A bundled name or a TOML file. [default: aero or aero2]")
]


@app.command()
def check(
    rig: Rig, source: Source = None, sets: options.Sets = None, arm: options.Arm = False, json: options.Json = False
) -> None:
    """Check the timing and, by hand, the encoders. With --arm, pulse each rotor and check the wiring."""
    scenario = _scenario(rig, source, sets)

    from quietloop.cli import terminal
    from quietloop.runners.hardware.check import check
    from quietloop.runners.hardware.settings import load_rig
    from quietloop.runners.stopping import stop_on_signals

    findings = []
    with stop_on_signals() as stop:
        for finding in check(load_rig(rig), scenario, arm, terminal.notes.print, stop):
            findings.append(finding._asdict())
            if not json:
                verdict = "ok" if finding.ok else "FAULT"
                terminal.results.print(f"{verdict:<6}{finding.name:<15}{finding.found}", soft_wrap=True)
                if finding.advice:
                    terminal.results.print(f"{'':<21}{finding.advice}", soft_wrap=True)
    ok = all(finding["ok"] for finding in findings)
    if json:
        terminal.print_json({"ok": ok, "findings": findings})
    if not ok:
        raise Exit(1)


@app.command()
def fly(
    rig: Rig,
    source: Source = None,
    sets: options.Sets = None,
    arm: options.Arm = False,
    out: options.Out = None,
    broker: options.BrokerOrPrivate = None,
    loop: options.Loop = None,
    metrics: options.Metrics = None,
    json: options.Json = False,
) -> None:
    """Run a scenario with the rig as its plant. Arming rehearses it in simulation first."""
    show_run(_scenario(rig, source, sets), json, rig=rig, arm=arm, out=out, broker=broker, loop=loop, metrics=metrics)


def _scenario(rig: str, source: str | None, sets: list[str] | None) -> "Scenario":
    from quietloop.runners.hardware.settings import load_rig

    device = load_rig(rig).device
    if source is None and device == "serial":
        raise InputError(f"{rig}: no model of a serial rig is bundled; name a scenario whose plant describes yours")
    return options.load(source or device, sets)
