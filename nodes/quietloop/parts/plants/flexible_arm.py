"""A two-link arm with flexible joints."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.errors import InputError
from quietloop.native import Compiled, Matrix, Vector
from quietloop.parts import Setup, Signal, State
from quietloop.parts.plants import Plant, Signals, StateLimit
from quietloop.parts.units import NonNegative, Number, Positive

JOINTS = ("shoulder", "elbow")
STATES = tuple(
    Signal(joint + suffix, unit)
    for suffix, unit in (("", "rad"), ("_rate", "rad/s"), ("_motor", "rad"), ("_motor_rate", "rad/s"))
    for joint in JOINTS
)
TORQUES = tuple(Signal(f"{joint}_torque", "N m") for joint in JOINTS)

LINK, LINK_RATE, MOTOR, MOTOR_RATE = 0, 2, 4, 6
"""Where each pair of states starts."""


class FlexibleArm(Plant):
    """Link angles q, motor angles th and motor torques u, on a fixed base in a vertical plane:

        M(q) q'' + c(q, q') + G(q) = K (th - q)
        J th'' + K (th - q) = u

    q1 counts from the horizontal, and q2 from the first link. The joints have no damping.

    Source: "Neural Network Adaptive Inverse Control of Flexible Joint Space Manipulator Considering the
    Influence of Gravity", (2) and Table 1. It does not give M, c and G; ours are in `Links`.
    """

    length: Positive = 4.5  # l, m, of each link
    centre: NonNegative = 2.25  # a, m, from a joint to its link's centre of mass
    mass: NonNegative = 1.5075  # m, kg
    inertia: Positive = 2.5439  # I, kg m^2
    stiffness: Positive = 500  # K, N m/rad
    motor_inertia: Positive = 1  # J, kg m^2
    gravity: Number = 9.81  # g, m/s^2
    model_error: Annotated[Number, Field(gt=-1)] = 0.0  # The true m and I are 1 + model_error times these.

    bound: StateLimit = (100, 100, 1e3, 1e3, 100, 100, 1e3, 1e3)

    def signals(self) -> Signals:
        return Signals(STATES, TORQUES, outputs=STATES[:2], measurements=STATES, disturbed=(LINK_RATE, LINK_RATE + 1))

    def tolerances(self) -> tuple[float, float]:
        return 1e-3, 3.0

    def tip(self, q1: Vector, q2: Vector) -> Matrix:
        """The rows X and Y of the tip's position, in m."""
        angles = np.array([q1, q1 + q2])
        return np.array([self.length * np.cos(angles).sum(0), self.length * np.sin(angles).sum(0)])

    def init(self, setup: Setup) -> State:
        return State(links=Links(self, self.gravity))

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        links = state.links
        links.evaluate(x)
        for j in range(2):
            dx[LINK + j], dx[MOTOR + j] = x[LINK_RATE + j], x[MOTOR_RATE + j]
        spring1, spring2 = self.stiffness * (x[MOTOR] - x[LINK]), self.stiffness * (x[MOTOR + 1] - x[LINK + 1])
        net1, net2 = spring1 - links.c[0] - links.G[0], spring2 - links.c[1] - links.G[1]
        M = links.M
        determinant = M[0, 0] * M[1, 1] - M[0, 1] * M[1, 0]
        dx[LINK_RATE] = (M[1, 1] * net1 - M[0, 1] * net2) / determinant
        dx[LINK_RATE + 1] = (M[0, 0] * net2 - M[1, 0] * net1) / determinant
        dx[MOTOR_RATE] = (u[0] - spring1) / self.motor_inertia
        dx[MOTOR_RATE + 1] = (u[1] - spring2) / self.motor_inertia


class Links(Compiled):
    """The rigid dynamics of two like links:

    M = [p1 + 2 p3 cos q2, p2 + p3 cos q2; p2 + p3 cos q2, p2]
    c = p3 sin q2 (-2 q1' q2' - q2'^2, q1'^2)
    G = (g1 cos q1 + g2 cos(q1 + q2), g2 cos(q1 + q2))
    """

    def __init__(self, arm: FlexibleArm, gravity: float) -> None:
        m, inertia = (1 + arm.model_error) * arm.mass, (1 + arm.model_error) * arm.inertia
        a, length = arm.centre, arm.length
        self.p1 = 2 * inertia + m * (length**2 + 2 * a**2)
        self.p2, self.p3 = inertia + m * a**2, m * length * a
        self.g1, self.g2 = gravity * m * (length + a), gravity * m * a
        self.M, self.c, self.G = np.zeros((2, 2)), np.zeros(2), np.zeros(2)

    def evaluate(self, x: Vector) -> None:
        q1, q2, dq1, dq2 = x[LINK], x[LINK + 1], x[LINK_RATE], x[LINK_RATE + 1]
        sin, cos = self.p3 * math.sin(q2), self.p3 * math.cos(q2)
        self.M[0, 0], self.M[1, 1] = self.p1 + 2 * cos, self.p2
        self.M[0, 1] = self.M[1, 0] = self.p2 + cos
        self.c[0], self.c[1] = -sin * (2 * dq1 * dq2 + dq2**2), sin * dq1**2
        self.G[1] = self.g2 * math.cos(q1 + q2)
        self.G[0] = self.g1 * math.cos(q1) + self.G[1]


def arm_of(setup: Setup, user: str) -> FlexibleArm:
    if not isinstance(setup.model, FlexibleArm):
        raise InputError(f'{user} needs plant.kind = "flexible-arm"')
    return setup.model
