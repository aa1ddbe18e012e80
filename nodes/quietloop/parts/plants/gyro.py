"""A three-axis fibre-optic gyro."""

import math
from typing import Annotated

from pydantic import Field

from quietloop.native import Vector
from quietloop.parts import Signal, State
from quietloop.parts.plants import Plant, Signals, StateLimit
from quietloop.parts.units import Number, PerOutput

PHASES = tuple(Signal(f"phase_{axis}", "rad") for axis in "xyz")
STATES = (*PHASES, *(Signal(f"phase_rate_{axis}", "rad/s") for axis in "xyz"))
DRIVES = tuple(Signal(f"drive_{axis}", "rad/s^2") for axis in "xyz")


class Gyro(Plant):
    """Three independent axes, each with a feedback phase x in rad. The input and D enter with a minus sign:

        x'' = -k1 cos(phis - x) x' - k2 sin(phis - x) - u - D(t)

    `case` chooses D. With n = min(4, floor(t / 2)):

        0: none    1: (2 cos 3t, 2 sin 5t, 2 sin 5t)    2: -20 for even n, +20 for odd n    3: 3t - 2n

    Source: "Adaptive Neural Network Robust Control of FOG with Output Constraints", (1) and its three
    simulations.
    """

    k1: Number = 3  # 1/s
    k2: Number = 10  # rad/s^2
    sagnac_phase: PerOutput = (-math.pi, math.pi, -math.pi / 2)  # phis
    case: Annotated[int, Field(ge=0, le=3)] = 0

    bound: StateLimit = (1e3, 1e3, 1e3, 1e5, 1e5, 1e5)

    def signals(self) -> Signals:
        return Signals(STATES, DRIVES, outputs=PHASES, measurements=STATES, disturbed=(3, 4, 5))

    def nominal(self) -> Plant:
        return super().nominal().model_copy(update={"case": 0})

    def tolerances(self) -> tuple[float, float]:
        return 1e-4, 0.05

    def external(self, t: float, axis: int) -> float:
        """D(t)"""
        n = min(4, math.floor(t / 2))
        if self.case == 1:
            return 2 * math.sin(5 * t) if axis else 2 * math.cos(3 * t)
        if self.case == 2:
            return 20.0 if n % 2 else -20.0
        return 3 * t - 2 * n if self.case == 3 else 0.0

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        for j in range(3):
            lag, rate = self.sagnac_phase[j] - x[j], x[3 + j]
            dx[j] = rate
            dx[3 + j] = -self.k1 * math.cos(lag) * rate - self.k2 * math.sin(lag) - u[j] - self.external(t, j)
