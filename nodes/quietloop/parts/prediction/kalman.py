"""The extended Kalman filter that keeps a belief up to date."""

import numpy as np

from quietloop.native import Compiled, Matrix, Vector, copy
from quietloop.parts.prediction.belief import Dynamics

STEP = 1e-6
"""Of the finite differences."""
FACTOR_DRIFT = 1000.0
"""Seconds in which a factor is taken to wander by its `uncertainty`, so that learning never stops."""
OUTLIER = 5.0
"""In standard deviations."""
NOISE_MEMORY = 200
"""The noise is estimated over about this many ticks."""


class Kalman(Compiled):
    """The first states are measured, with standard deviations `noise`, or more if the innovations show that.

    White noise drives g'', so strongly that the estimate of g follows changes up to about `bandwidth` rad/s.
    Each factor starts at 0 with the standard deviation `uncertainty`.

    A wrong factor spoils every later plan, so three guards keep mishaps from being learned. A change of input
    may act a period early or late. An outlier is put down to a knock or a new gust. And a term never grows or
    shrinks by more than 1 + 5 `uncertainty` times, so it keeps its sign.
    """

    def __init__(self, dynamics: Dynamics, noise: Vector, bandwidth: float, uncertainty: float) -> None:
        h, least = dynamics.period, noise.min()
        rows, hidden = len(dynamics.rows), dynamics.states - len(noise)
        counts = [hidden, rows, rows, len(dynamics.terms)]
        spread = [1, 10 * least * bandwidth**2, 0, uncertainty]
        wander = [h * least, 0, h * least * bandwidth**3, uncertainty * np.sqrt(h / FACTOR_DRIFT)]
        self.P = np.diag(np.append(noise, np.repeat(spread, counts)) ** 2)
        self.Q, self.R = np.append(h * noise, np.repeat(wander, counts)) ** 2, noise**2
        self.least_R, self.scatter, self.innovation = noise**2, noise**2, np.zeros(len(noise))

        self.A, self.product = np.zeros((2, dynamics.size, dynamics.size))
        self.A[dynamics.rows, dynamics.gust + np.arange(rows)] = 1
        self.A[dynamics.gust + np.arange(rows), dynamics.gust_rate + np.arange(rows)] = 1
        self.dynamics, self.bandwidth, self.reach = dynamics, bandwidth, 1 + OUTLIER * uncertainty
        self.belief, self.row = np.zeros((2, dynamics.size))
        self.moved, self.last_slope = np.zeros((2, dynamics.states))

    def predict(self, t: float, u: Vector) -> None:
        """Move on by one period under the input `u`:  P = F P F^T + Q, with F = I + h A."""
        P, dynamics = self.P, self.dynamics
        dynamics.advance(t, self.belief, u)
        self.linearise(t)
        self.step_and_transpose(P, self.product)
        self.step_and_transpose(self.product, P)
        for i in range(len(P)):
            P[i, i] += self.Q[i]
            for j in range(i):
                P[i, j] = P[j, i]  # Rounding would break the symmetry, and no measurement restores it.
        for i in range(dynamics.states):
            P[i, i] += (dynamics.period * (dynamics.f[i] - self.last_slope[i])) ** 2
            self.last_slope[i] = dynamics.f[i]

    def correct(self, measured: Vector) -> None:
        """Take in the measurements one by one, which needs no inverse."""
        P, row, belief = self.P, self.row, self.belief
        for k in range(len(measured)):
            innovation = measured[k] - belief[k]
            self.track_noise(k, innovation)
            if innovation**2 > OUTLIER**2 * (P[k, k] + self.R[k]):
                self.doubt(k, innovation)
            copy(row, P[k])
            weight = 1 / (row[k] + self.R[k])
            for i in range(len(row)):
                belief[i] += row[i] * weight * innovation
                for j in range(len(row)):
                    P[i, j] -= row[i] * row[j] * weight
        for i in range(self.dynamics.factors, len(belief)):
            belief[i] = min(max(1 + belief[i], 1 / self.reach), self.reach) - 1

    def track_noise(self, k: int, innovation: float) -> None:
        """From one tick to the next, an innovation changes mostly by noise, whatever the model's error."""
        square = min((innovation - self.innovation[k]) ** 2 / 2, OUTLIER**2 * self.R[k])
        self.scatter[k] += (square - self.scatter[k]) / NOISE_MEMORY
        self.R[k], self.innovation[k] = max(self.scatter[k], self.least_R[k]), innovation

    def doubt(self, k: int, innovation: float) -> None:
        """Make state k and its gust so uncertain that they, and not the factors, explain `innovation`."""
        P, dynamics = self.P, self.dynamics
        P[k, k] += innovation**2
        for i in range(len(dynamics.rows)):
            if dynamics.rows[i] == k:
                P[dynamics.gust + i, dynamics.gust + i] += (innovation * self.bandwidth) ** 2
                P[dynamics.gust_rate + i, dynamics.gust_rate + i] += (innovation * self.bandwidth**2) ** 2

    def linearise(self, t: float) -> None:
        """Fill in A at the point that the dynamics last evaluated. The correction's own slope is left out."""
        dynamics, n = self.dynamics, self.dynamics.states
        x, u = dynamics.point[:n], dynamics.point[n:]
        for j in range(n):
            kept, x[j] = x[j], x[j] + STEP
            dynamics.integrator.plant.derivative(t, x, u, self.moved)
            x[j] = kept
            for i in range(n):
                self.A[i, j] = (self.moved[i] - dynamics.f[i]) / STEP
        for k in range(len(dynamics.terms)):
            self.A[dynamics.rows[dynamics.terms[k, 0]], dynamics.factors + k] = dynamics.phi[k]

    def step_and_transpose(self, source: Matrix, target: Matrix) -> None:
        """target = (F source)^T. Most of A is zero, and all of it below the rows of g."""
        row, size = self.row, len(self.row)
        for i in range(size):
            copy(row, source[i])
            for k in range(size if i < self.dynamics.gust_rate else 0):
                if self.A[i, k]:
                    weight = self.dynamics.period * self.A[i, k]
                    for j in range(size):
                        row[j] += weight * source[k, j]
            for j in range(size):
                target[j, i] = row[j]
