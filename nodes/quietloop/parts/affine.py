"""A mechanical model in the form that backstepping needs."""

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Compiled, Fixed, Vector, copy, differs
from quietloop.parts import Setup


def axes_of(setup: Setup, user: str) -> int:
    """The number of axes of a plant whose states are positions and then rates. `user` refuses any other."""
    sizes = setup.model.signals().sizes()
    n = sizes["output"]
    if (sizes["state"], sizes["input"], setup.sizes["measurement"]) != (2 * n, n, 2 * n):
        raise InputError(f"{user} needs a plant with one input, one position and one rate per output")
    return n


class Affine(Compiled):
    """x1' = x2, x2' = F(x) + G(x) u, read off the model's derivative at u = 0 and at each unit input."""

    def __init__(self, setup: Setup, user: str) -> None:
        n = self.axes = Fixed(axes_of(setup, user))
        self.model = setup.where(sizes=setup.model.signals().sizes()).start(setup.model)
        self.F, self.u = np.zeros((2, n))
        self.G, self.reduced = np.zeros((2, n, n))
        self.dx, self.x = np.zeros(2 * n), np.full(2 * n, np.nan)
        self.is_autonomous = vars(type(setup.model)).get("autonomous", False)

    def evaluate(self, t: float, x: Vector) -> None:
        n, u, dx = self.axes, self.u, self.dx
        if self.is_autonomous and not differs(self.x, x):  # As on every tick without a new sample.
            return
        copy(self.x, x[: 2 * n])
        self.model.derivative(t, x, u, dx)
        for i in range(n):
            self.F[i] = dx[n + i]
        for j in range(n):
            u[j] = 1.0
            self.model.derivative(t, x, u, dx)
            u[j] = 0.0
            for i in range(n):
                self.G[i, j] = dx[n + i] - self.F[i]

    def solve(self, b: Vector) -> None:
        """Replace `b` with G^-1 b, by Gauss-Jordan elimination with row pivoting."""
        n, A = self.axes, self.reduced
        for i in range(n):
            for j in range(n):
                A[i, j] = self.G[i, j]
        for k in range(n):
            for i in range(k + 1, n):
                if abs(A[i, k]) > abs(A[k, k]):
                    b[i], b[k] = b[k], b[i]
                    for j in range(n):
                        A[i, j], A[k, j] = A[k, j], A[i, j]
            for i in range(n):
                if i != k:
                    factor = A[i, k] / A[k, k]
                    b[i] -= factor * b[k]
                    for j in range(k, n):
                        A[i, j] -= factor * A[k, j]
        for k in range(n):
            b[k] /= A[k, k]
