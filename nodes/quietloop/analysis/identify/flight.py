"""A helicopter's flight, from a run's folder or from a user's table."""

import math
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Matrix, Vector
from quietloop.parts.settings import suggest
from quietloop.record.run import Run
from quietloop.tabular import ANGLE, TIME, VOLTAGE, Column, Table, read_text

LONGEST_GAP = 0.1
"""Seconds between two samples, beyond which the motion between them is unknown."""
SHORTEST, LONGEST = 10, 36_000
"""Seconds of flight."""
MOST_VOLTS = 60
FASTEST, NOISE = 10, 0.05
"""No rig turns faster, in rad/s, and no reading is further off, in rad."""
SIGNED = ("pitch", "yaw", "front", "tail")
"""The signals that a log may count the other way round."""

_ANGLE_WORDS = {"angle", "measured", "meas", "actual", "encoder", "position", "pos"}
_VOLTAGE_WORDS = {"v", "voltage", "volts", "input", "command", "cmd", "applied", "motor", "rotor"}
_TIME_WORDS = {"t", "time", "timestamp", "elapsed"}
_ROTOR_WORDS = {
    "front": {"front", "main", "pitch", "p", "vp", "up", "v0"},
    "tail": {"tail", "rear", "back", "yaw", "y", "vy", "uy"},
}


class Flight(NamedTuple):
    """Times are in seconds from the first sample. Each row of `volts` holds until the next of `volt_times`."""

    times: Vector
    angles: Matrix
    volt_times: Vector
    volts: Matrix
    rig: str | None = None

    @property
    def breaks(self) -> Vector:
        """Up to each sample, how many gaps there were, and jumps such as a reset encoder makes."""
        steps, moves = np.diff(self.times), np.abs(np.diff(self.angles, axis=0)).max(axis=1)
        is_break = (steps > LONGEST_GAP) | (moves > NOISE + FASTEST * steps)
        return np.concatenate([[0.0], np.cumsum(is_break)])


def _is_time(column: Column) -> bool:
    return set(column.words) <= _TIME_WORDS and bool(column.words or column.unit in TIME)


def _is_angle(*names: str) -> Callable[[Column], bool]:
    def fits(column: Column) -> bool:
        rest = set(column.words) - _ANGLE_WORDS
        return bool(rest) and rest <= set(names) and (column.unit is None or column.unit in ANGLE)

    return fits


def _is_voltage(rotor: str) -> Callable[[Column], bool]:
    def fits(column: Column) -> bool:
        rest = set(column.words) - _VOLTAGE_WORDS
        is_marked = column.unit in VOLTAGE or set(column.words) not in ({"pitch"}, {"yaw"})
        return bool(rest) and rest <= _ROTOR_WORDS[rotor] and is_marked

    return fits


_SIGNALS = {
    "time": ("the time", _is_time, TIME),
    "pitch": ("the pitch angle", _is_angle("pitch", "theta"), ANGLE),
    "yaw": ("the yaw angle", _is_angle("yaw", "psi"), ANGLE),
    "front": ("the front rotor's voltage", _is_voltage("front"), VOLTAGE),
    "tail": ("the tail rotor's voltage", _is_voltage("tail"), VOLTAGE),
}


def read_flight(path: Path, columns: Mapping[str, str], units: Mapping[str, str], flip: Collection[str]) -> Flight:
    options = ("--column", columns, _SIGNALS), ("--unit", units, _SIGNALS), ("--flip", flip, SIGNED)
    for option, chosen, known in options:
        for name in set(chosen) - set(known):
            raise InputError(f"{option} {name}: unknown signal; {suggest(name, known)}")
    if path.is_dir() and (columns or units):
        raise InputError(f"{path}: a run's folder names its own columns and units; leave out --column and --unit")
    flight = _from_run(path) if path.is_dir() else _from_table(path, columns, units)
    duration, step = flight.times[-1], np.median(np.diff(flight.times)) if len(flight.times) > 1 else 0
    if not SHORTEST <= duration <= LONGEST:
        limits = f"from {SHORTEST} s to {LONGEST // 3600} hours"
        raise InputError(f"{path}: covers {duration:.4g} s, and a fit needs {limits} of flight")
    if step > LONGEST_GAP / 2 * 1.01:
        raise InputError(f"{path}: has a sample every {step:.3g} s; a fit needs at least 20 a second")
    if np.abs(flight.angles[:, 0]).max() > math.pi / 2:
        raise InputError(f"{path}: the pitch passes 90 degrees, which no rig allows; check its column and unit")
    if np.abs(flight.volts).max() > MOST_VOLTS:
        raise InputError(f"{path}: a voltage passes {MOST_VOLTS} V; check its column and unit")
    signs = [-1 if name in flip else 1 for name in SIGNED]
    return flight._replace(angles=flight.angles * signs[:2], volts=flight.volts * signs[2:])


def _rank(column: Column) -> tuple[bool, int]:
    """`measured.pitch` comes before `pitch`, and `front_voltage` before `command.front_voltage`."""
    return "measured" not in column.words, len(column.words)


def _from_table(path: Path, columns: Mapping[str, str], units: Mapping[str, str]) -> Flight:
    table = Table(read_text(path), path)
    found, scales = list[Column](), []
    for name, (what, fits, known) in _SIGNALS.items():
        ranks = {column: _rank(column) for column in table.columns if fits(column)}
        best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
        column = table.find(what, best.__contains__, columns.get(name), f"--column {name}=...")
        if column in found:
            raise InputError(f"{path}: column {column} stands for two signals; check --column")
        says_volts = not column.unit and {"v", "vp", "vy", "voltage"} & set(column.words)
        unit = units.get(name) or ("v" if says_volts else None)
        found.append(column)
        scales.append(table.scale(column, known, unit, f"--unit {name}=..."))
    values = table.numbers(found)
    values[0] -= values[0, 0]
    values *= np.array(scales)[:, None]
    for row in np.flatnonzero(np.diff(values[0]) <= 0)[:1]:
        raise table.error(row + 1, f"column {found[0]} does not advance; each row needs a later time")
    return Flight(values[0], np.unwrap(values[1:3]).T, values[0], values[3:].T)


def _from_run(folder: Path) -> Flight:
    run = Run(folder)
    sensor, inputs = run.table("sensor"), run.table("inputs")
    if not {"measured.pitch", "measured.yaw"} <= set(sensor) or "front_voltage" not in inputs:
        raise InputError(f"{folder}: holds no flight of a two-rotor helicopter")
    ticks, rows = np.unique(sensor["tick"], return_index=True)
    times = ticks * run.summary["period"]
    angles = np.column_stack([sensor["measured.pitch"], sensor["measured.yaw"]])[rows]
    volts = np.column_stack([inputs["front_voltage"], inputs["tail_voltage"]])
    try:
        rig = tomllib.loads(read_text(folder / "scenario.toml"))["plant"]["kind"]
    except (tomllib.TOMLDecodeError, LookupError):
        raise InputError(f"{folder}: its scenario.toml is damaged") from None
    return Flight(times - times[0], angles, inputs["time"] - times[0], volts, rig)
