"""The controller's role: it steps the law and offers each command to the downlink."""

import numpy as np

from quietloop.native import Compiled, copy
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.gate import Gate
from quietloop.roles.logs import DIVERGED
from quietloop.roles.messages import DOWNLINK, RX, UPLINK, Message
from quietloop.roles.sender import Sender
from quietloop.roles.wiring import Wiring

CATCH_UP = 10
"""The most ticks that the law makes up for after a pause."""


class Controller(Compiled):
    """It answers a sample at once, and steps a period later if none has followed: silence means no news.

    Silence beyond what the sensor promises means a late or lost sample. The controller then pauses rather
    than act on an old state, so that a dead sensor leaves the actuator to fail safe. It also takes back what it
    commanded during that silence: chasing a moving reference blind, it may have reached a large input.
    """

    def __init__(self, wiring: Wiring, loop: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop)
        law, outputs = scenario.controller.law, setup.sizes["output"]
        self.gate, self.sender = Gate(wiring, loop, UPLINK), Sender(wiring, loop, DOWNLINK)
        self.log, self.logs, self.loop = wiring.journal.log("controller"), wiring.journal.full, loop
        self.period, self.ticks, self.patience = scenario.period_ns, scenario.ticks, wiring.patience
        silence = nanoseconds(scenario.sensor.longest_silence(scenario.period))
        # A plan covers the silence after its sample, so there is nothing to add to it or to make up for.
        self.promised, self.catch_up = (0, 0) if scenario.planner else (silence // scenario.period_ns, CATCH_UP)
        self.law, self.reference = setup.start(law), setup.start(scenario.reference)
        self.x, self.r, self.error = np.zeros(len(self.gate.value)), np.zeros((3, outputs)), np.zeros(outputs)
        self.demand, self.reported = np.zeros(len(self.sender.held)), np.zeros(len(law.reported(setup)))
        self.tick, self.updated, self.fresh, self.diverged, self.wake = -1, -1, False, False, NEVER

    def receive(self, now: int, message: Message) -> None:
        if message.lane != UPLINK + RX:
            self.sender.acknowledge(message.seq)
        elif self.gate.admit(now, message):
            self.fresh, self.wake = True, now

    def step(self, now: int) -> None:
        gate = self.gate
        if self.fresh:
            if self.updated >= 0:
                for missed in range(self.updated + 1, min(gate.tick, self.updated + 1 + self.catch_up)):
                    self.output(missed)
                    self.update(missed)
            copy(self.x, gate.value)
            self.tick, self.fresh, self.wake = gate.tick, False, now + self.patience
            gate.answer(now)
        elif self.tick + 1 - gate.tick >= self.promised:
            self.sender.retract(now, self.tick, self.tick - gate.tick)
            self.wake = NEVER
            return
        else:
            self.tick += 1

        self.output(self.tick)
        is_new = self.tick > self.updated
        is_finite = self.sender.offer(now, self.tick, self.tick - gate.tick, self.demand, self.error, is_new)
        if not is_finite and not self.diverged:
            gate.incidents.note(now, self.loop, DIVERGED, -1, 1)
            self.diverged = True
        if is_new:
            self.update(self.tick)
        if self.logs:
            self.record(now)

        if self.tick + 1 == self.ticks:
            self.wake = NEVER
        elif self.tick + 1 - gate.tick < self.promised:
            self.wake += self.period
        else:  # A sample is due next. Give it a quarter longer before doubting the silence.
            self.wake = self.wake + self.period + self.promised * self.period // 4 if self.sender.has_guessed else NEVER

    def output(self, tick: int) -> None:
        t = tick * self.period / 1e9
        self.reference.at(t, self.r)
        for j in range(len(self.error)):
            self.error[j] = self.x[j] - self.r[0, j]
        self.law.output(t, self.x, self.r, self.demand)

    def update(self, tick: int) -> None:
        self.law.update(self.period / 1e9, self.x, self.r, self.sender.held)
        self.updated = tick

    def record(self, now: int) -> None:
        self.law.report(self.reported)
        head = self.log.add(now, self.loop)
        head.tick, head.sample_age = self.tick, max(0, now - self.gate.tick * self.period)
        self.log.put(self.demand)
        self.log.put(self.sender.held)
        self.log.put(self.sender.threshold)
        self.log.put(self.reported)
