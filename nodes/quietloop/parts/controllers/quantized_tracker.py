"""An adaptive neural tracker for quantized states and saturating inputs."""

import math
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.native import Matrix, Vector, clip
from quietloop.parts import Setup, Signal, State
from quietloop.parts.affine import axes_of
from quietloop.parts.controllers import Controller
from quietloop.parts.rbf import Network
from quietloop.parts.units import NonNegative, PerOutput, Positive, positive


class QuantizedTracker(Controller):
    """For each axis with position x and rate x', and the network's activations f over all of them:

        z = x' - r' - psi w,   s = z + lambda (x - r)                                      (35)
        command = -zeta s - lambda z + r'' - W . f - B tanh(s / eps)                       (37)
        W' = gamma (s f - sigma |s| W)                                                     (38)
        B' = GammaB (sum s tanh(s / eps) - sigma |s| B),   B <= Bmax                       (39)
        psi w' = -kappa w + sat(v) - v,   |w| <= 1                                         (36)

    v is the last command sent. The law uses no model, so the symmetric part of the plant's input matrix must
    be positive definite. w is the paper's tanh(phi), in which (36) is linear and is stepped exactly. Bmax is
    ours: quantization keeps s from zero, so B would creep up until the loop chatters.

    Source: "Approximation-Based Quantized State Feedback Tracking of Uncertain Input-Saturated MIMO Nonlinear
    Systems with Application to 2-DOF Helicopter". The defaults are its experimental gains; the centres are ours.
    """

    gain: PerOutput = 30  # zeta
    slope: PerOutput = 3  # lambda, 1/s

    learning_rate: NonNegative = 7  # gamma
    leak: NonNegative = 1e-5  # sigma
    nodes: Annotated[int, Field(ge=1, le=10_000)] = 81  # the most; for two axes, the whole grid
    spacing: Positive = 0.5
    width: Positive = 0.5

    robust_rate: NonNegative = 1  # GammaB
    robust_limit: NonNegative = 2  # Bmax
    boundary: Positive = 1  # eps

    compensator: bool = True
    compensator_gain: Annotated[PerOutput, positive] = 1  # psi
    compensator_decay: Annotated[PerOutput, positive] = 200  # kappa

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        compensators = (Signal(f"compensator_{name}") for name, _ in setup.model.signals().outputs)
        return Signal("weight_norm"), Signal("robust_gain"), *compensators

    def init(self, setup: Setup) -> State:
        n = axes_of(setup, "quantized-tracker")
        centres = self.spacing * np.array(list(islice(grid(2 * n), self.nodes)))
        s, w = np.zeros((2, n))
        return State(network=Network(centres, self.width, n), limit=np.full(n, setup.model.limit), s=s, w=w, B=0.0)

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        n = len(v)
        state.network.activate(x)
        for j in range(n):
            z = x[n + j] - r[1, j] - self.compensator_gain[j] * state.w[j]
            s = state.s[j] = z + self.slope[j] * (x[j] - r[0, j])
            adaptive = state.network.output(j) + state.B * math.tanh(s / self.boundary)
            v[j] = -self.gain[j] * s - self.slope[j] * z + r[2, j] - adaptive

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        W, f = state.network.weights, state.network.phi
        pull = squares = 0.0
        for j in range(len(sent)):
            s = state.s[j]
            for i in range(len(f)):
                W[j, i] += dt * self.learning_rate * (s * f[i] - self.leak * abs(s) * W[j, i])
            pull += s * math.tanh(s / self.boundary)
            squares += s**2
            if self.compensator:
                kappa, excess = self.compensator_decay[j], clip(sent[j], state.limit[j]) - sent[j]
                keep = math.exp(-kappa * dt / self.compensator_gain[j])
                state.w[j] = clip(keep * state.w[j] + (1 - keep) * excess / kappa, 1.0)
        B = state.B + dt * self.robust_rate * (pull - self.leak * math.sqrt(squares) * state.B)
        state.B = min(B, self.robust_limit)

    def report(self, state: State, values: Vector) -> None:
        values[0], values[1] = state.network.weight_norm(), state.B
        for j in range(len(state.w)):
            values[2 + j] = state.w[j]


def grid(dimensions: int) -> Iterator[Vector]:
    """The points of {-1, 0, 1}^dimensions, nearest to the origin first, since many axes have too many to use."""
    for count in range(dimensions + 1):
        for where in combinations(range(dimensions), count):
            for signs in product((-1, 1), repeat=count):
                point = np.zeros(dimensions)
                point[list(where)] = signs
                yield point
