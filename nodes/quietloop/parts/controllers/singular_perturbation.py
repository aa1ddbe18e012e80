"""Two-time-scale control of a flexible-joint arm, with a network in the slow loop."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.native import Matrix, Vector
from quietloop.parts import Setup, Signal, State
from quietloop.parts.controllers import Controller
from quietloop.parts.plants.flexible_arm import JOINTS, LINK, LINK_RATE, MOTOR_RATE, Links, arm_of
from quietloop.parts.rbf import Network
from quietloop.parts.units import NonNegative, Number, PerOutput, Positive


class SingularPerturbation(Controller):
    """A slow torque us steers the arm as if it were rigid, and a fast term damps the joints:

        z1 = q - r,   z2 = q' - r' + k1 z1,   N = W^T f(q, q')
        us = (M(q) + J) (-k2 z2 - z1 - N - omega sign(z2)) + G(q)                          (25)
        command = us - Kv K (th' - q')
        W' = F f z2^T - eta |(z1, z2)| W                                                   (26)

    G is for `assumed_gravity`, whatever the true one is; the paper's law has none. Without `learning`, N and
    omega are 0, which is its PD baseline.

    Source: the paper in `plants/flexible_arm.py`. Where (25) and (26) have z2, it prints (z1, z2). Its nodes
    all have their centre at 0.
    """

    k1: PerOutput = 2.5
    k2: PerOutput = 30
    fast_gain: NonNegative = 0.15  # Kv, s
    assumed_gravity: Number = 0  # m/s^2

    learning: bool = True
    learning_rate: NonNegative = 10  # F
    leak: NonNegative = 0.5  # eta
    robust_gain: NonNegative = 0.1  # omega, rad/s^2
    nodes: Annotated[int, Field(ge=1, le=1000)] = 5
    width: Positive = 3.5

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        return Signal("weight_norm"), *(Signal(f"network_{joint}", "rad/s^2") for joint in JOINTS)

    def init(self, setup: Setup) -> State:
        arm = arm_of(setup, "singular-perturbation")
        z1, z2, N, wanted = np.zeros((4, 2))
        return State(
            links=Links(arm, self.assumed_gravity), J=arm.motor_inertia, K=arm.stiffness,
            network=Network(np.zeros((self.nodes, 4)), self.width, 2),
            z1=z1, z2=z2, N=N, wanted=wanted,
        )  # fmt: skip

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        links, wanted = state.links, state.wanted
        links.evaluate(x)
        state.network.activate(x)  # It reads the first four states, q and q'.
        for j in range(2):
            z1 = state.z1[j] = x[LINK + j] - r[0, j]
            z2 = state.z2[j] = x[LINK_RATE + j] - r[1, j] + self.k1[j] * z1
            wanted[j] = -self.k2[j] * z2 - z1
            if self.learning:
                state.N[j] = state.network.output(j)
                wanted[j] -= state.N[j] + self.robust_gain * np.sign(z2)
        for j in range(2):
            slow = links.M[j, 0] * wanted[0] + links.M[j, 1] * wanted[1] + state.J * wanted[j] + links.G[j]
            v[j] = slow - self.fast_gain * state.K * (x[MOTOR_RATE + j] - x[LINK_RATE + j])

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        if not self.learning:
            return
        W, f, z1, z2 = state.network.weights, state.network.phi, state.z1, state.z2
        leak = self.leak * math.sqrt(z1[0] ** 2 + z1[1] ** 2 + z2[0] ** 2 + z2[1] ** 2)
        for j in range(2):
            for i in range(len(f)):
                W[j, i] += dt * (self.learning_rate * f[i] * z2[j] - leak * W[j, i])

    def report(self, state: State, values: Vector) -> None:
        values[0], values[1], values[2] = state.network.weight_norm(), state.N[0], state.N[1]
