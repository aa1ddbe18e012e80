"""Composite-learning incremental neural control (CLINC)."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from quietloop.native import Fixed, Matrix, Vector, add_product, blend, blocks, clip, copy
from quietloop.parts import Setup, Signal, State
from quietloop.parts.affine import Affine
from quietloop.parts.controllers import Controller
from quietloop.parts.rbf import Network
from quietloop.parts.settings import BadKey
from quietloop.parts.units import NonNegative, Number, PerOutput, Positive

Count = Annotated[int, Field(ge=1, le=1000)]


class Clinc(Controller):
    """Backstepping for x1' = x2, x2' = F(x) + dF(x) + G(x) u, with a growing network that learns dF.

    v is the last command sent, u = sat(v), and phi the network's activations:

        e1 = x1 - r,   e2 = x2 - r' + K1 e1
        command = G^-1 (-F - Theta^T phi - e1 - K2 e2 + Cz zeta - K1 (x2 - r') + r'')          (43)
        zeta'   = -Kz zeta + (u - v)                                                           (42)
        xf' = af,   af' = wc^2 (x2 - xf) - 2 zc wc af,   dFr = af - F - G u                    (33, 34)
        M' = -lc M + phi phi^T,   N' = -lc N + phi dFr^T                                       (38, 39)
        Theta' = (phi e2^T - kE (M Theta - N) - sigma Theta) / Gamma                           (40)

    c* is the mean of the nb centres nearest to x. If |x - c*| > tau, the network gains a node at
    c* + kappa (x - c*) (14, 15). Steps are by Euler's method; the filter's are backward, so as to be stable.

    Source: the paper in `triggers/adet.py`. It leaves open the centres (here evenly on the diagonal from -1
    to 1), nb, kappa, wc, zc and lc.
    """

    k1: PerOutput = 5
    k2: PerOutput = 15

    learning: bool = True
    nodes: Count = 20
    width: Positive = 0.5  # rho
    learning_inertia: Positive = 1  # Gamma
    leak: NonNegative = 1  # sigma

    growth: bool = True
    max_nodes: Count = 30
    growth_distance: Positive = 0.5  # tau
    growth_step: Positive = 0.8  # kappa
    neighbours: Count = 3  # nb

    composite: bool = True
    composite_gain: NonNegative = 10  # kE
    forgetting: NonNegative = 1  # lc, 1/s
    filter_bandwidth: Positive = 50  # wc, rad/s
    filter_damping: Positive = 0.7  # zc

    compensator: bool = True
    compensator_decay: NonNegative = 10  # Kz, 1/s
    compensator_gain: Number = 1  # Cz

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        if self.growth and not self.neighbours <= self.nodes <= self.max_nodes:
            raise BadKey("nodes", f"must be from neighbours ({self.neighbours}) to max_nodes ({self.max_nodes})")
        return self

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        return Signal("nodes"), Signal("weight_norm")

    def init(self, setup: Setup) -> State:
        n, room = setup.sizes["output"], self.max_nodes if self.growth else self.nodes
        centres = np.outer(np.linspace(-1, 1, self.nodes), np.ones(2 * n))
        e2, zeta, xf, af, dFr = np.zeros((5, n))
        return State(
            axes=Fixed(n),
            model=Affine(setup, "clinc"),
            limit=np.full(n, setup.model.limit),
            network=Network(centres, self.width, n, room),
            e2=e2, zeta=zeta, xf=xf, af=af, dFr=dFr,
            M=blocks(room, room),
            N=blocks(n, room),
            misfit=blocks(n, room),
            distances=blocks(1, room)[0],
            middle=np.zeros(2 * n),
            started=False,
        )  # fmt: skip

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        n = state.axes
        state.model.evaluate(t, x)
        if self.learning:
            state.network.activate(x)
        for j in range(n):
            e1, rate_error = x[j] - r[0, j], x[n + j] - r[1, j]
            state.e2[j] = rate_error + self.k1[j] * e1
            feedback = e1 + self.k2[j] * state.e2[j] + self.k1[j] * rate_error
            drift = state.model.F[j] + state.network.output(j)
            v[j] = r[2, j] - drift - feedback + self.compensator_gain * state.zeta[j]
        state.model.solve(v)

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        if self.compensator:
            for j in range(state.axes):
                excess = clip(sent[j], state.limit[j]) - sent[j]
                state.zeta[j] += dt * (excess - self.compensator_decay * state.zeta[j])
        if not self.learning:
            return
        if self.composite:
            self.reconstruct(state, dt, x, sent)
            self.remember(state, dt)
        network, rate = state.network, dt / self.learning_inertia
        for j in range(state.axes):
            blend(network.weights[j], 1 - rate * self.leak, rate * state.e2[j], network.phi, network.span())
            blend(network.weights[j], 1.0, -rate * self.composite_gain, state.misfit[j], network.span())
        if self.growth and network.nodes < network.room:
            self.grow(state, x)

    def reconstruct(self, state: State, dt: float, x: Vector, sent: Vector) -> None:
        """(33, 34): dFr, the acceleration that the model does not explain."""
        n, wc, zc = state.axes, self.filter_bandwidth, self.filter_damping
        for j in range(n):
            if not state.started:
                state.xf[j] = x[n + j]
            state.dFr[j] = state.af[j] - state.model.F[j]
            for k in range(n):
                state.dFr[j] -= state.model.G[j, k] * clip(sent[k], state.limit[k])
            pull = wc**2 * (x[n + j] - state.xf[j])
            state.af[j] = (state.af[j] + dt * pull) / (1 + 2 * zc * wc * dt + (wc * dt) ** 2)
            state.xf[j] += dt * state.af[j]
        state.started = True

    def remember(self, state: State, dt: float) -> None:
        """misfit = M Theta - N, and then (38, 39)."""
        M, N, misfit, network = state.M, state.N, state.misfit, state.network
        phi, span, keep = network.phi, network.span(), 1 - dt * self.forgetting
        for j in range(state.axes):
            blend(misfit[j], 0.0, -1.0, N[j], span)
            blend(N[j], keep, dt * state.dFr[j], phi, span)
        add_product(misfit, network.weights, M[: network.nodes], span)
        for i in range(network.nodes):
            blend(M[i], keep, dt * phi[i], phi, span)

    def grow(self, state: State, x: Vector) -> None:
        """(14, 15)"""
        network, middle, close = state.network, state.middle, 0
        reach = (self.growth_distance / self.width) ** 2
        for i in range(network.nodes):
            close += network.distances[i] < reach
        if close >= self.neighbours:  # Then so is their mean.
            return
        for k in range(network.inputs):
            middle[k] = 0.0
        copy(state.distances, network.distances)
        for _ in range(self.neighbours):
            nearest, least = 0, np.inf
            for i in range(network.nodes):
                if state.distances[i] < least:
                    nearest, least = i, state.distances[i]
            if least == np.inf:
                return
            state.distances[nearest] = np.inf
            for k in range(network.inputs):
                middle[k] += network.centres[k, nearest] / self.neighbours
        squares = 0.0
        for k in range(network.inputs):
            squares += (x[k] - middle[k]) ** 2
        if squares > self.growth_distance**2:
            for k in range(network.inputs):
                network.centres[k, network.nodes] = middle[k] + self.growth_step * (x[k] - middle[k])
            network.nodes += 1

    def report(self, state: State, values: Vector) -> None:
        values[0] = state.network.nodes
        values[1] = state.network.weight_norm()
