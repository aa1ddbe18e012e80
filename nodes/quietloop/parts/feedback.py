"""The pieces that linear controllers share."""

import numpy as np

from quietloop.native import Compiled, Matrix, Vector, clip


class PidLoops(Compiled):
    """Independent loops, each giving kp e + ki I + kd e', where I' = e."""

    def __init__(self, kp: Vector, ki: Vector, kd: Vector) -> None:
        self.kp, self.ki, self.kd = (np.array(gain, float) for gain in (kp, ki, kd))
        self.error, self.integral = np.zeros((2, len(self.kp)))
        self.terms = np.zeros((len(self.kp), 3))

    def output(self, loop: int, error: float, error_rate: float) -> float:
        """The sum of a loop's three terms, which stay in `terms[loop]`."""
        self.error[loop] = error
        self.terms[loop, 0] = self.kp[loop] * error
        self.terms[loop, 1] = self.ki[loop] * self.integral[loop]
        self.terms[loop, 2] = self.kd[loop] * error_rate
        return float(self.terms[loop, 0] + self.terms[loop, 1] + self.terms[loop, 2])

    def integrate(self, loop: int, dt: float) -> None:
        """Add the error that `output` last saw."""
        self.integral[loop] += dt * self.error[loop]


class Demand(Compiled):
    """u = offset + N (r, r', r'') + feedback, held within the plant's limit."""

    def __init__(self, offset: Vector, N: Matrix, limit: Vector) -> None:
        self.offset, self.N = offset, N
        self.limit = np.full(len(offset), limit)
        self.excess = np.zeros(len(offset))

    def complete(self, r: Matrix, v: Vector) -> None:
        """Turn the feedback in `v` into the command."""
        outputs = r.shape[1]
        for i in range(len(v)):
            wanted = v[i] + self.offset[i]
            for order in range(3):
                for j in range(outputs):
                    wanted += self.N[i, order * outputs + j] * r[order, j]
            v[i] = clip(wanted, self.limit[i])
            self.excess[i] = wanted - v[i]

    def winds_up(self, gain: Matrix, j: int, change: float) -> bool:
        """Whether a `change` that acts through column j of `gain` would push further past the limit."""
        push = 0.0
        for i in range(len(self.excess)):
            push += self.excess[i] * gain[i, j] * change
        return push > 0
