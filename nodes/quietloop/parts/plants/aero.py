"""The Quanser AERO, with the effects that a real flight shows."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.native import Vector
from quietloop.parts import Setup, Signal, State
from quietloop.parts.encoders import Encoders
from quietloop.parts.plants import UNDISTURBED, Signals, StateLimit
from quietloop.parts.plants.aero_linear import AeroLinear
from quietloop.parts.plants.helicopter import STATES
from quietloop.parts.units import NonNegative, Number, PerOutput, Positive, Seconds, Share, positive

ROTORS = (Signal("front_speed", "V"), Signal("tail_speed", "V"))
RATED_SPEED = 12.0
"""The rotor speed, in volts, at which the thrust gains hold whatever the `thrust_curve`."""
SLIP_RATE = 0.02
"""The rate, in rad/s, over which dry friction changes sign."""


class Aero(AeroLinear):
    """`aero_linear.py` with rotors. A rotor's speed w is given as the voltage that would sustain it:

        w' = (u - w) / rotor_lag,    T = (1 + model_error) w (1 - c + c |w| / 12 V)
        Jp p'' + Dp p' + Ksp sin p           = Kpp T1 + Kpy T2 + Rp (u2 - w2) + pitch_bias
        Jy y'' + Dy y' + Fy tanh(y' / 0.02)  = Kyp T1 + Kyy T2 + Ry (u1 - w1) + yaw_bias

    Thrust T is linear in speed at c = 0 and quadratic at c = 1. A rotor that accelerates turns the body about
    the other axis (Rp, Ry). Angles are measured in whole encoder counts, and rates are filtered from them.

    No flight of an AERO was at hand, so its lag, reactions and friction are borrowed from `aero2.py`.
    """

    rotor_lag: Annotated[Seconds, Field(ge=0.005)] = 0.16
    thrust_curve: Share = 0  # c
    pitch_reaction: Number = 0.0043  # Rp, N m/V
    yaw_reaction: Number = -0.0045  # Ry
    yaw_friction: NonNegative = 0.0093  # Fy, N m
    pitch_bias: Number = 0  # N m, from a body that is out of balance
    yaw_bias: Number = 0  # N m, from a cable or a tilted base
    model_error: Number = 0

    counts_per_turn: Annotated[PerOutput, positive] = (2048, 4096)
    rate_bandwidth: Positive = 50  # rad/s
    rate_damping: Positive = 0.8

    safe_range: StateLimit = ("40deg", "180deg", 3, 4, math.inf, math.inf)
    bound: StateLimit = ("90deg", "720deg", 100, 100, math.inf, math.inf)

    def signals(self) -> Signals:
        return super().signals()._replace(states=STATES + ROTORS)

    def nominal(self) -> AeroLinear:
        shared = {key: getattr(self, key) for key in AeroLinear.model_fields}
        for key in ("initial", "safe_range", "bound"):
            shared[key] = shared[key][: len(STATES)] if np.ndim(shared[key]) else shared[key]
        return AeroLinear(**shared | UNDISTURBED)

    def encoders(self) -> Encoders:
        return Encoders(np.full(2, self.counts_per_turn), self.rate_bandwidth, self.rate_damping)

    def init(self, setup: Setup) -> State:
        return State(encoders=self.encoders(), counts=np.zeros(2))

    def thrust(self, speed: float) -> float:
        c = self.thrust_curve
        return (1 + self.model_error) * speed * (1 - c + c * abs(speed) / RATED_SPEED)

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        pitch, pitch_rate, yaw_rate = x[0], x[2], x[3]
        T1, T2 = self.thrust(x[4]), self.thrust(x[5])
        push1, push2 = u[0] - x[4], u[1] - x[5]
        pitch_torque = self.kpp * T1 + self.kpy * T2 + self.pitch_reaction * push2 + self.pitch_bias
        yaw_torque = self.kyp * T1 + self.kyy * T2 + self.yaw_reaction * push1 + self.yaw_bias
        pitch_drag = self.pitch_damping * pitch_rate + self.pitch_stiffness * math.sin(pitch)
        yaw_drag = self.yaw_damping * yaw_rate + self.yaw_friction * math.tanh(yaw_rate / SLIP_RATE)
        dx[0] = pitch_rate
        dx[1] = yaw_rate
        dx[2] = (pitch_torque - pitch_drag) / self.pitch_inertia
        dx[3] = (yaw_torque - yaw_drag) / self.yaw_inertia
        dx[4] = push1 / self.rotor_lag
        dx[5] = push2 / self.rotor_lag

    def observe(self, state: State, t: float, x: Vector, outputs: Vector, measurements: Vector) -> None:
        for j in range(2):
            outputs[j] = x[j]
            state.counts[j] = np.floor(x[j] / state.encoders.resolution[j] + 0.5)
        state.encoders.read(t, state.counts, measurements)
