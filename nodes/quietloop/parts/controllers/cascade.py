"""A quadrotor's trajectory loop around four PID channels."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.errors import InputError
from quietloop.native import Matrix, Vector, clip
from quietloop.parts import Setup, Signal, State
from quietloop.parts.controllers import Controller
from quietloop.parts.feedback import PidLoops
from quietloop.parts.plants.quadrotor import HEIGHT, PITCH, RATE, ROLL, YAW, Quadrotor, X, Y
from quietloop.parts.units import NonNegative, Positive

CHANNELS = ("height", "roll", "pitch", "yaw")
Gains = Annotated[tuple[NonNegative, ...], Field(min_length=4, max_length=4)]
"""One for each of the channels."""


class Cascade(Controller):
    """The outer loop turns position errors into a pitch td and a roll fd, each within `max_tilt`:

        ax = Kp (Xd - X) + Kv (Xd' - X'),   ay = Kp (Yd - Y) + Kv (Yd' - Y')
        td = atan((ax cos p + ay sin p) / g),   fd = atan(cos td (ax sin p - ay cos p) / g)

    Height, roll f, pitch t and yaw p each have a channel with error e, whose output is E = S1 + S2 + S3:

        S = scale (kp e, ki I, kd e'),   I' = e
        U1 = (m g + E_H) / max(0.5, cos f cos t),   U2 = E_f,   U3 = E_t,   U4 = E_p

    In e', the rates of td and fd count as 0. This is the baseline of `bel.py`.
    """

    position_gain: NonNegative = 1  # Kp, 1/s^2
    velocity_gain: NonNegative = 1.6  # Kv, 1/s
    max_tilt: Positive = 0.35  # rad

    kp: Gains = (6, 2, 2, 0.1)
    ki: Gains = (2, 0.5, 0.5, 0.02)
    kd: Gains = (3.5, 0.4, 0.4, 0.06)
    scale: NonNegative = 1

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        return Signal("wanted_roll", "rad"), Signal("wanted_pitch", "rad")

    def init(self, setup: Setup) -> State:
        craft = setup.model
        if not isinstance(craft, Quadrotor):
            raise InputError(f'{type(self).__name__.lower()} needs plant.kind = "quadrotor"')
        loops = PidLoops(*self.scale * np.array([self.kp, self.ki, self.kd]))
        return State(loops=loops, g=craft.gravity, weight=craft.mass * craft.gravity, tilt=np.zeros(2))

    def channel(self, state: State, j: int, error: float, error_rate: float) -> float:
        """E"""
        return float(state.loops.output(j, error, error_rate))

    def learn(self, state: State, j: int, dt: float) -> None:
        """PID learns nothing."""

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        ax = self.position_gain * (r[0, X] - x[X]) + self.velocity_gain * (r[1, X] - x[RATE + X])
        ay = self.position_gain * (r[0, Y] - x[Y]) + self.velocity_gain * (r[1, Y] - x[RATE + Y])
        sin, cos = math.sin(x[YAW]), math.cos(x[YAW])
        pitch = clip(math.atan2(ax * cos + ay * sin, state.g), self.max_tilt)
        roll = clip(math.atan2(math.cos(pitch) * (ax * sin - ay * cos), state.g), self.max_tilt)
        state.tilt[0], state.tilt[1] = roll, pitch

        climb = self.channel(state, 0, r[0, HEIGHT] - x[HEIGHT], r[1, HEIGHT] - x[RATE + HEIGHT])
        v[0] = (state.weight + climb) / max(0.5, math.cos(x[ROLL]) * math.cos(x[PITCH]))
        v[1] = self.channel(state, 1, roll - x[ROLL], -x[RATE + ROLL])
        v[2] = self.channel(state, 2, pitch - x[PITCH], -x[RATE + PITCH])
        v[3] = self.channel(state, 3, r[0, YAW] - x[YAW], r[1, YAW] - x[RATE + YAW])

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        for j in range(len(sent)):
            state.loops.integrate(j, dt)
            self.learn(state, j, dt)

    def report(self, state: State, values: Vector) -> None:
        values[0], values[1] = state.tilt[0], state.tilt[1]
