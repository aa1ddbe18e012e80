"""Any controller, fed with an estimate of the states that are not measured."""

from typing import Annotated, Any

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Matrix, Vector, clip, copy
from quietloop.parts import Setup, Signal, State
from quietloop.parts.controllers import Controller
from quietloop.parts.integrator import Integrator
from quietloop.parts.linear import jacobian, linearise, zero_order_hold
from quietloop.parts.settings import BadKey
from quietloop.parts.units import NonNegative, PerInput, PerMeasurement, PerOutput, Positive, non_negative, positive


class Observer(Controller):
    """A Kalman filter on the nominal model x' = f(x, u), y = h(x). `feedback` gets its estimate x as the sample.

    Each tick, with u the last command sent, within the plant's limit:

        x <- f integrated over the period,   P <- F P F^T + G diag(input_noise^2) G^T + period state_noise^2 I

    For each measurement y that has changed, with H its row of dh/dx:

        L = P H^T / (H P H^T + measurement_noise^2),   x <- x + L (y - h(x)),   P <- P - L H P

    F, G and H are those of the model linearised where its outputs are `about`. A measurement that has not changed
    is a held one, and is no news. The estimate starts there too, with the standard deviation `uncertainty`.
    """

    feedback: Controller = "lqr"  # type: ignore[assignment]
    measurement_noise: Annotated[PerMeasurement, positive] = 0.001
    input_noise: Annotated[PerInput, non_negative] = 0.1
    state_noise: NonNegative = 0.001
    uncertainty: Positive = 1
    about: PerOutput = 0

    def check_fit(self, setup: Setup) -> None:
        inner = _estimating(setup)
        try:
            self.feedback.check_fit(inner)
            self.feedback.sized(inner.sizes)
        except BadKey as fault:
            raise BadKey(f"feedback.{fault.key}", str(fault)) from None
        if self.feedback.commands(inner) != self.commands(setup):
            raise BadKey("feedback.kind", "an observer needs a controller whose commands are the plant's inputs")

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        estimates = (Signal(f"{name}_estimate", unit) for name, unit in setup.model.signals().states)
        return *estimates, *self.feedback.reported(_estimating(setup))

    def init(self, setup: Setup) -> State:
        inner, linear = _estimating(setup), linearise(setup, self.about)
        model, (n, m) = Integrator(setup.model, setup), linear.B.shape
        outputs, expected = np.zeros(setup.sizes["output"]), np.zeros(len(setup.model.signals().measurements))

        def measure(x: Vector) -> Vector:
            model.plant.observe(0.0, x, outputs, expected)
            return expected.copy()

        H = jacobian(measure, linear.x0)
        _check_detectable(linear.A, H)
        F, G = zero_order_hold(linear.A, linear.B, setup.period)
        return State(
            feedback=inner.start(self.feedback), model=model, limit=np.full(m, setup.model.limit),
            F=F, H=H, Q=G * self.input_noise**2 @ G.T + setup.period * self.state_noise**2 * np.eye(n),
            prior=linear.x0.copy(), prior_P=self.uncertainty**2 * np.eye(n), last=np.full(len(H), np.nan),
            x=np.zeros(n), P=np.zeros((n, n)), FP=np.zeros((n, n)), PH=np.zeros(n), u=np.zeros(m), t=0.0,
            outputs=outputs, expected=expected,
        )  # fmt: skip

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        state.t = t
        copy(state.x, state.prior)
        for i in range(len(state.x)):
            copy(state.P[i], state.prior_P[i])
        for k in range(len(x)):
            if x[k] != state.last[k]:
                state.model.plant.observe(t, state.x, state.outputs, state.expected)
                _correct(state, state.H[k], x[k] - state.expected[k], self.measurement_noise[k] ** 2)
        state.feedback.output(t, state.x, r, v)

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        state.feedback.update(dt, state.x, r, sent)
        copy(state.last, x)
        for i in range(len(sent)):
            state.u[i] = clip(sent[i], state.limit[i])
        copy(state.prior, state.x)
        state.model.advance(state.t, dt, state.prior, state.u)
        n = len(state.x)
        for i in range(n):
            for j in range(n):
                state.FP[j, i] = _dot(state.F[j], state.P[i])  # P is symmetric.
        for i in range(n):
            for j in range(i + 1):
                state.prior_P[i, j] = state.prior_P[j, i] = _dot(state.FP[i], state.F[j]) + state.Q[i, j]

    def report(self, state: State, values: Vector) -> None:
        copy(values, state.x)
        state.feedback.report(values[len(state.x) :])


def _correct(state: Any, H: Vector, innovation: float, variance: float) -> None:
    P, PH = state.P, state.PH
    for i in range(len(PH)):
        PH[i] = _dot(P[i], H)
    spread = _dot(H, PH) + variance
    for i in range(len(PH)):
        state.x[i] += PH[i] * innovation / spread
        for j in range(len(PH)):
            P[i, j] -= PH[i] * PH[j] / spread


def _dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def _estimating(setup: Setup) -> Setup:
    """The loop as `feedback` sees it: with the model's whole state measured."""
    return setup.where(sizes={**setup.sizes, "measurement": len(setup.model.signals().states)}, estimated=True)


def _check_detectable(A: Matrix, H: Matrix) -> None:
    """Hautus's test, for the modes that grow."""
    for pole in np.linalg.eigvals(A):
        tested = np.vstack([A - pole * np.eye(len(A)), H])
        if pole.real > 1e-6 and np.linalg.matrix_rank(tested, rtol=1e-9) < len(A):
            raise InputError(f"observer: the plant's mode at {pole:.3g} rad/s grows, and no measurement shows it")
