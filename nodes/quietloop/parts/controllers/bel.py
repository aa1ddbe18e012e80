"""Brain-emotional learning (BEL) for the quadrotor."""

import numpy as np

from quietloop.native import Vector
from quietloop.parts import Setup, Signal, State
from quietloop.parts.controllers.cascade import CHANNELS, Cascade
from quietloop.parts.units import NonNegative


class Bel(Cascade):
    """The loops of `cascade.py`, in which each channel weighs its three terms S as it has learnt to:

        R = rho (S1 + S2 + S3),   Sth = max(S1, S2, S3) for height, and 0 for the angles
        A = V . S,   Ath = Vth Sth,   C = W . S,   E = A + Ath - C

        V += n aA S max(0, R - A - Ath),   Vth += n aA Sth max(0, R - A - Ath),   W += n aO S (A - C - R)
        n = h / (1 + h (aA + aO) (|S|^2 + Sth^2))

    The step n is normalised, because the period h itself overflows on a step of 1 m.

    Source: a reconstruction from the prose of "Nonlinear Intelligent Flight Control for Quadrotor Unmanned
    Helicopter", and the learning rules of Moren and Balkenius. The forms of S and R and all values are ours.
    """

    reward: NonNegative = 2  # rho
    amygdala_rate: NonNegative = 10  # aA
    orbitofrontal_rate: NonNegative = 10  # aO
    warm_start: bool = True  # V starts at 1, which is PID, and otherwise at 0.

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        """After the wanted angles, V - W of each channel's proportional term."""
        return *super().reported(setup), *(Signal(f"{name}_gain") for name in CHANNELS)

    def init(self, setup: Setup) -> State:
        V, W = np.full((4, 3), float(self.warm_start)), np.zeros((4, 3))
        Vth, Sth, R, A, C = np.zeros((5, 4))
        return State(**vars(super().init(setup)), V=V, W=W, Vth=Vth, Sth=Sth, R=R, A=A, C=C)

    def channel(self, state: State, j: int, error: float, error_rate: float) -> float:
        state.R[j] = self.reward * state.loops.output(j, error, error_rate)
        S = state.loops.terms[j]
        state.Sth[j] = max(S[0], S[1], S[2]) if j == 0 else 0.0
        state.A[j] = state.C[j] = 0.0
        for i in range(3):
            state.A[j] += state.V[j, i] * S[i]
            state.C[j] += state.W[j, i] * S[i]
        return float(state.A[j] + state.Vth[j] * state.Sth[j] - state.C[j])

    def learn(self, state: State, j: int, dt: float) -> None:
        S, Sth, R, A, C = state.loops.terms[j], state.Sth[j], state.R[j], state.A[j], state.C[j]
        aA, aO = self.amygdala_rate, self.orbitofrontal_rate
        n = dt / (1 + dt * (aA + aO) * (S[0] ** 2 + S[1] ** 2 + S[2] ** 2 + Sth**2))
        shortfall = max(0.0, R - A - state.Vth[j] * Sth)
        state.Vth[j] += n * aA * Sth * shortfall
        for i in range(3):
            state.V[j, i] += n * aA * S[i] * shortfall
            state.W[j, i] += n * aO * S[i] * (A - C - R)

    def report(self, state: State, values: Vector) -> None:
        values[0], values[1] = state.tilt[0], state.tilt[1]
        for j in range(len(state.V)):
            values[2 + j] = state.V[j, 0] - state.W[j, 0]
