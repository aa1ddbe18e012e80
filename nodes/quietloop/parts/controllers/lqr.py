"""The linear-quadratic regulator."""

from typing import Annotated

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Matrix, Vector
from quietloop.parts import Setup, State
from quietloop.parts.controllers import Controller
from quietloop.parts.feedback import Demand
from quietloop.parts.linear import Linear, linearise, need_whole_state, zero_order_hold
from quietloop.parts.units import PerInput, PerMeasurement, PerOutput, non_negative, positive


class Lqr(Controller):
    """u = u_r - K (x - x_r) - Ki z,   z' = outputs - r

    x_r and u_r make the nominal model, linearised where its outputs are `about`, follow the reference. K and Ki
    minimise the integral of x^T diag(q) x + z^T diag(integral) z + u^T diag(r) u. The design is in continuous
    time or, if `sampled`, for a command held over each period. z rests while it would deepen a saturation.
    """

    q: Annotated[PerMeasurement, non_negative] = 1
    r: Annotated[PerInput, positive] = 1
    integral: Annotated[PerOutput, non_negative] = 0
    about: PerOutput = 0
    sampled: bool = False

    def check_fit(self, setup: Setup) -> None:
        need_whole_state(setup)

    def init(self, setup: Setup) -> State:
        model = linearise(setup, self.about)
        K, Ki = self._gains(model, setup.model.written_states(), setup.period)
        return State(K=K, Ki=Ki, demand=Demand(*model.feedforward(K), setup.model.limit), z=np.zeros(len(Ki.T)))

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        for i in range(len(v)):
            v[i] = 0.0
            for j in range(len(x)):
                v[i] -= state.K[i, j] * x[j]
            for j in range(len(state.z)):
                v[i] -= state.Ki[i, j] * state.z[j]
        state.demand.complete(r, v)

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        for j in range(len(state.z)):
            error = x[j] - r[0, j]
            if not state.demand.winds_up(state.Ki, j, -error):
                state.z[j] += dt * error

    def _gains(self, model: Linear, S: Matrix, period: float) -> tuple[Matrix, Matrix]:
        from scipy import linalg  # Every node loads this file, and only the controller's needs SciPy.

        integrated = self.integral > 0
        n, extra = len(model.A), int(integrated.sum())
        A = np.pad(np.vstack([model.A, model.C[integrated]]), ((0, 0), (0, extra)))
        B = np.pad(model.B, ((0, extra), (0, 0)))
        Q, R = linalg.block_diag(S.T * self.q @ S, np.diag(self.integral[integrated])), np.diag(self.r)
        try:
            if self.sampled:
                A, B = zero_order_hold(A, B, period)
                P = linalg.solve_discrete_are(A, B, Q, R)
                gain = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
            else:
                gain = np.linalg.solve(R, B.T @ linalg.solve_continuous_are(A, B, Q, R))
        except (np.linalg.LinAlgError, ValueError):
            raise InputError(
                "lqr: no gain stabilises this model; the inputs must reach every mode that does not decay "
                "by itself, and controller.q must weigh it"
            ) from None
        Ki = np.zeros((len(R), len(model.C)))
        Ki[:, integrated] = gain[:, n:]
        return gain[:, :n], Ki
