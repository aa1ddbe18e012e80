"""Any linear controller that acts on the tracking error."""

import math

import numpy as np

from quietloop.native import Matrix, Vector, copy
from quietloop.parts import Setup, State
from quietloop.parts.controllers import Controller
from quietloop.parts.settings import BadKey
from quietloop.parts.systems import System, add_product
from quietloop.parts.units import Interval


class Linear(Controller, System):
    """z' = A z + B e,   u = C z + D e,   e = r - y

    It runs as its bilinear (Tustin) equivalent at the scenario's period. With `sample_time`, it is in discrete
    time already: z' is the next z. It has no anti-windup.
    """

    sample_time: Interval | bool = False
    """True stands for the scenario's period, whatever that is."""

    def check_fit(self, setup: Setup) -> None:
        wanted, given = (setup.sizes["input"], setup.sizes["output"]), self.matrices()[3].shape
        if given != wanted:
            problem = (
                f"it turns {given[1]} errors into {given[0]} commands; the plant needs {wanted[1]} into {wanted[0]}"
            )
            raise BadKey("kind", problem)
        if not isinstance(self.sample_time, bool) and not math.isclose(self.sample_time, setup.period):
            raise BadKey("sample_time", f"must equal the scenario's period, {setup.period:g} s")

    def init(self, setup: Setup) -> State:
        A, B, C, D = self.matrices()
        if not self.sample_time:
            h, eye = setup.period, np.eye(len(A))
            M = np.linalg.inv(eye - h / 2 * A)
            A, B, C, D = M @ (eye + h / 2 * A), h * M @ B, C @ M, D + h / 2 * C @ M @ B
        return State(A=A, B=B, C=C, D=D, e=np.zeros(B.shape[1]), z=np.zeros(len(A)), next=np.zeros(len(A)))

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        for j in range(len(state.e)):
            state.e[j] = r[0, j] - x[j]
        v.fill(0.0)
        add_product(v, state.C, state.z)
        add_product(v, state.D, state.e)

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        state.next.fill(0.0)
        add_product(state.next, state.A, state.z)
        add_product(state.next, state.B, state.e)
        copy(state.z, state.next)
