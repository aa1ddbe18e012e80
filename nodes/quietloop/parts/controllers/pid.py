"""Proportional, integral and derivative control."""

from typing import Annotated

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Matrix, Vector
from quietloop.parts import Setup, State
from quietloop.parts.controllers import Controller
from quietloop.parts.feedback import Demand, PidLoops
from quietloop.parts.linear import Linear, linearise, need_whole_state
from quietloop.parts.units import Per, PerOutput, non_negative, positive

Gain = Annotated[PerOutput | None, Per("output")]


class Pid(Controller):
    """One loop for each output y:  a = kp e + ki I + kd e',   e = r - y,   I' = e

    Given any of kp, ki and kd, loop j drives input j: u = a, and a gain that is left out is 0.

    Otherwise the loops are designed from the nominal model, linearised where its outputs are `about`. If it has
    y'' = -k y - d y' + G u, then u = u_r + G^-1 a, where u_r makes it follow the reference, and the gains give
    each axis the poles of (s^2 + 2 z w s + w^2) (s + p), with w = `bandwidth` in rad/s, z = `damping` and
    p = `integral_share` w. A gain that would cancel the plant's own stiffness or damping stays at 0.

    y' comes from the measured states, not from differences. I rests while it would deepen a saturation.
    """

    kp: Gain = None
    ki: Gain = None
    kd: Gain = None

    bandwidth: Annotated[PerOutput, positive] = 1.5
    damping: Annotated[PerOutput, positive] = 0.5
    integral_share: Annotated[PerOutput, non_negative] = 0.5
    about: PerOutput = 0

    def check_fit(self, setup: Setup) -> None:
        if np.any(self.kd) or (self.kp is None and self.ki is None and self.kd is None):
            need_whole_state(setup)

    def init(self, setup: Setup) -> State:
        model = linearise(setup, self.about)
        n = len(model.C)
        if model.B.shape[1] != n:
            raise InputError('pid needs a plant with one input for each output; try controller.kind = "lqr"')
        if self.kp is None and self.ki is None and self.kd is None:
            loops, mix = self._design(model)
            N = model.following()[1]
            offset = model.u0 - N[:, :n] @ self.about
        else:
            loops = PidLoops(*(np.zeros(n) if gain is None else gain for gain in (self.kp, self.ki, self.kd)))
            mix, N, offset = np.eye(n), np.zeros((n, 3 * n)), np.zeros(n)
            if (loops.kd @ np.abs(model.C @ model.B)).any():
                raise InputError("pid: the plant has no state for its output's rate; leave out controller.kd")
        demand = Demand(offset, N, setup.model.limit)
        return State(loops=loops, mix=mix, demand=demand, CA=model.C @ model.A, x0=model.x0)

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        for i in range(len(v)):
            v[i] = 0.0
        for j in range(len(v)):
            rate = 0.0
            for k in range(min(len(x), len(state.x0))):
                rate += state.CA[j, k] * (x[k] - state.x0[k])
            a = state.loops.output(j, r[0, j] - x[j], r[1, j] - rate)
            for i in range(len(v)):
                v[i] += state.mix[i, j] * a
        state.demand.complete(r, v)

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        for j in range(len(sent)):
            if not state.demand.winds_up(state.mix, j, state.loops.ki[j] * state.loops.error[j]):
                state.loops.integrate(j, dt)

    def _design(self, model: Linear) -> tuple[PidLoops, Matrix]:
        A, B, C = model.A, model.B, model.C
        G = C @ A @ B
        if len(A) != 2 * len(C) or (C @ B).any() or np.linalg.matrix_rank(G) < len(C):
            raise InputError(
                "pid can be designed only for a plant whose states are positions and rates, and whose inputs "
                'accelerate every axis; set controller.kp, ki and kd, or try controller.kind = "lqr"'
            )
        own = -C @ A @ A @ np.linalg.inv(np.vstack([C, C @ A]))
        k, d = np.diagonal(own), np.diagonal(own, len(C))
        w, z, p = self.bandwidth, self.damping, self.integral_share * self.bandwidth
        kp, ki, kd = w**2 + 2 * z * w * p - k, w**2 * p, 2 * z * w + p - d
        return PidLoops(np.maximum(kp, 0), ki, np.maximum(kd, 0)), np.linalg.inv(G).astype(float)
