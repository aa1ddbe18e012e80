"""Angles and rates from encoder counts. A real rig and its simulated twin both measure through this."""

import math

import numpy as np

from quietloop.native import Compiled, Vector


class Encoders(Compiled):
    """angle = 2 pi counts / counts_per_turn,   rate = w^2 s / (s^2 + 2 z w s + w^2) angle

    w is the `bandwidth` in rad/s and z the `damping`. The filter starts at rest at the first reading, and is
    stepped by the trapezoidal rule, which is stable however far apart two readings are.
    """

    def __init__(self, counts_per_turn: Vector, bandwidth: float, damping: float) -> None:
        self.resolution = 2 * math.pi / np.asarray(counts_per_turn, float)
        self.bandwidth, self.damping = float(bandwidth), float(damping)
        self.angle, self.filtered, self.rate = np.zeros((3, len(self.resolution)))
        self.time = math.nan

    def read(self, t: float, counts: Vector, measurements: Vector) -> None:
        """Write the angles, and after them the rates, for the counts at time `t`."""
        n, w, z = len(counts), self.bandwidth, self.damping
        h = (t - self.time) / 2
        for j in range(n):
            angle = counts[j] * self.resolution[j]
            if math.isnan(self.time):
                self.filtered[j] = angle
            else:
                gap = (self.angle[j] + angle) / 2 - self.filtered[j]
                mean_rate = (self.rate[j] + h * w**2 * gap) / (1 + 2 * z * w * h + (w * h) ** 2)
                self.filtered[j] += 2 * h * mean_rate
                self.rate[j] = 2 * mean_rate - self.rate[j]
            self.angle[j] = measurements[j] = angle
            measurements[n + j] = self.rate[j]
        self.time = t
