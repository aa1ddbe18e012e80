"""The actuator's role: it plays the newest command within the limits, and fails safe without one."""

import math

import numpy as np

from quietloop.native import Compiled, Vector, clip
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.gate import Gate
from quietloop.roles.messages import DOWNLINK, DRIVEN, ECHO, INPUT, SAFE, Message
from quietloop.roles.wiring import Wiring


class Actuator(Compiled):
    """It sends an input when a command arrives, and at each tick in which none does."""

    def __init__(self, wiring: Wiring, loop: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop)
        self.gate, self.port, self.loop = Gate(wiring, loop, DOWNLINK), wiring.port, loop
        self.player = setup.start(scenario.controller.law.player())
        self.period, self.plays_plans = scenario.period_ns, scenario.planner is not None
        self.patience = 0 if self.plays_plans else wiring.patience  # A plan is there ahead of its ticks.
        self.timeout = nanoseconds(scenario.timeout)
        silence = nanoseconds(scenario.controller.longest_silence(scenario.period))
        self.zero_after = silence if scenario.actuator.on_miss == "zero" else NEVER
        self.limit = scenario.plant.sized(setup.sizes)["limit"]
        self.safe_input = scenario.actuator.sized(setup.sizes)["safe_input"]
        self.played = np.append(self.safe_input, np.zeros(setup.sizes["output"] if self.plays_plans else 0))
        self.u = self.played[: len(self.limit)]
        self.seq, self.arrived_at, self.wake = 0, 0, self.patience

    def receive(self, now: int, message: Message) -> None:
        if self.gate.admit(now, message):
            self.arrived_at = self.wake = now

    def step(self, now: int) -> None:
        gate, u, played = self.gate, self.u, self.played
        gate.answer(now)
        age = max(0, now - gate.tick * self.period) if gate.tick >= 0 else 0
        driven = gate.tick >= 0 and age <= self.timeout and self.player.play(now / 1e9, age / 1e9, gate.value, played)
        for i in range(len(u)):
            driven = driven and math.isfinite(u[i])
        missed = now - self.arrived_at >= self.zero_after
        for i in range(len(u)):
            u[i] = clip(self.safe_input[i] if not driven else 0.0 if missed else u[i], self.limit[i])

        kind = DRIVEN if driven else SAFE
        self.publish(now, INPUT, kind, age, u)
        if self.plays_plans:
            self.publish(now, ECHO, kind, age, played)
        self.seq, self.wake = self.seq + 1, (now // self.period + 1) * self.period + self.patience

    def publish(self, now: int, lane: int, kind: int, age: int, values: Vector) -> None:
        tick, stale = self.gate.tick, self.gate.stale
        self.port.receive(now, Message(lane, self.loop, kind, self.seq, tick, stale, age // 1000, 0, 0, values))
