"""All that a predictive loop believes about its plant, as one vector, and how that vector moves."""

from typing import NamedTuple

import numpy as np

from quietloop.native import Compiled, Matrix, Vector, copy
from quietloop.parts import WHOLE, Setup, Signal
from quietloop.parts.integrator import Integrator
from quietloop.parts.plants import Plant

FACTOR_STEP = 1e-3
"""The resolution at which a learned factor travels."""


class Layout(NamedTuple):
    """A belief is (x, g, g', theta): the model's state, a gust and its rate on each row, and a factor per term."""

    model: Plant
    rows: list[int]
    """The states whose derivatives the model may get wrong: the disturbed ones, or those that the inputs drive."""
    terms: list[tuple[int, int]]
    """(i, j) says that the derivative of state `rows[i]` depends on entry j of (x, u)."""

    def signals(self, measurements: tuple[Signal, ...]) -> tuple[Signal, ...]:
        signals = self.model.signals()
        rows = [signals.states[row].name for row in self.rows]
        causes = [signal.name for signal in signals.states + signals.inputs]
        names = [signal.name for signal in signals.states[len(measurements) :]]
        names += [f"{what}.{row}" for what in ("gust", "gust_rate") for row in rows]
        names += [f"factor.{rows[i]}.{causes[j]}" for i, j in self.terms]
        return measurements + tuple(Signal(name, WHOLE) for name in names)

    def steps(self, measured: int, resolution: float) -> Vector:
        """What one unit of each entry means on the uplink. Measured states are left to the link's quantizer."""
        unmeasured = len(self.model.signals().states) - measured + 2 * len(self.rows)
        return np.repeat([1.0, resolution, FACTOR_STEP], [measured, unmeasured, len(self.terms)])


def lay_out(model: Plant, setup: Setup, learns: bool) -> Layout:
    """Find the model's terms by setting each state and input to zero in turn, at an arbitrary point."""
    signals = model.signals()
    sizes, n = signals.sizes(), len(signals.states)
    sized = model.model_copy(update=model.sized(sizes))
    state = sized.init(setup.where(sizes=sizes))

    def slope(point: Vector) -> Vector:
        dx = np.zeros(n)
        sized.derivative(state, 0.0, point[:n], point[n:], dx)
        return dx

    point = np.linspace(0.2, 0.7, n + sizes["input"])
    depends = np.array([slope(point * keep) != slope(point) for keep in 1 - np.eye(len(point))]).T
    rows, measured = list(signals.disturbed), setup.sizes["measurement"]
    if not 0 < len(rows) <= min(measured, n - 1):  # The plant does not narrow it down to what can be told apart.
        rows = np.flatnonzero(depends[:, n:].any(axis=1))[:measured].tolist()
    return Layout(model, rows, [(i, j) for i, j in np.argwhere(depends[rows]).tolist() if learns])


class Dynamics(Compiled):
    """The model f, corrected on each of the layout's rows i:

        x_i' = f_i(x, u) + g_i + sum_j theta_ij phi_ij(x, u),      g_i'' = 0,      theta_ij' = 0

    phi_ij is the part of f_i that entry j of (x, u) causes: f_i, less f_i with that entry at zero. So
    theta = 0.2 says that a damping, a stiffness or a motor's gain is 20 % above the model's, in any units.
    """

    def __init__(self, layout: Layout, setup: Setup) -> None:
        self.integrator, self.period = Integrator(layout.model, setup), setup.period
        self.states = n = len(layout.model.signals().states)
        self.rows = np.array(layout.rows, np.int64)
        self.terms = np.array(layout.terms, np.int64).reshape(-1, 2)
        self.causes = np.unique(self.terms[:, 1])
        # Where g, g' and theta begin.
        self.gust, self.gust_rate, self.factors = n + len(self.rows) * np.arange(3)
        self.size = self.factors + len(self.terms)
        self.f, self.without = np.zeros((2, n))
        self.point, self.phi = np.zeros(n + setup.sizes["input"]), np.zeros(len(self.terms))
        self.correction = np.zeros(len(self.rows))

    def evaluate(self, t: float, belief: Vector, u: Vector) -> None:
        """Set `f`, `phi` and `correction`."""
        n, point, model = self.states, self.point, self.integrator.plant
        x, inputs = point[:n], point[n:]
        copy(x, belief[:n])
        copy(inputs, u)
        model.derivative(t, x, inputs, self.f)
        for i in range(len(self.rows)):
            self.correction[i] = belief[self.gust + i]
        for j in self.causes:
            kept, point[j] = point[j], 0.0
            model.derivative(t, x, inputs, self.without)
            point[j] = kept
            for k in range(len(self.terms)):
                if self.terms[k, 1] == j:
                    i = self.terms[k, 0]
                    self.phi[k] = self.f[self.rows[i]] - self.without[self.rows[i]]
                    self.correction[i] += belief[self.factors + k] * self.phi[k]

    def advance(self, t: float, belief: Vector, u: Vector) -> None:
        """Move `belief` by one period. Half the correction acts before the model's step, and half after."""
        h = self.period
        self.evaluate(t, belief, u)
        for i in range(len(self.rows)):
            belief[self.rows[i]] += h / 2 * self.correction[i]
        self.integrator.advance(t, h, belief[: self.states], u)
        for i in range(len(self.rows)):
            belief[self.rows[i]] += h / 2 * self.correction[i]
            belief[self.gust + i] += h * belief[self.gust_rate + i]

    def error_ahead(self, r: Matrix, lookahead: float, s: Vector) -> None:
        """Write s = e + lookahead e' for each output, at the point that was last evaluated."""
        for j in range(len(s)):
            s[j] = self.point[j] - r[0, j] + lookahead * (self.f[j] - r[1, j])
        for i in range(len(self.rows)):
            if self.rows[i] < len(s):
                s[self.rows[i]] += lookahead * self.correction[i]
