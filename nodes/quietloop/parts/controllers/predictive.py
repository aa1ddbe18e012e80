"""Predictive event triggering: a layer around any other controller."""

from typing import Annotated

import numpy as np
from pydantic import Field

from quietloop.native import Matrix, Vector, clip, copy
from quietloop.native.checkpoint import checkpoint
from quietloop.parts import WHOLE, Setup, Signal, State
from quietloop.parts.controllers import Controller
from quietloop.parts.controllers.clinc import Clinc
from quietloop.parts.plants import UNDISTURBED, Plant
from quietloop.parts.players.plan import Plan
from quietloop.parts.prediction.belief import Dynamics, Layout, lay_out
from quietloop.parts.prediction.plans import PLAYING, PROBE, Playlist, basis, count_knots
from quietloop.parts.settings import BadKey
from quietloop.parts.units import Interval, NonNegative, PerMeasurement, Positive, Seconds, SecondsOrOff, positive

TIMING = (Signal("round_trip", WHOLE), Signal("plan_age", WHOLE))
"""The end of each sample, in ticks: how long an answer takes, and the age of the sample behind the newest plan."""


class Predictive(Controller):
    """Answers each sample with a plan: what `inner` would do over the `horizon`, if it were wired to the plant.

    A sample is the sensor's belief (`prediction/belief.py`) and the round trip that it measured. The controller

    1. rolls the belief forward by the round trip, under the plans that it sent before;
    2. flies `inner` against the belief for a horizon, and then takes back what `inner` learned in that future;
    3. fits `knots` points by least squares to each input, and to each s = e + lookahead e' that it expects.

    The actuator plays the inputs (`players/plan.py`). The sensor stays silent while s is as expected
    (`roles/lookout.py`, `triggers/model_based.py`). The ideas are known as packetized predictive control and
    model-based event triggering.
    """

    inner: Controller = Clinc()
    model: Plant | None = None
    """What to predict with, if not the plant's nominal model. Its first states must be the measurements."""
    horizon: Interval = 2
    knots: Annotated[int, Field(ge=2, le=30)] | None = None
    lookahead: Seconds = 0.2
    resend_after: SecondsOrOff = 0.08
    """While an answer is overdue, the sensor sends again this often."""

    noise: Annotated[PerMeasurement, positive] = 0.001
    """The least standard deviation of each measurement's error, quantization included."""
    bandwidth: Positive = 14  # rad/s, of the gust's estimate
    uncertainty: NonNegative = 0.3
    """The share by which each term of the model may be off. At 0, the terms are not learned."""

    def check_fit(self, setup: Setup) -> None:
        try:
            self.inner.check_fit(setup)
        except BadKey as fault:
            raise BadKey(f"inner.{fault.key}", str(fault)) from None
        if self.inner.commands(setup) != (plant := setup.model.signals()).inputs:
            raise BadKey("inner.kind", "must be a controller that computes inputs, not plans")
        model = self.model or setup.model
        inputs, first = model.signals().inputs, model.signals().states[: len(plant.measurements)]
        if inputs != plant.inputs or first != plant.measurements or model.feeds_through():
            names = ", ".join(signal.name for signal in plant.measurements)
            problem = f"must have the plant's inputs, no feedthrough, and as its first states the measurements: {names}"
            raise BadKey("model", problem)

    def layout(self, setup: Setup) -> Layout:
        model = setup.model if self.model is None else self.model.model_copy(update=UNDISTURBED)
        return lay_out(model, setup, learns=self.uncertainty > 0)

    def resolution(self) -> float:
        """What one unit of a gust, an unmeasured state or an expected error means on a link."""
        return float(self.noise.min()) / 2

    def ticks(self, setup: Setup) -> int:
        return round(self.horizon / setup.period)

    def samples(self, setup: Setup) -> tuple[Signal, ...]:
        return self.layout(setup).signals(setup.model.signals().measurements) + TIMING

    def commands(self, setup: Setup) -> tuple[Signal, ...]:
        signals = setup.model.signals()
        groups = signals.inputs, [Signal(f"expected.{name}", WHOLE) for name, _ in signals.outputs]
        knots = range(count_knots(self.knots, setup))
        values = [Signal(f"{name}.{k}", unit) for group in groups for k in knots for name, unit in group]
        return *values, Signal("start", WHOLE)

    def player(self) -> Plan:
        return Plan(knots=self.knots, horizon=self.horizon, resolution=self.resolution())

    def reported(self, setup: Setup) -> tuple[Signal, ...]:
        return self.inner.reported(setup)

    def init(self, setup: Setup) -> State:
        layout, inner, ticks = self.layout(setup), setup.start(self.inner), self.ticks(setup)
        inputs, outputs, measured = (setup.sizes[what] for what in ("input", "output", "measurement"))
        steps, knots = layout.steps(measured, self.resolution()), count_knots(self.knots, setup)
        return State(
            inner=inner, checkpoint=checkpoint(inner),
            dynamics=Dynamics(layout, setup), reference=setup.start(setup.reference),
            playlist=Playlist(knots, ticks, inputs + outputs),
            fit=np.linalg.pinv(basis(knots, ticks)).T,
            period=setup.period, measured=measured, steps=steps, resolution=self.resolution(),
            limit=np.full(inputs, setup.model.limit),
            belief=np.zeros(len(steps)), future=np.zeros(len(steps)),
            r=np.zeros((3, outputs)), demand=np.zeros(inputs), u=np.zeros(inputs), s=np.zeros(outputs),
            sampled=-1, start=-1,
        )  # fmt: skip

    def output(self, state: State, t: float, x: Vector, r: Matrix, v: Vector) -> None:
        (horizon, knots), tick, u, s = state.fit.shape, round(t / state.period), state.u, state.s
        for i in range(len(v)):
            v[i] = 0.0
        state.sampled, round_trip, plan_age = tick, int(min(x[-2], horizon)), int(x[-1])
        v[-1], start = max(round_trip, PROBE), tick + round_trip
        if round_trip <= PROBE:
            return

        # `inner` lives through the last plan for good, up to where this one takes over.
        if state.start >= 0:
            for past in range(state.start, min(start, state.start + horizon)):
                self.fly(state, past, state.belief)
        state.start = start

        for i in range(len(state.belief)):
            state.belief[i] = x[i] * state.steps[i]
        state.playlist.forget_lost(tick, tick - plan_age)
        for meanwhile in range(tick, start):
            is_playing = state.playlist.read(meanwhile, 0, u) == PLAYING
            for i in range(len(u)):
                u[i] = clip(u[i], state.limit[i]) if is_playing else 0.0
            state.dynamics.advance(meanwhile * state.period, state.belief, u)

        copy(state.future, state.belief)
        state.checkpoint.save()
        for ahead in range(horizon):
            self.fly(state, start + ahead, state.future)
            for k in range(knots):
                for i in range(len(u)):
                    v[k * len(u) + i] += state.fit[ahead, k] * u[i]
                for j in range(len(s)):
                    v[knots * len(u) + k * len(s) + j] += state.fit[ahead, k] * s[j] / state.resolution
        state.checkpoint.restore()

    def fly(self, state: State, tick: int, belief: Vector) -> None:
        """One tick of `inner` in closed loop with `belief`. It leaves that tick's `u` and `s`."""
        t, x, r, u = tick * state.period, belief[: state.measured], state.r, state.u
        state.reference.at(t, r)
        state.inner.output(t, x, r, state.demand)
        state.inner.update(state.period, x, r, state.demand)
        for i in range(len(u)):
            u[i] = clip(state.demand[i], state.limit[i])
        state.dynamics.advance(t, belief, u)
        state.dynamics.error_ahead(r, self.lookahead, state.s)

    def update(self, state: State, dt: float, x: Vector, r: Matrix, sent: Vector) -> None:
        state.playlist.add(state.sampled, sent)

    def report(self, state: State, values: Vector) -> None:
        state.inner.report(values)
