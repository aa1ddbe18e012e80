"""Predicts short stretches of a flight from the voltages alone."""

import numpy as np

from quietloop.analysis.identify.flight import Flight
from quietloop.native import Compiled, Matrix, Vector, copy
from quietloop.parts import Setup
from quietloop.parts.integrator import Integrator
from quietloop.parts.plants.aero import Aero
from quietloop.parts.plants.aero_linear import AeroLinear
from quietloop.parts.references.constant import Constant

WINDOW = 2.0
STEP = 0.01
STEPS = round(WINDOW / STEP)
RUN_UP = 1.0
"""Seconds of voltages before a window, from which its rotor speeds follow."""
SMOOTHING = 0.1
"""A window starts from a cubic through the angles within this many seconds, either way."""


class Replay(Compiled):
    def __init__(self, plant: AeroLinear) -> None:
        setup = Setup(STEP, plant, Constant(), plant.signals().sizes(), seed=0)
        self.integrator = Integrator(plant.model_copy(update={"max_step": STEP}), setup)
        self.x, self.u = np.zeros(setup.sizes["state"]), np.zeros(2)

    def play(self, starts: Matrix, volts: Matrix, angles: Matrix) -> None:
        """For each row of `starts`, apply the next STEPS rows of `volts` and write the angles after each."""
        for window in range(len(starts)):
            copy(self.x, starts[window])
            for row in range(window * STEPS, (window + 1) * STEPS):
                copy(self.u, volts[row])
                self.integrator.advance(0.0, STEP, self.x, self.u)
                angles[row, 0], angles[row, 1] = self.x[0], self.x[1]


class Windows:
    """The windows that begin at `starts`, less those with a break. Arrays are by window, step and axis."""

    def __init__(self, flight: Flight, starts: Vector) -> None:
        times, breaks = flight.times, flight.breaks
        before, after = np.searchsorted(times, [starts - RUN_UP, starts + WINDOW]).clip(1, len(times) - 1)
        self.starts = starts[breaks[before - 1] == breaks[after]]
        edges = self.starts[:, None] + STEP * np.arange(-round(RUN_UP / STEP), STEPS + 1)
        self.times = edges[:, -STEPS:]
        self.angles = np.stack([np.interp(self.times, times, angle) for angle in flight.angles.T], axis=-1)
        self.run_up, self.volts = map(np.ascontiguousarray, np.split(_mean_volts(flight, edges), [-STEPS], axis=1))
        self.motion = np.array([_motion(flight, start) for start in self.starts]).reshape(-1, 4)

    def __len__(self) -> int:
        return len(self.starts)

    def predict(self, plant: AeroLinear, nudge: Vector | float = 0.0) -> Matrix:
        """`nudge` is added to each window's starting angles and rates."""
        starts = self.motion + nudge
        if isinstance(plant, Aero):
            kept, rotors = np.exp(-STEP / plant.rotor_lag), np.zeros((len(self), 2))
            for volts in self.run_up.swapaxes(0, 1):
                rotors = kept * rotors + (1 - kept) * volts
            starts = np.hstack([starts, rotors])
        angles = np.empty(self.angles.shape)
        Replay(plant).play(starts, self.volts.reshape(-1, 2), angles.reshape(-1, 2))
        return angles

    def rmse(self, predicted: Matrix) -> list[float]:
        return [float(error) for error in np.sqrt(((predicted - self.angles) ** 2).mean(axis=(0, 1)))]


def _mean_volts(flight: Flight, edges: Matrix) -> Matrix:
    """The mean of each voltage between neighbouring `edges`. Before the flight, the motors were off."""
    knots = np.append(flight.volt_times, max(flight.times[-1], flight.volt_times[-1]) + WINDOW)
    areas = np.pad(np.cumsum(flight.volts * np.diff(knots)[:, None], axis=0), ((1, 0), (0, 0)))
    return np.stack([np.diff(np.interp(edges, knots, area)) / STEP for area in areas.T], axis=-1)


def _motion(flight: Flight, start: float) -> Vector:
    """The two angles and their rates."""
    near = slice(*np.searchsorted(flight.times, [start - 1.1 * SMOOTHING, start + 1.1 * SMOOTHING]))
    powers = np.vander(flight.times[near] - start, 4, increasing=True)[:, : near.stop - near.start]
    return np.linalg.lstsq(powers, flight.angles[near])[0][:2].ravel().astype(float)
