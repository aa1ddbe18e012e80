"""A quadrotor with six degrees of freedom."""

import math
from typing import Annotated

from pydantic import Field

from quietloop.native import Vector
from quietloop.parts import Signal, State
from quietloop.parts.plants import Plant, Signals, StateLimit
from quietloop.parts.units import Interval, NonNegative, Number, Positive

POSE = (
    *(Signal(name, "m") for name in ("x", "y", "height")),
    *(Signal(name, "rad") for name in ("yaw", "roll", "pitch")),
)
STATES = (*POSE, *(Signal(f"{name}_rate", f"{unit}/s") for name, unit in POSE))
FORCES = (Signal("thrust", "N"), Signal("roll_force", "N"), Signal("pitch_force", "N"), Signal("yaw_torque", "N m"))

X, Y, HEIGHT, YAW, ROLL, PITCH = range(6)
RATE = 6
"""The rate of state i is state RATE + i."""


class Quadrotor(Plant):
    """Position X, Y, height H, roll f, pitch t and yaw p, with rotor speeds O1 to O4:

        X'' = (cos f sin t cos p + sin f sin p) U1 / m      Ix f'' = (Iy - Iz) t' p' + Jr t' Or + l U2
        Y'' = (cos f sin t sin p - sin f cos p) U1 / m      Iy t'' = (Iz - Ix) f' p' - Jr f' Or + l U3
        H'' = cos f cos t U1 / m - g                        Iz p'' = (Ix - Iy) f' t' + U4

        U1 = b (O1^2 + O2^2 + O3^2 + O4^2)      U2 = b (O4^2 - O2^2)      U3 = b (O1^2 - O3^2)
        U4 = d (O2^2 + O4^2 - O1^2 - O3^2)      Or = O2 + O4 - O1 - O3

    The input is the U that is asked for; the rotors give what they can between standstill and `max_speed`.
    Euler rates stand in for body rates, so the model holds only near hover. It has no drag, lag or ground.

    Source: Bouabdallah's OS4 model.
    """

    mass: Positive = 0.65  # m, kg
    gravity: Number = 9.81  # g, m/s^2
    roll_inertia: Positive = 7.5e-3  # Ix, kg m^2
    pitch_inertia: Positive = 7.5e-3  # Iy
    yaw_inertia: Positive = 1.3e-2  # Iz
    rotor_inertia: NonNegative = 6e-5  # Jr
    thrust_factor: Positive = 3.13e-5  # b, N s^2
    drag_factor: Positive = 7.5e-7  # d, N m s^2
    arm: Positive = 0.23  # l, m
    max_speed: Positive = 350  # rad/s
    model_error: Annotated[Number, Field(gt=-1)] = 0.0  # The true mass is (1 + model_error) m.

    safe_range: StateLimit = (*[math.inf] * 4, "30deg", "30deg", *[math.inf] * 6)
    bound: StateLimit = (1e4, 1e4, 1e4, 1e3, "90deg", "90deg", *[1e3] * 6)
    max_step: Interval = 2e-3

    def signals(self) -> Signals:
        return Signals(STATES, FORCES, outputs=POSE[:4], measurements=STATES, disturbed=tuple(range(RATE, 2 * RATE)))

    def tolerances(self) -> tuple[float, float]:
        return 1e-3, 2e-3

    def speed(self, squared: float) -> float:
        return math.sqrt(min(max(squared, 0.0), self.max_speed**2))

    def rotor_speeds(self, u: Vector) -> tuple[float, float, float, float]:
        """O1 to O4, as near to giving `u` as each rotor can."""
        b = self.thrust_factor
        mean, roll, pitch, yaw = u[0] / (4 * b), u[1] / (2 * b), u[2] / (2 * b), u[3] / (4 * self.drag_factor)
        return (
            self.speed(mean - yaw + pitch),
            self.speed(mean + yaw - roll),
            self.speed(mean - yaw - pitch),
            self.speed(mean + yaw + roll),
        )

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        O1, O2, O3, O4 = self.rotor_speeds(u)
        b, Ix, Iy, Iz = self.thrust_factor, self.roll_inertia, self.pitch_inertia, self.yaw_inertia
        U1 = b * (O1**2 + O2**2 + O3**2 + O4**2)
        U2, U3 = b * (O4**2 - O2**2), b * (O1**2 - O3**2)
        U4 = self.drag_factor * ((O2**2 + O4**2) - (O1**2 + O3**2))
        lift = U1 / (self.mass * (1 + self.model_error))
        spin = self.rotor_inertia * ((O2 + O4) - (O1 + O3))

        sin_f, sin_t, sin_p = math.sin(x[ROLL]), math.sin(x[PITCH]), math.sin(x[YAW])
        cos_f, cos_t, cos_p = math.cos(x[ROLL]), math.cos(x[PITCH]), math.cos(x[YAW])
        df, dt, dp = x[RATE + ROLL], x[RATE + PITCH], x[RATE + YAW]
        for i in range(RATE):
            dx[i] = x[RATE + i]
        dx[RATE + X] = (cos_f * sin_t * cos_p + sin_f * sin_p) * lift
        dx[RATE + Y] = (cos_f * sin_t * sin_p - sin_f * cos_p) * lift
        dx[RATE + HEIGHT] = cos_f * cos_t * lift - self.gravity
        dx[RATE + ROLL] = ((Iy - Iz) * dt * dp + spin * dt + self.arm * U2) / Ix
        dx[RATE + PITCH] = ((Iz - Ix) * df * dp - spin * df + self.arm * U3) / Iy
        dx[RATE + YAW] = ((Ix - Iy) * df * dt + U4) / Iz
