"""Plants: x' = f(t, x, u)."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from quietloop.native import Matrix, Vector, contract
from quietloop.parts import Part, Signal, State
from quietloop.parts.own.blame import at_definition
from quietloop.parts.references import Reference
from quietloop.parts.settings import BadKey
from quietloop.parts.units import Interval, Per, PerMeasurement, PerState, non_negative, numbers, positive

InputLimit = Annotated[Any, numbers(infinite=True), positive, Per("input")]
StateLimit = Annotated[Any, numbers(infinite=True), positive, Per("state")]

UNDISTURBED: dict[str, Any] = {"disturbance": None, "noise": 0.0, "nudge": 0.0}
"""The settings that turn a plant into a model, on which nothing unforeseen acts."""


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

    @classmethod
    def named(
        cls,
        states: Sequence[str],
        inputs: Sequence[str],
        outputs: Sequence[str] | None = None,
        measurements: Sequence[str] | None = None,
    ) -> "Signals":
        """From texts such as "angle (rad)". A state that is named again keeps its unit.

        By default the first state is the output and all are measured. A disturbance has an entry for each state.
        """
        known = {signal.name: signal for signal in _parsed(states, {})}
        x = _parsed(states, known)
        y = x[:1] if outputs is None else _parsed(outputs, known)
        measured = x if measurements is None else _parsed(measurements, known)
        return cls(x, _parsed(inputs, {}), y, measured, tuple(range(len(x))))

    def sizes(self) -> dict[str, int]:
        groups = {"state": self.states, "input": self.inputs, "output": self.outputs}
        return {what: len(group) for what, group in (groups | {"measurement": self.measurements}).items()}


def _parsed(texts: Sequence[str], known: dict[str, Signal]) -> tuple[Signal, ...]:
    pairs = (text.partition("(") for text in ([texts] if isinstance(texts, str) else texts))
    signals = (Signal(name.strip(), unit.strip().removesuffix(")")) for name, _, unit in pairs)
    return tuple(signal if signal.unit else known.get(signal.name, signal) for signal in signals)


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

    autonomous: ClassVar[bool] = False
    """A class whose derivative never depends on `t` may say so, to spare a controller work. It is not inherited."""

    def signals(self) -> Signals:
        raise NotImplementedError

    def check_own(self) -> None:
        super().check_own()
        if problem := _fault(self.signals(), observes=type(self).observe is not Plant.observe):
            raise BadKey("kind", at_definition(type(self).signals, problem))

    def nominal(self) -> "Plant":
        """The model that a controller may know. Its first states are this plant's measurements."""
        exact = {"model_error": 0.0} if "model_error" in type(self).model_fields else {}
        return self.model_copy(update=UNDISTURBED | exact)

    def written_states(self) -> Matrix:
        """For a nominal model: the states in which the user wrote the plant, and gives gains, in terms of its own."""
        return np.eye(len(self.signals().states))

    def feeds_through(self) -> bool:
        """Whether the outputs depend on the input directly."""
        return False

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


def _fault(signals: Signals, observes: bool) -> str | None:
    """What is wrong with the signals of a user's plant."""
    if not isinstance(signals, Signals) or not all(isinstance(s, Signal) for group in signals[:4] for s in group):
        return 'must return Signals, as in Signals.named(states=["x (m)", "v (m/s)"], inputs=["force (N)"])'
    states, inputs, outputs, measurements = ([signal.name for signal in group] for group in signals[:4])
    if not (states and inputs and outputs):
        return "must give at least one state, one input and one output"
    if len(measurements) < len(outputs):
        return "must give a measurement for each output"
    if not all(0 <= state < len(states) for state in signals.disturbed):
        return f"gives disturbed states that are not from 0 to {len(states) - 1}"
    for group in () if observes else (outputs, measurements):
        if group != states[: len(group)]:
            return f"names {', '.join(group)}, which are not the first states; reorder the states, or write observe()"
    if any(name in measurements and measurements.index(name) != j for j, name in enumerate(outputs)):
        return "must list the outputs first among the measurements, in their order"
    return None
