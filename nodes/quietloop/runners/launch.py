"""Runs a scenario under any clock, and records it."""

import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

from quietloop.errors import InputError, RunError
from quietloop.parts import catalog
from quietloop.record import Summary
from quietloop.record.folder import Writer, new_folder
from quietloop.record.run import TABLES, Run
from quietloop.record.summary import UNFINISHED
from quietloop.roles.messages import ROLES, check_loop_name
from quietloop.runners.metrics import View, serving
from quietloop.runners.sim import Simulation
from quietloop.runners.stopping import stop_on_signals
from quietloop.scenario import Scenario, load

AnyClock = Literal["realtime", "lockstep", "sim"]
Watch = Callable[[Summary], None]


def run(
    scenario: str | Path | Scenario | dict[str, Any] = "adet",
    overrides: Mapping[str, Any] | None = None,
    *,
    clock: AnyClock = "realtime",
    out: str | Path | None = None,
    keep: bool = True,
    broker: str | None = None,
    loop: str | None = None,
    metrics: int | str | None = None,
    rig: str | Path | None = None,
    arm: bool = False,
    watch: Watch | None = None,
) -> Run:
    """Run a bundled scenario, a file, a table or a `Scenario`, with `overrides` such as `{"network.delay": "20ms"}`.

    The record goes into `out`, or a new folder in `runs/`; with `keep=False` it stays in memory only. `watch`
    gets the summary so far, a few times a second. `metrics` is a port, or "HOST:PORT", at which Prometheus can
    follow the run. A run that diverges, fails or is interrupted returns too: see `summary["status"]`.

    `rig`, a bundled name or a rig file, puts a real helicopter in the plant's place. Its motors turn only with `arm`.
    """
    if clock not in get_args(AnyClock):
        raise InputError(f'clock "{clock}": choose from {", ".join(get_args(AnyClock))}')
    check_loop_name(loop or "main")
    if clock == "sim" and broker:
        raise InputError("--broker: the sim clock uses none; leave it out, or choose --clock lockstep")
    scenario, watch = load(scenario, overrides), watch or (lambda _: None)
    rig_options = []
    if rig is not None or arm:
        from quietloop.runners.hardware.rehearsal import prepare

        if rig is None or clock != "realtime":
            raise InputError("only a rig can be armed, and it runs on the realtime clock")
        prepare(rig, scenario, arm)  # Its node does so too. This refuses before there is a record.
        rig_options = [f"--rig={rig}", *["--arm"] * bool(arm)]

    def open_record() -> Writer:
        chosen = Path(out) if out is not None else None
        return Writer(new_folder(scenario.name, chosen) if keep else Path(tempfile.mkdtemp()), scenario)

    if clock == "sim":
        folder = _run_here(scenario, open_record, loop or "main", watch, metrics)
    else:
        from quietloop.runners.node import warm_up
        from quietloop.runners.supervisor import Supervisor

        catalog.share(scenario.table())
        warm_up(scenario)
        with (
            stop_on_signals() as stop,
            Supervisor(scenario, broker, loop, stop, rig_options) as supervisor,
            serving(metrics, supervisor.recorder.view),
        ):
            folder = (writer := open_record()).folder
            supervisor.run(writer, clock, watch)
    result = Run(folder)
    if not keep:
        for table in TABLES:
            result.arrow(table)
        shutil.rmtree(folder)
    return result


def _run_here(
    scenario: Scenario, open_record: Callable[[], Writer], loop: str, watch: Watch, metrics: int | str | None
) -> Path:
    simulation = Simulation(scenario, lambda chunk: writer.add(chunk), loop)
    with stop_on_signals() as stop, serving(metrics, lambda: View(scenario, simulation.tally, ROLES, {})):
        writer, rounds, saved_at = open_record(), 16, 0.0
        try:
            while not stop.is_set():
                if (began := time.monotonic()) > saved_at + 0.25:
                    writer.save(summary := simulation.summary(*UNFINISHED))
                    watch(summary)
                    saved_at = began
                if not simulation.play(rounds):
                    break
                rounds = max(1, round(rounds * min(64, 0.1 / (time.monotonic() - began + 1e-6))))
            writer.close(simulation.close("interrupted" if stop.is_set() else "ok"))
        except Exception as error:
            with suppress(RunError):
                writer.close(simulation.summary("failed", str(error)))
            raise
    return writer.folder
