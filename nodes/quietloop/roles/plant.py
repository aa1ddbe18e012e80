"""The plant's role: it defines the ticks, publishes the state and takes the input."""

import math

import numpy as np

from quietloop.native import Compiled, Vector, copy, differs
from quietloop.parts.integrator import Integrator
from quietloop.parts.streams import Streams
from quietloop.parts.units import nanoseconds
from quietloop.roles.gate import CLOCK_ERROR
from quietloop.roles.logs import DIVERGED, EARLY, LATE, MALFORMED
from quietloop.roles.messages import FINISHED, SAFE, STATE, Message
from quietloop.roles.wiring import Wiring

INPUT_SILENCE = 0.25
"""An input comes at every tick. After this many seconds without one, the actuator is taken for dead."""


class Terminals(Compiled):
    """What any plant has, simulated or real: the input `u` that is in force, and the tables that it logs."""

    def __init__(self, wiring: Wiring, loop: int) -> None:
        scenario, setup, journal = wiring.scenario, wiring.setup(loop), wiring.journal
        plant = scenario.plant.sized(setup.sizes)
        self.port, self.loop, self.period = wiring.port, loop, scenario.period_ns
        self.ticks, self.inputs, self.incidents = journal.log("plant"), journal.log("inputs"), journal.incidents
        self.limit, self.safe_range = plant["limit"], plant["safe_range"]
        self.safe_input = np.clip(scenario.actuator.sized(setup.sizes)["safe_input"], -self.limit, self.limit)
        self.silence = nanoseconds(max(INPUT_SILENCE, 5 * scenario.period))
        self.reference, self.r = setup.start(scenario.reference), np.zeros((3, setup.sizes["output"]))
        self.error = np.zeros(setup.sizes["output"])
        self.u, self.failsafe = self.safe_input.copy(), False
        self.heard_at, self.command_tick, self.sample_tick = 0, -1, -1

    def admit(self, now: int, message: Message) -> bool:
        """Whether an input is in order, timely and within the limits. If not, count it."""
        fault = -1
        if max(message.tick * self.period, 1000 * message.age) > now + CLOCK_ERROR:
            fault = EARLY
        elif message.kind != SAFE and (
            message.tick - message.stale < self.sample_tick
            or now - (message.tick * self.period + 1000 * message.age) > self.silence
        ):
            fault = LATE
        for i in range(len(self.u)):
            if not abs(message.values[i]) <= self.limit[i]:
                fault = MALFORMED
        if fault >= 0:
            self.incidents.note(now, self.loop, fault, -1, 1)
        return fault < 0

    def apply(self, now: int, message: Message) -> None:
        """Put an admitted input in force. The loop's latency is measured here, on the plant's own clock."""
        is_answer = message.tick > self.sample_tick and message.stale == 0 and message.kind != SAFE
        self.heard_at = now
        if message.tick >= 0:
            self.command_tick, self.sample_tick = message.tick, message.tick - message.stale
        self.set(now, message.values, message.kind == SAFE, now - message.tick * self.period if is_answer else -1)

    def set(self, now: int, u: Vector, safe: bool, latency: int) -> None:
        failsafe = safe and self.command_tick >= 0  # Waiting for the first command is no failure.
        if latency >= 0 or failsafe != self.failsafe or differs(u, self.u):
            copy(self.u, u)
            self.failsafe = failsafe
            head = self.inputs.add(now, self.loop)
            head.tick, head.latency, head.failsafe = self.command_tick, latency, failsafe
            self.inputs.put(u)

    def watch(self, now: int) -> None:
        """Fail safe if the actuator has gone silent."""
        if now - self.heard_at > self.silence:
            self.set(now, self.safe_input, True, -1)

    def publish(self, now: int, tick: int, measurements: Vector) -> None:
        self.port.receive(now, Message(STATE, self.loop, 0, 0, tick, 0, 0, 0, 0, measurements))

    def log(self, tick: int, x: Vector, outputs: Vector) -> None:
        """Log a tick's state, with the input that is in force as time leaves that tick."""
        time = tick * self.period
        self.reference.at(time / 1e9, self.r)
        saturated = unsafe = False
        for j in range(len(outputs)):
            self.error[j] = outputs[j] - self.r[0, j]
        for i in range(len(self.u)):
            saturated |= abs(self.u[i]) == self.limit[i]
        for i in range(len(x)):
            unsafe |= abs(x[i]) > self.safe_range[i]
        head = self.ticks.add(time, self.loop)
        head.tick, head.failsafe, head.saturated, head.unsafe = tick, self.failsafe, saturated, unsafe
        head.command_age = max(0, time - self.command_tick * self.period) if self.command_tick >= 0 else -1
        self.ticks.put(x)
        self.ticks.put(self.u)
        self.ticks.put(self.r[0])
        self.ticks.put(self.error)


class SimulatedPlant(Compiled):
    """The integration is split wherever the input changes, so a delay is not rounded to ticks."""

    def __init__(self, wiring: Wiring, loop: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop)
        plant = scenario.plant.sized(setup.sizes)
        self.terminals, self.integrator = Terminals(wiring, loop), Integrator(scenario.plant, setup)
        self.period, self.ticks, self.bound = scenario.period_ns, scenario.ticks, plant["bound"]
        self.noise = plant["noise"]
        self.random = Streams(scenario.seed, loop, "noise", count=len(self.noise))
        nudges = Streams(scenario.seed, loop, "nudge").uniform
        self.x = plant["initial"] + [size * (2 * nudges(0) - 1) for size in plant["nudge"]]
        self.outputs, self.measurements = np.zeros(setup.sizes["output"]), np.zeros(len(self.noise))
        self.time, self.tick, self.wake, self.logged = 0, 0, 0, True

    def receive(self, now: int, message: Message) -> None:
        if self.wake != FINISHED and self.terminals.admit(now, message):
            if differs(message.values, self.terminals.u):
                self.advance(min(now, self.wake))
            self.terminals.apply(now, message)

    def step(self, now: int) -> None:
        self.advance(self.wake)
        self.terminals.watch(self.time)
        for i in range(len(self.x)):
            if not (abs(self.x[i]) <= self.bound[i] and math.isfinite(self.x[i])):
                self.terminals.incidents.note(self.time, self.terminals.loop, DIVERGED, -1, 1)
                self.wake = FINISHED
                return
        if self.tick == self.ticks:
            self.wake = FINISHED
            return
        self.integrator.plant.observe(self.time / 1e9, self.x, self.outputs, self.measurements)
        for i in range(len(self.noise)):
            if self.noise[i]:
                self.measurements[i] += self.noise[i] * self.random.normal(i)
        self.terminals.publish(now, self.tick, self.measurements)
        self.tick, self.wake, self.logged = self.tick + 1, self.time + self.period, False

    def advance(self, time: int) -> None:
        if time > self.time:
            self.close()
            self.integrator.advance(self.time / 1e9, (time - self.time) / 1e9, self.x, self.terminals.u)
            self.time = time

    def close(self) -> None:
        if not self.logged:
            self.terminals.log(self.tick - 1, self.x, self.outputs)
            self.logged = True
