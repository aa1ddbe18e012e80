"""Fits the realistic helicopter model to the first half of a flight, and tests it on the second."""

import itertools
import math
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from quietloop.analysis.identify.fit import Estimate, fit
from quietloop.analysis.identify.flight import SIGNED, Flight, read_flight
from quietloop.analysis.identify.result import Identification
from quietloop.analysis.identify.windows import SMOOTHING, WINDOW, Windows
from quietloop.errors import InputError
from quietloop.parts.plants.aero import Aero
from quietloop.parts.plants.aero2 import Aero2

__all__ = ["Identification", "identify"]

# Each rig's plant, and how Quanser's published model of it differs from that plant's nominal one.
RIGS: dict[str, tuple[type[Aero], dict[str, float]]] = {
    "aero": (Aero, {}),
    "aero2": (Aero2, {"kpp": 0.000537, "kpy": 0.000229, "kyp": -0.000534, "kyy": 0.001021}),
}
GAINS = {
    "kpp": {"pitch", "front"},
    "kpy": {"pitch", "tail"},
    "pitch_reaction": {"pitch", "tail"},
    "kyp": {"yaw", "front"},
    "yaw_reaction": {"yaw", "front"},
    "kyy": {"yaw", "tail"},
}
"""The angle and the rotor that each gain links."""
STRIDE = 0.25
MOST_WINDOWS = 240
"""The fit uses windows that start STRIDE seconds apart, or further in a long flight."""
LEAST_MOTION = math.radians(1)


def identify(
    log: str | Path,
    *,
    rig: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    flip: Collection[str] = (),
) -> Identification:
    """Fit a flight in a run's folder or a table.

    `rig` is "aero" or "aero2". Where a table's header does not tell, `columns` and `units` do, for the signals
    "time", "pitch", "yaw", "front" and "tail". `flip` names those that the log counts the other way round.
    """
    log = Path(log)
    if rig is not None and rig not in RIGS:
        raise InputError(f'--rig: no rig is called "{rig}"; choose from {", ".join(RIGS)}')
    flight = read_flight(log, columns or {}, units or {}, flip)
    rig = rig or _recognise(flight, log)
    plant = RIGS[rig][0]()
    vendor = plant.nominal().model_copy(update=RIGS[rig][1])

    middle = flight.times[-1] / 2
    first, last = 5 * SMOOTHING, middle - WINDOW  # A log may begin in mid-air, with unknown rotor speeds.
    training = Windows(flight, np.linspace(first, last, min(MOST_WINDOWS, int((last - first) / STRIDE) + 1)))
    holdout = Windows(flight, middle + WINDOW * np.arange(middle // WINDOW))
    if len(training) < 8 or not len(holdout):
        raise InputError(f"{log}: has too many gaps or jumps; each half needs some seconds of unbroken samples")
    if np.ptp(training.angles, axis=(0, 1)).max() < LEAST_MOTION or not training.volts.any():
        raise InputError(f"{log}: the rotors do not move the helicopter in the first half, so nothing can be fitted")

    parameters = fit(training, plant, vendor)
    if backwards := _backwards(parameters, plant):
        options = " ".join(f"--flip {name}" for name in sorted(backwards ^ set(flip))) or "no --flip"
        rule = "Positive front voltage must raise the pitch, and positive tail voltage the yaw"
        raise InputError(f"{log}: counts a signal the other way round. {rule}; try {options}")
    fitted = plant.model_copy(update={name: estimate.value for name, estimate in parameters.items()})
    predictions = {
        "fitted": holdout.predict(fitted),
        "nominal": holdout.predict(vendor),
        "still": holdout.motion[:, None, :2],
    }
    fit_rmse = training.rmse(training.predict(fitted))
    return Identification(log, rig, parameters, vendor, flight, fit_rmse, holdout, predictions)


def _recognise(flight: Flight, log: Path) -> str:
    """The rig of the run or, for a table, the one whose encoder counts its pitch. By default, the Aero 2."""
    if flight.rig is not None:
        if flight.rig not in RIGS:
            raise InputError(f'{log}: its plant is "{flight.rig}", not a rig; to fit it anyway, give --rig')
        return flight.rig
    counts = (flight.angles[:, 0] - flight.angles[0, 0]) / (2 * math.pi) * Aero().counts_per_turn[0]
    return "aero" if np.ptp(counts) > 10 and np.abs(counts - counts.round()).max() < 0.2 else "aero2"


def _backwards(parameters: dict[str, Estimate], plant: Aero) -> set[str]:
    """The signals to flip if a rotor drives its own axis backwards: gains from such a fit would crash a rig."""
    sure = {name: parameters[name].value for name in GAINS if abs(parameters[name].value) > parameters[name].margin}
    if min(sure.get("kpp", 0), sure.get("kyy", 0)) >= 0:
        return set()

    def misfits(flips: set[str]) -> int:
        return sum(gain * getattr(plant, name) * (-1) ** len(GAINS[name] & flips) < 0 for name, gain in sure.items())

    return min((set(flips) for count in (1, 2) for flips in itertools.combinations(SIGNED, count)), key=misfits)
