"""The two-degree-of-freedom helicopter of the ADET paper."""

import math
from typing import ClassVar

from quietloop.native import Vector
from quietloop.parts import Signal, State
from quietloop.parts.plants import InputLimit, Plant, Signals, StateLimit
from quietloop.parts.units import Interval, NonNegative, Number, Positive

ANGLES = (Signal("pitch", "rad"), Signal("yaw", "rad"))
STATES = (*ANGLES, Signal("pitch_rate", "rad/s"), Signal("yaw_rate", "rad/s"))
VOLTAGES = (Signal("front_voltage", "V"), Signal("tail_voltage", "V"))


class Helicopter(Plant):
    """Pitch p and yaw y in rad, motor voltages u1 and u2, and a = m l^2:

        (Jp + a) p''         = (1 + model_error) (-m g l cos p - Dp p' - a y'^2 sin p cos p) + Kpp u1 + Kpy u2
        (Jy + a cos^2 p) y'' = (1 + model_error) (-Dy y' + 2 a p' y' sin p cos p)            + Kyp u1 + Kyy u2

    Source: "Composite Learning-Based Incremental Neural Control for 2-DOF Helicopter with Adaptive Dynamic
    Event-Triggering and Input Saturation", (1), (2) and Table 1. Its thrust gains are up to 20 times those of
    a real Quanser rig, so gains that suit this plant do not suit a rig.
    """

    mass: NonNegative = 1.075  # m, kg
    gravity: Number = 9.8  # g, m/s^2
    offset: Number = 0.002  # l, m, from the pivot to the centre of mass
    pitch_inertia: Positive = 0.0215  # Jp, kg m^2
    yaw_inertia: Positive = 0.0237  # Jy
    pitch_damping: Number = 0.0071  # Dp, N m s/rad
    yaw_damping: Number = 0.022  # Dy
    kpp: Number = 0.022  # N m/V
    kpy: Number = 0.0221
    kyp: Number = -0.0227
    kyy: Number = 0.0022
    model_error: Number = 0.0

    limit: InputLimit = 28
    safe_range: StateLimit = ("45deg", "180deg", math.inf, math.inf)
    bound: StateLimit = ("360deg", "720deg", 100, 100)
    max_step: Interval = 5e-3  # Its modes are near 1 rad/s, so a step's error is about 1e-13.

    autonomous: ClassVar[bool] = True

    def signals(self) -> Signals:
        return Signals(STATES, VOLTAGES, outputs=ANGLES, measurements=STATES, disturbed=(2, 3))

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        pitch, pitch_rate, yaw_rate = x[0], x[2], x[3]
        sin, cos = math.sin(pitch), math.cos(pitch)
        a, weight = self.mass * self.offset**2, self.mass * self.gravity * self.offset
        pitch_drift = -weight * cos - self.pitch_damping * pitch_rate - a * yaw_rate**2 * sin * cos
        yaw_drift = -self.yaw_damping * yaw_rate + 2 * a * pitch_rate * yaw_rate * sin * cos
        scale = 1 + self.model_error
        dx[0] = pitch_rate
        dx[1] = yaw_rate
        dx[2] = (scale * pitch_drift + self.kpp * u[0] + self.kpy * u[1]) / (self.pitch_inertia + a)
        dx[3] = (scale * yaw_drift + self.kyp * u[0] + self.kyy * u[1]) / (self.yaw_inertia + a * cos**2)
