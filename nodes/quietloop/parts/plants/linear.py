"""Any linear plant."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from quietloop.native import Matrix, Vector, copy, interpreted
from quietloop.parts import Setup, Signal, State
from quietloop.parts.plants import Plant, Signals
from quietloop.parts.settings import BadKey
from quietloop.parts.systems import Rows, System, add_product

FASTEST = 0.2
"""The most radians that the fastest mode may turn in one step of the integrator."""


class Linear(Plant, System):
    """x' = A x + B u,   y = C x + D u

    A sample is taken before the command that it causes, so D acts on the input that was in force until then.
    """

    measured: Literal["outputs", "states"] = "outputs"
    """With "states", the sensor reads the outputs, and as many states as it takes to know them all."""
    states: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    """Names, with or without units, as in "angle (rad)"."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_discrete(cls, table: Any) -> Any:
        if isinstance(table, dict) and "sample_time" in table:
            raise BadKey("kind", "a plant runs in continuous time, so that a delay need not be whole ticks")
        return table

    @model_validator(mode="after")
    def _check(self) -> Self:
        A, B, C, _ = self.matrices()
        if not len(A):
            raise BadKey("denominator", "a plant needs at least one pole")
        if np.linalg.matrix_rank(C) < len(C):
            raise BadKey("C", "its rows must be independent, so that each output can have a reference")
        for key, count in {"states": len(A), "inputs": B.shape[1], "outputs": len(C)}.items():
            if len(getattr(self, key)) not in (0, count):
                raise BadKey(key, f"expected {count} names, not {len(getattr(self, key))}")
        if (rate := np.abs(np.linalg.eigvals(A)).max()) * self.max_step > FASTEST:
            if rate * 1e-6 > FASTEST:
                raise BadKey("A", f"a pole at {rate:.3g} rad/s is past the limit of {FASTEST / 1e-6:g}; leave it out")
            vars(self)["max_step"] = FASTEST / float(rate)
        return self

    def signals(self) -> Signals:
        A, B, C, D = self.matrices()
        n, inputs = len(A), self.inputs or [f"u{i + 1}" for i in range(B.shape[1])]
        outputs = self.outputs or [f"y{j + 1}" for j in range(len(C))]
        signals = Signals.named(self.states or [f"x{i + 1}" for i in range(n)], inputs, outputs)
        y: tuple[Signal, ...] = signals.outputs
        if not self.outputs and not D.any() and np.isin(C, (0, 1)).all() and (C.sum(1) == 1).all():
            y = tuple(signals.states[i] for i in C.argmax(1))
        rest = tuple(signals.states[i] for i in _completion(C)) if self.measured == "states" else ()
        return signals._replace(outputs=y, measurements=y + rest)

    def nominal(self) -> Plant:
        """The same system in other coordinates, whose first states are the outputs."""
        A, B, C, D = self.matrices()
        T, signals = self.measuring(), self.model_copy(update={"measured": "states"}).signals()
        S, names = np.linalg.inv(T), [f"{name} ({unit})" for name, unit in signals.measurements]
        kept = {key: getattr(self, key) for key in ("measured", "inputs", "limit", "max_step")}
        changed = {"A": T @ A @ S, "B": T @ B, "C": np.eye(*C.shape), "D": D, "basis": S}
        return Transformed(**kept, **changed, states=tuple(names), outputs=tuple(names[: len(C)]))

    def feeds_through(self) -> bool:
        return bool(self.matrices()[3].any())

    @interpreted
    def measuring(self) -> Matrix:
        """The outputs, and then the states that complete them, in terms of the states."""
        C = self.matrices()[2]
        return np.vstack([C, np.eye(C.shape[1])[_completion(C)]])

    def init(self, setup: Setup) -> State:
        A, B, _, D = self.matrices()
        return State(A=A, B=B, D=D, H=self.measuring()[: setup.sizes["measurement"]], u=np.zeros(B.shape[1]))

    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        dx.fill(0.0)
        add_product(dx, state.A, x)
        add_product(dx, state.B, u)
        copy(state.u, u)

    def observe(self, state: State, t: float, x: Vector, outputs: Vector, measurements: Vector) -> None:
        measurements.fill(0.0)
        add_product(measurements, state.H, x)
        add_product(measurements, state.D, state.u)
        for j in range(len(outputs)):
            outputs[j] = measurements[j]


class Transformed(Linear):
    basis: Rows

    def written_states(self) -> Matrix:
        return np.asarray(self.basis)


def _completion(C: Matrix) -> list[int]:
    """The states that, with the outputs, fix the whole state: those that elimination does not take as pivots."""
    rows, pivots = C.copy(), []
    for row in rows:
        pivots.append(pivot := int(np.abs(row).argmax()))
        rows -= np.outer(rows[:, pivot], row / row[pivot])
    return [i for i in range(C.shape[1]) if i not in pivots]
