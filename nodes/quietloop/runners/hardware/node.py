"""The plant's role and node, played by a rig."""

import logging
import math
from collections.abc import Iterable
from contextlib import closing
from functools import partial

import numpy as np

from quietloop.errors import RunError
from quietloop.native import bind
from quietloop.record.summary import Status
from quietloop.roles.logs import MALFORMED, Journal
from quietloop.roles.messages import DOWNLINK, DRIVEN, FINISHED, INPUT, LANES, Message, Receiver, topic
from quietloop.roles.plant import Terminals
from quietloop.roles.wiring import Wiring
from quietloop.runners.connection import Handler
from quietloop.runners.hardware.driver import OFF
from quietloop.runners.hardware.rehearsal import prepare
from quietloop.runners.hardware.rig import Rig
from quietloop.runners.hardware.settings import show
from quietloop.runners.node import Node
from quietloop.runners.peers import Leader, Site
from quietloop.runners.wire import Codec
from quietloop.scenario import Scenario

log = logging.getLogger("quietloop.rig")

MAX_BURST = 200


class RigPlant:
    """It logs the voltages that the motors really got, and NaN for the states that no one measures."""

    def __init__(self, rig: Rig, wiring: Wiring) -> None:
        scenario = wiring.scenario
        self.rig, self.terminals = rig, Terminals(wiring, 0)
        self.terminals.u[:] = 0  # Whatever the actuator's safe input.
        self.period, self.ticks = scenario.period_ns, scenario.ticks
        self.x = np.full(scenario.setup.sizes["state"], math.nan)
        self.now, self.tick, self.is_logged, self.written = 0, -1, True, OFF
        self._compile(scenario)

    def _compile(self, scenario: Scenario) -> None:
        """Call once what the flight will call, since a first call outlasts the watchdog."""
        port = bind(Receiver, Receiver(), compiled=False)
        spare = Terminals(Wiring(scenario, port, Journal(scenario, lambda _: None)), 0)
        message = Message(INPUT, 0, DRIVEN, 0, 0, 0, 0, 0, 0, np.zeros(2))
        spare.admit(0, message)
        spare.apply(0, message)
        spare.set(0, message.values, True, -1)
        spare.incidents.note(0, 0, 0, 0, 0)
        spare.publish(0, 0, self.x[:4])
        spare.log(0, self.x, self.x[:2])

    def receive(self, now: int, message: Message) -> None:
        guard, self.now = self.rig.guard, now
        if not self.terminals.admit(now, message):
            return
        if message.kind == DRIVEN:
            # The actuator's word for the age, unless the command's tick shows it to be older on this clock.
            age = max(1000 * message.age, now - message.tick * self.period)
            guard.command(now / 1e9, tuple(message.values.tolist()), age / 1e9)
        elif guard.is_flying:
            guard.trip("the commands stopped: the actuator failed safe")
        self.terminals.apply(now, message._replace(values=np.array(guard.volts)))

    def step(self, now: int) -> int:
        self.now, tick = now, now // self.period  # A missed tick cannot be measured afterwards, so it is left out.
        if tick >= self.ticks:
            return FINISHED
        is_new = tick > self.tick
        if is_new:
            self._log()
            self.x[:4] = self.rig.measure(now / 1e9)
            self.tick, self.is_logged = tick, False
            self.terminals.publish(now, tick, self.x[:4])
        if is_new or self.rig.guard.volts != self.written:  # Writes are slow, and most inputs repeat the last.
            self.written = self.rig.drive(now / 1e9)
        return (tick + 1) * self.period

    def close(self) -> None:
        try:
            self.rig.close()
        finally:
            self._log()
            if self.terminals.u.any():
                self.terminals.set(self.now, np.zeros(2), True, -1)

    def _log(self) -> None:
        if not self.is_logged:
            self.terminals.log(self.tick, self.x, self.x[:2])
            self.is_logged = True


class RigNode(Node):
    """A plant node that also tells the guard what only the broker shows."""

    peer: Leader

    def __init__(self, rig: Rig, scenario: Scenario, site: Site, expected: Iterable[str]) -> None:
        super().__init__("plant", scenario, site, "realtime", expected, lambda _, wiring: RigPlant(rig, wiring))
        self.rig, self._last_seq = rig, dict[int, int]()
        handlers = self.peer.connection.handlers
        for lane in (DOWNLINK, INPUT):
            address = topic(site.loop, 0, 1, LANES[lane].topic)
            handlers[address] = partial(self._inspect, Codec(scenario, lane, len(address)), handlers.get(address))

    def poll(self, timeout: float) -> None:
        """Take all that is waiting, so that behind a slow device the inputs do not queue and only the newest acts."""
        self._check_surroundings()  # First, since reconnecting can block.
        for _ in range(MAX_BURST):
            before = self.peer.connection.received
            super().poll(timeout)
            self._check_surroundings()
            if self.peer.connection.received == before:
                break
            timeout = 0

    def _check_surroundings(self) -> None:
        guard = self.rig.guard
        if not self.peer.connection.is_up:
            guard.trip(f"lost the broker at {self.peer.site.broker}")
        if self.peer.rival:
            guard.trip(f'a second plant is on loop "{self.peer.site.loop}"')
        if guard.fault:
            self.rig.drive(self.now / 1e9)

    def _inspect(self, codec: Codec, then: Handler | None, payload: bytes, retained: bool) -> None:
        """One sender numbers its messages in order. Any other order means two senders, or a restart."""
        sender = LANES[codec.lane].sender
        message = None if retained else codec.decode(self.peer.run, 0, payload)
        if isinstance(message, Message):
            if message.seq <= self._last_seq.get(codec.lane, -1):
                self.rig.guard.trip(f"a second {sender} is on the loop, or the {sender} restarted")
            self._last_seq[codec.lane] = message.seq
        elif message == MALFORMED:
            self.rig.guard.trip(f"a message on {LANES[codec.lane].topic} is malformed or not finite")
        if then:
            then(payload, retained)


def serve(source: str, scenario: Scenario, site: Site, expected: Iterable[str], arm: bool) -> Status:
    """Be the plant of one run. However this ends, the motors are off."""
    settings, peaks = prepare(source, scenario, arm)
    if arm:
        log.warning("Rehearsed. Peaks: %s", ", ".join(f"{key} {show(key, peak)}" for key, peak in peaks.items()))
    with closing(Rig(settings, scenario, arm)) as rig:
        node = RigNode(rig, scenario, site, expected)
        if arm and (unrest := rig.unrest()):
            raise RunError(f"not armed: {unrest}. Let the rig come to rest, level, since that is taken as zero.")
        log.warning(
            "ARMED: stand clear. Ctrl-C cuts the motors." if arm else "Not armed: the motors stay off. See --arm."
        )
        return node.serve()
