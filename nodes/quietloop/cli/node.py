"""`quietloop node`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from quietloop.cli import options
from quietloop.errors import InputError


def node(
    role: Annotated[Literal["plant", "sensor", "controller", "actuator", "network", "recorder"], Argument()],
    source: options.Source = "adet",
    sets: options.Sets = None,
    broker: options.Broker = None,
    loop: options.Loop = None,
    clock: Annotated[Literal["realtime", "lockstep"], Option(help="Plant only: the others follow.")] = "realtime",
    expect: Annotated[
        str, Option(metavar="ROLES", help="Plant only: the nodes to wait for before the first tick.")
    ] = "sensor,controller,actuator,network",
    rig: Annotated[
        str | None, Option("--rig", metavar="RIG", help="Plant only: be this real rig, as in `quietloop rig fly`.")
    ] = None,
    arm: options.Arm = False,
    out: Annotated[Path, Option(metavar="DIR", help="Recorder only: where to make each run's folder.")] = Path("runs"),
    wait: Annotated[str, Option(metavar="TIME", help="How long to wait for the broker or another node.")] = "60s",
    metrics: options.Metrics = None,
    supervised: Annotated[bool, Option(hidden=True, help="Stop when the standard input closes.")] = False,
) -> None:
    """Start one node. Give every node of a loop the same scenario; they may start in any order."""
    scenario = options.load(source, sets)

    from quietloop.runners.address import LOCAL, Address
    from quietloop.runners.peers import NODES, Site
    from quietloop.runners.stopping import stop_on_signals, watch_stdin

    expected = [name.strip() for name in expect.split(",") if name.strip()]
    if unknown := set(expected) - set(NODES[1:]):
        raise InputError(f"--expect {unknown.pop()}: choose from {', '.join(NODES[1:])}")
    seconds = options.seconds("--wait", wait)
    if (rig is not None or arm) and (rig is None or role != "plant" or clock != "realtime"):
        raise InputError("a rig is the plant, in real time: quietloop node plant SCENARIO --rig RIG [--arm]")
    if not supervised:
        from quietloop.cli.terminal import show_notes

        show_notes()

    with stop_on_signals() as stop:
        site = Site(Address.parse(broker or LOCAL), loop or "main", seconds, stop, metrics)
        if supervised:
            watch_stdin(stop)
        if role == "recorder":
            from quietloop.runners.metrics import serving
            from quietloop.runners.recorder import Recorder

            recorder = Recorder(scenario, site)
            with serving(metrics, recorder.view):
                recorder.serve(out)
        elif rig is not None:
            from quietloop.runners.hardware.node import serve

            serve(rig, scenario, site, expected, arm)
        else:
            from quietloop.runners.node import Node

            status = Node(role, scenario, site, clock, expected).serve()
            if status == "diverged" and not supervised:
                raise Exit(1)
