"""Quanser's linear model of its AERO helicopters: what a controller knows of `aero` and `aero2`."""

import math

from quietloop.native import Vector
from quietloop.parts import State
from quietloop.parts.plants import InputLimit, Plant, Signals
from quietloop.parts.plants.helicopter import ANGLES, STATES, VOLTAGES
from quietloop.parts.units import Interval, NonNegative, Number, Positive


class AeroLinear(Plant):
    """Pitch p and yaw y in rad, front and tail voltages u1 and u2:

        Jp p'' + Dp p' + Ksp p = Kpp u1 + Kpy u2
        Jy y'' + Dy y'         = Kyp u1 + Kyy u2

    Source: Quanser's courseware for the AERO, whose values are the defaults.
    """

    pitch_inertia: Positive = 0.0219  # Jp, kg m^2
    yaw_inertia: Positive = 0.0220  # Jy
    pitch_damping: NonNegative = 0.0071116  # Dp, N m s/rad
    yaw_damping: NonNegative = 0.0220  # Dy
    pitch_stiffness: Number = 0.037463  # Ksp, N m/rad
    kpp: Number = 0.0011  # N m/V
    kpy: Number = 0.0021
    kyp: Number = -0.0027
    kyy: Number = 0.0022

    limit: InputLimit = 18
    max_step: Interval = 5e-3

    def signals(self) -> Signals:
        return Signals(STATES, VOLTAGES, outputs=ANGLES, measurements=STATES, disturbed=(2, 3))

    def tolerances(self) -> tuple[float, float]:
        return math.radians(0.5), 0.5

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        pitch_drag = self.pitch_damping * x[2] + self.pitch_stiffness * x[0]
        dx[0] = x[2]
        dx[1] = x[3]
        dx[2] = (self.kpp * u[0] + self.kpy * u[1] - pitch_drag) / self.pitch_inertia
        dx[3] = (self.kyp * u[0] + self.kyy * u[1] - self.yaw_damping * x[3]) / self.yaw_inertia
