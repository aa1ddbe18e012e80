"""The one integrator, for plants and for the models that controllers run."""

import math

import numpy as np

from quietloop.native import Compiled, Vector
from quietloop.parts import Setup
from quietloop.parts.plants import Plant
from quietloop.parts.references.constant import Constant


class Integrator(Compiled):
    """Classical fourth-order Runge-Kutta for x' = f(t, x, u) + d(t), in equal steps of at most `max_step`."""

    def __init__(self, plant: Plant, setup: Setup) -> None:
        signals = plant.signals()
        setup = setup.where(sizes=signals.sizes())
        self.plant = setup.start(plant)
        self.max_step = plant.max_step
        self.disturbed = np.array(signals.disturbed if plant.disturbance else (), np.int64)
        self.disturbance = setup.where(sizes={"output": len(signals.disturbed)}).start(plant.disturbance or Constant())
        self.d = np.zeros((3, len(signals.disturbed)))
        self.k1, self.k2, self.k3, self.k4, self.probe = np.zeros((5, len(signals.states)))

    def advance(self, t: float, span: float, x: Vector, u: Vector) -> None:
        """Move `x` from time `t` to `t + span` under the constant input `u`."""
        k1, k2, k3, k4, probe = self.k1, self.k2, self.k3, self.k4, self.probe
        steps = max(1, math.ceil(span / self.max_step - 1e-9))
        h = span / steps
        for step in range(steps):
            start = t + step * h
            self.disturb(start)
            self.slope(start, x, u, k1)
            for i in range(len(x)):
                probe[i] = x[i] + h / 2 * k1[i]
            self.disturb(start + h / 2)
            self.slope(start + h / 2, probe, u, k2)
            for i in range(len(x)):
                probe[i] = x[i] + h / 2 * k2[i]
            self.slope(start + h / 2, probe, u, k3)
            for i in range(len(x)):
                probe[i] = x[i] + h * k3[i]
            self.disturb(start + h)
            self.slope(start + h, probe, u, k4)
            for i in range(len(x)):
                x[i] += h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])

    def disturb(self, t: float) -> None:
        if len(self.disturbed):
            self.disturbance.at(t, self.d)

    def slope(self, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        self.plant.derivative(t, x, u, dx)
        for j in range(len(self.disturbed)):
            dx[self.disturbed[j]] += self.d[0, j]
