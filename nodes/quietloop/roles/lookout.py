"""The sensor's role in a predictive loop: it estimates, and compares with what the plan expects."""

import math

import numpy as np

from quietloop.native import Compiled, Vector, copy
from quietloop.parts.controllers.predictive import Predictive
from quietloop.parts.prediction.belief import Dynamics
from quietloop.parts.prediction.kalman import Kalman
from quietloop.parts.prediction.plans import PROBE
from quietloop.parts.units import nanoseconds
from quietloop.roles.messages import SAFE, UPLINK, Message
from quietloop.roles.sensor import Sensor
from quietloop.roles.wiring import Wiring

REMEMBERED = 8
"""How many round trips."""


class Exchange(Compiled):
    """Samples and the plans that answer them, timed in ticks of the plant's clock alone.

    A plan acknowledges its sample. `round_trip` is the second longest that this has lately taken: most plans
    then arrive before they are to start, and one hiccup does not slow the loop.
    """

    def __init__(self) -> None:
        self.ages, self.answers, self.round_trip = np.full(REMEMBERED, -math.inf), 0, PROBE
        self.first, self.last, self.unanswered, self.answered = -1, -1, -1, -1
        self.promised, self.starts, self.has_plan = PROBE, -1, False

    def ask(self, tick: int) -> None:
        if self.first < 0:
            self.first = tick
        if self.unanswered < 0:
            self.unanswered = tick
        self.last, self.promised = tick, self.round_trip

    def answer(self, tick: int, age: float) -> None:
        """The actuator's newest plan answers the sample of `tick`, which is now `age` ticks old."""
        if not (0 <= self.first <= tick <= self.last and tick > self.answered):
            return
        self.ages[self.answers % REMEMBERED], self.answers = age, self.answers + 1
        longest = second = -math.inf
        for known in self.ages:
            longest, second = max(longest, known), max(second, min(longest, known))
        self.round_trip = math.ceil(second if self.answers > 1 else longest)
        self.answered, self.starts, self.has_plan = tick, tick + self.promised, self.promised != PROBE
        if tick >= self.unanswered:
            self.unanswered = -1

    def is_under_way(self, tick: int) -> bool:
        """Whether a plan has been asked for, and is not playing yet."""
        return self.unanswered >= 0 or tick <= self.starts

    def is_overdue(self, tick: int) -> bool:
        return tick > self.unanswered + self.round_trip + 1 if self.unanswered >= 0 else not self.has_plan


class Lookout(Sensor):
    """The actuator stands beside it, and echoes the input, the expected error and the newest plan's tick.

    The filter sees only quantized measurements, and its estimate of them passes the quantizer again.
    """

    def __init__(self, wiring: Wiring, loop: int, law: Predictive) -> None:
        super().__init__(wiring, loop)
        setup, measured = wiring.setup(loop), len(self.measured)
        layout, noise = law.layout(setup), law.sized(setup.sizes)["noise"]
        self.filter = Kalman(Dynamics(layout, setup), noise, law.bandwidth, law.uncertainty)
        self.steps, self.lookahead = layout.steps(measured, law.resolution()), law.lookahead
        self.exchange, self.resend_after = Exchange(), nanoseconds(law.resend_after)
        link = wiring.setup(loop, UPLINK)
        self.quantizer = link.where(sizes={**link.sizes, "channel": measured}).start(wiring.scenario.sensor.quantizer)
        self.levels, self.sample = np.zeros(measured), np.zeros(len(self.sender.held))
        self.u, self.impulse = np.zeros((2, setup.sizes["input"]))
        self.expected, self.is_safe = np.zeros(len(self.error)), False
        self.estimated, self.summed_to = -1, 0

    def overhear(self, now: int, message: Message) -> None:
        if message.tick >= 0:
            self.exchange.answer(message.tick, 1000 * message.age / self.period)
        # Its own time, since messages may be read in a bunch.
        self.sum_input(min(now, message.tick * self.period + 1000 * message.age) if message.tick >= 0 else now)
        copy(self.u, message.values[: len(self.u)])
        copy(self.expected, message.values[len(self.u) :])
        self.is_safe = message.kind == SAFE

    def sum_input(self, time: int) -> None:
        for i in range(len(self.u)):
            self.impulse[i] += self.u[i] * (time - self.summed_to)
        self.summed_to = time

    def step(self, now: int) -> None:
        tick, exchange, sender, sample = self.tick, self.exchange, self.sender, self.sample
        self.estimate(self.filter.belief)
        for i in range(len(self.steps)):
            sample[i] = self.filter.belief[i] / self.steps[i]
        sample[-2], sample[-1] = exchange.round_trip, tick - exchange.answered

        t, dynamics = tick * self.period / 1e9, self.filter.dynamics
        self.reference.at(t, self.r)
        dynamics.evaluate(t, self.filter.belief, self.u)
        dynamics.error_ahead(self.r, self.lookahead, self.error)
        is_under_way = exchange.is_under_way(tick)
        for j in range(len(self.error)):
            self.error[j] = 0.0 if is_under_way else self.error[j] - self.expected[j]

        is_needed = exchange.is_overdue(tick) or (self.is_safe and not is_under_way)
        sender.insists = is_needed and (tick - exchange.last) * self.period >= self.resend_after
        sent = sender.seq
        self.offer(sample)
        if self.logs:
            self.log.put(self.error)
        if sender.seq > sent:
            exchange.ask(tick)

    def estimate(self, belief: Vector) -> None:
        """Bring the belief to this tick, under the mean input since the last."""
        self.quantizer.encode(self.measured, self.levels)
        self.quantizer.decode(self.levels, self.measured)
        self.sum_input(self.tick * self.period)
        ticks = self.tick - self.estimated
        if self.estimated < 0 or ticks * self.period > self.timeout:
            copy(belief, self.measured)
        else:
            for i in range(len(self.u)):
                self.impulse[i] /= ticks * self.period
            for tick in range(self.estimated, self.tick):
                self.filter.predict(tick * self.period / 1e9, self.impulse)
        self.filter.correct(self.measured)
        for i in range(len(self.u)):
            self.impulse[i] = 0.0
        self.estimated = self.tick
