"""The sensor's role: it offers each measurement to the uplink."""

import numpy as np

from quietloop.native import Compiled, Vector, copy
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.gate import CLOCK_ERROR
from quietloop.roles.logs import DUPLICATE, EARLY, LATE
from quietloop.roles.messages import ECHO, STATE, UPLINK, Message
from quietloop.roles.sender import Sender
from quietloop.roles.wiring import Wiring


class Sensor(Compiled):
    def __init__(self, wiring: Wiring, loop: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop)
        self.sender, self.loop = Sender(wiring, loop, UPLINK), loop
        self.log, self.incidents = wiring.journal.log("sensor"), wiring.journal.incidents
        self.logs = wiring.journal.full
        self.period, self.timeout = scenario.period_ns, nanoseconds(scenario.timeout)
        self.reference, self.r = setup.start(scenario.reference), np.zeros((3, setup.sizes["output"]))
        self.uses_error, self.error = scenario.sensor.trigger.uses_error, np.zeros(setup.sizes["output"])
        self.measured = np.zeros(setup.sizes["measurement"])
        self.tick, self.wake = -1, NEVER

    def receive(self, now: int, message: Message) -> None:
        if message.lane == ECHO:
            self.overhear(now, message)
        elif message.lane != STATE:
            self.sender.acknowledge(message.seq)
        elif message.tick * self.period > now + CLOCK_ERROR:
            self.incidents.note(now, self.loop, EARLY, -1, 1)
        elif message.tick <= self.tick or now - message.tick * self.period > self.timeout:
            self.incidents.note(now, self.loop, DUPLICATE if message.tick == self.tick else LATE, -1, 1)
        else:
            copy(self.measured, message.values)
            self.tick, self.wake = message.tick, now

    def overhear(self, now: int, message: Message) -> None:
        """Only a `Lookout` listens to the actuator."""

    def step(self, now: int) -> None:
        if self.uses_error:
            self.reference.at(self.tick * self.period / 1e9, self.r)
            for j in range(len(self.error)):
                self.error[j] = self.measured[j] - self.r[0, j]
        self.offer(self.measured)

    def offer(self, sample: Vector) -> None:
        time, sender = self.tick * self.period, self.sender
        # On the sample's own time, so that its intervals are whole ticks under any clock.
        sender.offer(time, self.tick, 0, sample, self.error, True)
        if self.logs:
            self.log.add(time, self.loop).tick = self.tick
            self.log.put(sample)
            self.log.put(sender.held)
            self.log.put(sender.threshold)
        self.wake = NEVER
