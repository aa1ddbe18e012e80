"""The nominal model, linearised about a steady state, for the controllers that are designed from it."""

from typing import NamedTuple

import numpy as np

from quietloop.native import Matrix, Vector
from quietloop.parts import Setup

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
        steps = STEP * np.eye(len(point))
        jacobian = np.array([slope(point + step) - slope(point - step) for step in steps]).T / (2 * STEP)
        A, B = jacobian[:, :n], jacobian[:, n:]
        miss = np.concatenate([slope(point), C @ point[:n] - outputs])
        correction = np.linalg.pinv(_steady(A, B, C)) @ miss
        if np.abs(correction).max() < 1e-10:
            break
        point = point - correction
    return Linear(A, B, C, point[:n], point[n:])


def _steady(A: Matrix, B: Matrix, C: Matrix) -> Matrix:
    return np.block([[A, B], [C, np.zeros((len(C), B.shape[1]))]])
