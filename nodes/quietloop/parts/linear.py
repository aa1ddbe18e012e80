"""The nominal model, linearised about a steady state, for the controllers that are designed from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quietloop.native import Matrix, Vector
from quietloop.parts import Setup
from quietloop.parts.settings import BadKey

STEP = 1e-5
"""Of the central differences."""


class Linear(NamedTuple):
    """x' = A (x - x0) + B (u - u0), whose outputs are C x: the first states."""

    A: Matrix
    B: Matrix
    C: Matrix
    x0: Vector
    u0: Vector

    def following(self) -> tuple[Matrix, Matrix]:
        """X and U such that x = x0 + X d and u = u0 + U d follow a reference, given d = (r - C x0, r', r'').

        Term by term, A X_k + B U_k = X_(k-1), with C X_0 = I and C X_k = 0 after that.
        """
        states, outputs = len(self.A), len(self.C)
        inverse = np.linalg.pinv(_steady(self.A, self.B, self.C))
        terms = [inverse[:, states:]]
        for _ in range(2):
            terms.append(inverse[:, :states] @ terms[-1][:states])
        both = np.hstack(terms).reshape(-1, 3 * outputs)
        return both[:states], both[states:]

    def feedforward(self, K: Matrix) -> tuple[Vector, Matrix]:
        """The offset and N such that u = offset + N (r, r', r'') - K x follows a reference."""
        X, U = self.following()
        N = U + K @ X
        return self.u0 + K @ self.x0 - N[:, : len(self.C)] @ self.C @ self.x0, N


def need_whole_state(setup: Setup) -> int:
    """Refuse a plant whose samples are not its model's states. Return how many states that has."""
    signals = setup.model.signals()
    if not setup.estimated and signals.measurements != signals.states:
        way_out = 'use controller.kind = "observer", with this controller as its feedback'
        raise BadKey("kind", f"it needs the whole state, and the plant's measurements are not that; {way_out}")
    if signals.outputs != signals.states[: len(signals.outputs)] or setup.model.feeds_through():
        raise BadKey("kind", "it needs a plant whose outputs are its first states, with no D")
    return len(signals.states)


def jacobian(function: Callable[[Vector], Vector], point: Vector) -> Matrix:
    steps = STEP * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]).T / (2 * STEP)


def zero_order_hold(A: Matrix, B: Matrix, period: float) -> tuple[Matrix, Matrix]:
    """F and G such that x' = A x + B u, with u held, takes x to F x + G u in one period."""
    from scipy.linalg import expm  # Every node loads this file, and only the controller's needs SciPy.

    n, m = B.shape
    held = expm(period * np.block([[A, B], [np.zeros((m, n + m))]]))
    return held[:n, :n], held[:n, n:]


def linearise(setup: Setup, outputs: Vector) -> Linear:
    """Find by Newton's method the state and input that hold `outputs` steady, and linearise there."""
    sizes = setup.model.signals().sizes()
    model, n = setup.where(sizes=sizes).start(setup.model), sizes["state"]
    C = np.eye(len(outputs), n)

    def slope(point: Vector) -> Vector:
        dx = np.zeros(n)
        model.derivative(0.0, point[:n], point[n:], dx)
        return dx

    point = np.concatenate([C.T @ outputs, np.zeros(sizes["input"])])
    for _ in range(20):
        A, B = np.hsplit(jacobian(slope, point), [n])
        miss = np.concatenate([slope(point), C @ point[:n] - outputs])
        correction = np.linalg.pinv(_steady(A, B, C)) @ miss
        if np.abs(correction).max() < 1e-10:
            break
        point = point - correction
    return Linear(A, B, C, point[:n], point[n:])


def _steady(A: Matrix, B: Matrix, C: Matrix) -> Matrix:
    return np.block([[A, B], [C, np.zeros((len(C), B.shape[1]))]])
