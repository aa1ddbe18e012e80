"""The actuator's role: it plays the newest command within the limits, and fails safe without one."""

import math

import numpy as np

from quietloop.native import Compiled, clip
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.gate import Gate
from quietloop.roles.messages import DOWNLINK, DRIVEN, INPUT, SAFE, Message
from quietloop.roles.wiring import Wiring


class Actuator(Compiled):
    """It sends an input when a command arrives, and at each tick in which none does."""

    def __init__(self, wiring: Wiring, loop: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop)
        self.gate, self.port, self.loop = Gate(wiring, loop, DOWNLINK), wiring.port, loop
        self.player = setup.start(scenario.controller.law.player())
        self.period, self.patience = scenario.period_ns, wiring.patience
        self.timeout = nanoseconds(scenario.timeout)
        silence = nanoseconds(scenario.controller.longest_silence(scenario.period))
        self.zero_after = silence if scenario.actuator.on_miss == "zero" else NEVER
        self.limit = scenario.plant.sized(setup.sizes)["limit"]
        self.safe_input = scenario.actuator.sized(setup.sizes)["safe_input"]
        self.u = np.zeros(len(self.limit))
        self.seq, self.arrived_at, self.wake = 0, 0, wiring.patience

    def receive(self, now: int, message: Message) -> None:
        if self.gate.admit(now, message):
            self.arrived_at = self.wake = now

    def step(self, now: int) -> None:
        gate, u = self.gate, self.u
        gate.answer(now)
        age = max(0, now - gate.tick * self.period) if gate.tick >= 0 else 0
        driven = gate.tick >= 0 and age <= self.timeout and self.player.play(now / 1e9, age / 1e9, gate.value, u)
        for i in range(len(u)):
            driven = driven and math.isfinite(u[i])
        missed = now - self.arrived_at >= self.zero_after
        for i in range(len(u)):
            u[i] = clip(self.safe_input[i] if not driven else 0.0 if missed else u[i], self.limit[i])

        kind = DRIVEN if driven else SAFE
        self.port.receive(now, Message(INPUT, self.loop, kind, self.seq, gate.tick, gate.stale, age // 1000, 0, 0, u))
        self.seq, self.wake = self.seq + 1, (now // self.period + 1) * self.period + self.patience
