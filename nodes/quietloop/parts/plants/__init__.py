"""Plants: x' = f(t, x, u)."""

import math
from typing import Annotated, Any, NamedTuple

from quietloop.native import Vector, contract
from quietloop.parts import Part, Signal, State
from quietloop.parts.references import Reference
from quietloop.parts.units import Interval, Per, PerMeasurement, PerState, non_negative, numbers, positive

InputLimit = Annotated[Any, numbers(infinite=True), positive, Per("input")]
StateLimit = Annotated[Any, numbers(infinite=True), positive, Per("state")]


class Signals(NamedTuple):
    """The names and units of a plant's signals."""

    states: tuple[Signal, ...]
    inputs: tuple[Signal, ...]
    outputs: tuple[Signal, ...]
    """What tracks the reference."""
    measurements: tuple[Signal, ...]
    """What the sensor reads. The first of them measure the outputs, in order."""
    disturbed: tuple[int, ...] = ()
    """The states to whose derivatives a disturbance is added."""

    def sizes(self) -> dict[str, int]:
        groups = {"state": self.states, "input": self.inputs, "output": self.outputs}
        return {what: len(group) for what, group in (groups | {"measurement": self.measurements}).items()}


class Plant(Part):
    """A plant gives `signals` and `derivative`. The rest has defaults."""

    initial: PerState = 0
    nudge: Annotated[PerState, non_negative] = 0
    """The seed moves each initial state by up to this much, either way."""
    noise: Annotated[PerMeasurement, non_negative] = 0
    """The standard deviation of the Gaussian noise on each measurement."""
    disturbance: Reference | None = None
    """Added to the derivatives of the disturbed states. Any reference can serve."""
    limit: InputLimit = math.inf
    """The actuator holds each input within plus and minus this."""
    safe_range: StateLimit = math.inf
    """Ticks with a state beyond this are counted."""
    bound: StateLimit = 1e6
    """With a state beyond this, the run has diverged."""
    max_step: Interval = 1e-3
    """The integrator's longest step."""

    def signals(self) -> Signals:
        raise NotImplementedError

    def nominal(self) -> "Plant":
        """The model that a controller may know. Its states are this plant's measurements."""
        exact = {"model_error": 0.0} if "model_error" in type(self).model_fields else {}
        return self.model_copy(update={"disturbance": None, "noise": 0.0, "nudge": 0.0, **exact})

    def tolerances(self) -> tuple[float, float]:
        """A deviation that is typically bearable in a measurement, and one in an input."""
        limit = float(self.limit.min())
        return 0.01, limit / 40 if math.isfinite(limit) else 0.01

    @contract
    def derivative(self, state: State, t: float, x: Vector, u: Vector, dx: Vector) -> None:
        """Write f(t, x, u) into `dx`."""
        raise NotImplementedError

    @contract
    def observe(self, state: State, t: float, x: Vector, outputs: Vector, measurements: Vector) -> None:
        """Write the true outputs and the noiseless measurements. Called once a tick.

        By default, both are the first states.
        """
        for i in range(len(outputs)):
            outputs[i] = x[i]
        for i in range(len(measurements)):
            measurements[i] = x[i]
