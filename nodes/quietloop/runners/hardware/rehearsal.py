"""Before the motors may turn, the scenario flies the model."""

from pathlib import Path

import numpy as np

from quietloop.errors import RunError
from quietloop.roles.logs import Chunk, columns
from quietloop.runners.hardware.settings import RigSettings, load_rig
from quietloop.runners.sim import simulate
from quietloop.scenario import Scenario

LONGEST = 3600.0
"""Seconds of a longer or endless scenario that are rehearsed."""
MOST_SATURATED = 0.5
"""Beyond this share of ticks at full voltage, the loop is out of control, even if it stays within the limits."""

_COLUMNS = {name: [name] for name in ("pitch", "yaw", "pitch_rate", "yaw_rate")}
_COLUMNS["voltage"] = ["front_voltage", "tail_voltage"]


def prepare(source: str | Path, scenario: Scenario, arm: bool) -> tuple[RigSettings, dict[str, float]]:
    """All that can be settled without the device: its settings and, if it is to be armed, the rehearsal's peaks."""
    rig = load_rig(str(source))
    rig.model(scenario)
    return rig, rehearse(rig, scenario) if arm else {}


def rehearse(rig: RigSettings, scenario: Scenario) -> dict[str, float]:
    """Simulate the flight from rest. Return its peaks, by the names of their limits, or refuse to arm."""
    at_rest = rig.model(scenario).model_copy(update={"initial": np.zeros(()), "nudge": np.zeros(())})
    scenario = scenario.but(plant=at_rest, duration=min(scenario.duration, LONGEST))
    names = [signal.name for signal in columns(scenario)["plant"]]
    peaks = dict.fromkeys([*_COLUMNS, "command_age"], 0.0)

    def note_peaks(chunk: Chunk) -> None:
        if chunk.table == "plant":
            found = {key: chunk.values[:, list(map(names.index, group))] for key, group in _COLUMNS.items()}
            ages = chunk.heads["command_age"]
            found["command_age"] = np.where(ages < 0, chunk.heads["time"], ages) / 1e9
            for key, values in found.items():
                peaks[key] = max(peaks[key], float(np.abs(values).max()))

    summary = simulate(scenario, note_peaks)
    saturated = summary["saturated_ticks"] / max(1, summary["ticks"])
    if summary["status"] != "ok":
        fault = f"the loop diverged after {summary['duration']:.1f} s"
    elif breach := rig.limits.breach(**peaks):
        fault = breach + "; lower plant.limit" * breach.startswith("voltage")
    elif summary["failsafe_ticks"]:
        fault = "the commands stopped for longer than actuator.timeout"
    elif saturated > MOST_SATURATED:
        fault = f"a motor was at full voltage for {saturated:.0%} of the time"
    else:
        return peaks
    raise RunError(f'not armed: in the rehearsal of "{scenario.name}", {fault}. Study it with `run --clock sim`.')
