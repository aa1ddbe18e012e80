"""Barrier-Lyapunov control with a network and a disturbance observer."""

import math
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np

from quietloop.native import Matrix, Vector, clip
from quietloop.parts import Setup, Signal, State
from quietloop.parts.affine import Affine
from quietloop.parts.controllers import Controller
from quietloop.parts.rbf import Network
from quietloop.parts.units import NonNegative, Per, PerOutput, Positive, numbers, positive


class Barrier(Controller):
    """For each axis of x'' = F(x) - w - D(t), where w = -G u; on the gyro, w is the input u:

        e = x - yd,   s = e' + r e,   Delta = F - yd'' + r e',   so that s' = Delta - w - D
        w    = e / (b^2 - e^2) + N + k s - Dhat                                            (22)
        Dhat = P - L s,   P' = -L (w + Dhat - Dm),   Dhat(0) = 0                           (21)
        N    = W . f(x, x'),   W' = chi (s f - eta W)                                      (26)

    A `feedforward` of "model" puts Delta in place of N, and "none" puts 0. The `observer` has Dm = N if it is
    "model-free", and Dm = Delta if it has the "model"; with "none", Dhat = 0.

    The law is undefined for |e| >= b. It then gives no command and counts a violation, and the run's status
    is "diverged".

    Source: the paper in `plants/gyro.py`, with the repairs listed in docs/methods/gyro.md.
    """

    slope: PerOutput = 3  # r, 1/s
    gain: PerOutput = 100  # k, 1/s
    barrier: Annotated[Any, numbers(infinite=True), positive, Per("output")] = 1  # b

    feedforward: Literal["network", "model", "none"] = "network"
    learning_rate: NonNegative = 100  # chi
    leak: NonNegative = 1e-3  # eta
    position_spacing: Positive = 0.5  # of the 5 by 5 centres of each axis, and their width
    rate_spacing: Positive = 1

    observer: Literal["model-free", "model", "none"] = "model-free"
    observer_gain: NonNegative = 100  # L, 1/s

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        """The count of violations, and Dhat, N and Delta of each axis."""
        outputs = setup.model.signals().outputs
        estimates = (
            Signal(f"{what}_{name}", f"{unit or 1}/s^2")
            for name, unit in outputs
            for what in ("disturbance", "feedforward", "drift")
        )
        return Signal("violations"), *estimates

    def init(self, setup: Setup) -> State:
        model, n = Affine(setup, "barrier"), setup.sizes["output"]
        spacing = np.array([self.position_spacing, self.rate_spacing])
        centres = spacing * list(product(range(-2, 3), repeat=2))
        s, Delta, N, P, Dhat = np.zeros((5, n))
        return State(
            model=model,
            limit=np.full(n, setup.model.limit),
            networks=[Network(centres, spacing, 1) for _ in range(n)],
            point=np.zeros(2),
            learns=self.feedforward == "network", feeds_model=self.feedforward == "model",
            observes_model=self.observer == "model",
            L=0.0 if self.observer == "none" else self.observer_gain,
            s=s, Delta=Delta, N=N, P=P, Dhat=Dhat,
            started=False, outside=False, violations=0,
        )  # fmt: skip

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        n = len(v)
        state.model.evaluate(t, x)
        state.outside = False
        for j in range(n):
            e, rate_error, b = x[j] - r[0, j], x[n + j] - r[1, j], self.barrier[j]
            s = state.s[j] = rate_error + self.slope[j] * e
            state.Delta[j] = state.model.F[j] - r[2, j] + self.slope[j] * rate_error
            if state.learns:
                state.point[0], state.point[1] = x[j], x[n + j]
                state.networks[j].activate(state.point)
                state.N[j] = state.networks[j].output(0)
            elif state.feeds_model:
                state.N[j] = state.Delta[j]
            if not state.started:
                state.P[j] = state.L * s
            state.Dhat[j] = state.P[j] - state.L * s
            state.outside |= abs(e) >= b
            v[j] = -(e / (b**2 - e**2) + state.N[j] + self.gain[j] * s - state.Dhat[j])
        state.model.solve(v)
        if state.outside:
            v[0] = math.nan

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        state.started = True
        state.violations += state.outside
        for j in range(len(sent)):
            w = 0.0
            for k in range(len(sent)):
                w -= state.model.G[j, k] * clip(sent[k], state.limit[k])
            Dm = state.Delta[j] if state.observes_model else state.N[j]
            state.P[j] -= dt * state.L * (w + state.Dhat[j] - Dm)
            W, f = state.networks[j].weights, state.networks[j].phi
            for i in range(len(f)):
                W[0, i] += dt * self.learning_rate * (state.s[j] * f[i] - self.leak * W[0, i])

    def report(self, state: State, values: Vector) -> None:
        values[0] = state.violations
        for j in range(len(state.s)):
            values[1 + 3 * j], values[2 + 3 * j], values[3 + 3 * j] = state.Dhat[j], state.N[j], state.Delta[j]
