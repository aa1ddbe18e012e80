"""Fits the helicopter's parameters by least squares on its predictions, and says how far to trust each."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from quietloop.analysis.identify.windows import STEP, WINDOW, Windows
from quietloop.native import Matrix, Vector
from quietloop.parts.plants.aero import Aero
from quietloop.parts.plants.aero_linear import AeroLinear


class Unknown(NamedTuple):
    unit: str
    spread: float
    """How far a rig may plausibly be from the starting value."""
    start: float = 0.0
    """Where the vendor gives no value."""
    least: float = -math.inf
    most: float = math.inf


# The inertias are not among these: scaling an axis's inertia and all its torques alike changes no flight.
UNKNOWNS = {
    "pitch_damping": Unknown("N m s/rad", 0.005, least=0, most=1),
    "yaw_damping": Unknown("N m s/rad", 0.01, least=0, most=1),
    "pitch_stiffness": Unknown("N m/rad", 0.02),
    "kpp": Unknown("N m/V", 0.001),
    "kpy": Unknown("N m/V", 0.001),
    "kyp": Unknown("N m/V", 0.001),
    "kyy": Unknown("N m/V", 0.001),
    "rotor_lag": Unknown("s", 0.2, start=0.1, least=STEP, most=0.5),
    "thrust_curve": Unknown("", 1, start=0.5, least=0, most=1),
    "pitch_reaction": Unknown("N m/V", 0.005),
    "yaw_reaction": Unknown("N m/V", 0.005),
    "yaw_friction": Unknown("N m", 0.01, start=0.002, least=0, most=0.05),
    "pitch_bias": Unknown("N m", 0.01),
    "yaw_bias": Unknown("N m", 0.01),
}
BLOCKS = 8
STUDENT = 2.365
"""Standard errors to either side of a 95 % interval, with BLOCKS - 1 degrees of freedom."""
RATE_ERROR = 0.01
"""Typical of a starting rate, in rad/s."""
THINNING = 5
"""Neighbouring errors are nearly equal, so only one in this many is used."""


class Estimate(NamedTuple):
    value: float
    margin: float
    """Half the width of the 95 % interval."""
    unit: str
    determined: bool
    """Whether the margin is within half of the value or, near zero, a tenth of the plausible spread."""


def fit(windows: Windows, rig: Aero, vendor: AeroLinear) -> dict[str, Estimate]:
    """The fit starts from the vendor's model. A weak pull towards it pins what the flight leaves free."""
    _, spread, _, least, most = (np.array(column) for column in zip(*UNKNOWNS.values(), strict=True))
    start = np.array([getattr(vendor, name, unknown.start) for name, unknown in UNKNOWNS.items()])

    def errors(z: Vector, nudge: Vector | float = 0.0) -> Matrix:
        plant = rig.model_copy(update=dict(zip(UNKNOWNS, (start + spread * z).tolist(), strict=True)))
        misses = (windows.predict(plant, nudge) - windows.angles)[:, THINNING - 1 :: THINNING]
        bounded: Matrix = np.nan_to_num(misses).clip(-100, 100)  # A wild guess may overflow.
        return bounded.reshape(len(windows), -1, 1) / math.sqrt(misses.size)

    def residuals(z: Vector, pull: float, excused: Matrix) -> Vector:
        left = errors(z)
        left -= excused @ (excused.mT @ left)
        return np.concatenate([left.ravel(), pull * z])

    count, bounds = len(UNKNOWNS), ((least - start) / spread, (most - start) / spread)
    z = np.zeros(count)
    nothing = errors(z)[..., :0]
    z = least_squares(residuals, z, bounds=bounds, args=(1e-3, nothing), ftol=1e-2, max_nfev=30).x

    # A window's starting rates are only estimates. Left to explain their errors, the parameters would be
    # biased, so whatever other starting rates could explain is projected out.
    effects = [errors(z, nudge) - errors(z, -nudge) for nudge in RATE_ERROR * np.eye(4)[2:]]
    excused = np.linalg.qr(np.concatenate(effects, axis=-1)).Q
    # Being off by one spread costs as much as one independent window's error on one axis.
    independent = min(len(windows), np.ptp(windows.starts) / WINDOW + 1)
    pull = max(1e-6, float(np.linalg.norm(residuals(z, 0, excused))) / math.sqrt(2 * independent))
    best = least_squares(residuals, z, bounds=bounds, args=(pull, excused), ftol=1e-4, max_nfev=30)

    values = start + spread * best.x
    margins = STUDENT * spread * _standard_errors(best.jac[:-count], best.fun[:-count], pull)
    determined = margins <= np.maximum(np.abs(values) / 2, spread / 10)
    return {
        name: Estimate(float(values[i]), float(margins[i]), unknown.unit, bool(determined[i]))
        for i, (name, unknown) in enumerate(UNKNOWNS.items())
    }


def _standard_errors(J: Matrix, errors: Vector, pull: float) -> Vector:
    """A jackknife over stretches of the flight, since neighbouring errors are far from independent.

    Leaving one out moves the fit by one Gauss-Newton step. What only the pull holds counts as unknown.
    """
    prior = pull**2 * np.eye(J.shape[1])
    H = J.T @ J + prior
    blocks = zip(np.array_split(J, BLOCKS), np.array_split(errors, BLOCKS), strict=True)
    moves = np.array([np.linalg.solve(H - Jb.T @ Jb, Jb.T @ eb) for Jb, eb in blocks])
    variance: Vector = (BLOCKS - 1) * moves.var(axis=0) + (np.linalg.solve(H, prior) ** 2).sum(axis=1)
    return np.sqrt(variance)
