"""One role as a process on a broker."""

import gc
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy.ma  # noqa: F401  # Or Numba would import it at the first tick, and miss several.

from quietloop import roles
from quietloop.errors import RunError
from quietloop.native import bind
from quietloop.parts.units import NEVER
from quietloop.record.summary import Status
from quietloop.record.tally import Tally
from quietloop.roles.logs import DIVERGED, Chunk, Journal
from quietloop.roles.messages import FINISHED, LANES, ROLES, STATE, Message, Receiver, Stepper, topic
from quietloop.roles.wiring import Wiring
from quietloop.runners.injections import Injections
from quietloop.runners.lockstep import Lockstep
from quietloop.runners.metrics import View, serving
from quietloop.runners.notices import Clock
from quietloop.runners.peers import Follower, Leader, Peer, Site
from quietloop.runners.realtime import play_realtime
from quietloop.runners.telemetry import Courier
from quietloop.runners.wire import Codec
from quietloop.scenario import Scenario

MAX_INBOX = 10_000
"""Bounds what a flood can pile up while no role takes messages, as before a run starts."""


class Node:
    """Decodes what arrives into `inbox`, publishes what the role sends, and leaves the timing to the clock.

    `build` makes the role, and `consumer` sees every row that it logs. Only the plant is told the clock and
    whom to wait for.
    """

    def __init__(
        self,
        role: str,
        scenario: Scenario,
        site: Site,
        clock: Clock = "realtime",
        expected: Iterable[str] = ROLES[1:],
        build: Callable[[str, Wiring], Any] = roles.build,
        consumer: Callable[[Chunk], None] | None = None,
    ) -> None:
        self.name, self.scenario, self._build, self._consumer = role, scenario, build, consumer
        self.peer: Peer = Leader(scenario, site, clock, expected) if role == "plant" else Follower(role, scenario, site)
        self.inbox = deque[Message](maxlen=MAX_INBOX)
        self.on_send: Callable[[Message], None] | None = None
        self.now = 0
        """The run's time when the role last stepped."""
        self._ignored, self._chores_at, self._diverged = Counter[tuple[int, int, int]](), 0.0, False

        self._outlets = {}
        for lane, (tail, sender, receiver, _) in enumerate(LANES):
            for loop in range(scenario.loops) if role in (sender, receiver) else ():
                address = topic(site.loop, loop, scenario.loops, tail)
                codec = Codec(scenario, lane, len(address))
                if role == sender:
                    self._outlets[lane, loop] = address, codec
                else:
                    self.peer.connection.handlers[address] = partial(self._on_message, codec, loop)
        self._lockstep = Lockstep(self)
        self._injections = Injections(self) if role == "network" else None
        self._prepare(clock)  # Compiling comes before connecting, so that no one waits for a node that is there.

    def serve(self) -> Status:
        """Play one run. If the scenario is endless, play each next run of the plant too, until stopped."""
        with serving(self.peer.site.metrics, self._view):
            return self._serve()

    def _serve(self) -> Status:
        peer = self.peer
        peer.connection.open(peer.site.wait, peer.site.stop.is_set)
        gc.freeze()  # Spares the collector the libraries' objects, which would pause a tick for 15 ms.
        sys.setswitchinterval(1e-4)  # Lest another thread, such as a scrape, hold up a tick.
        try:
            while True:
                peer.join()
                if peer.manifest is None:
                    return "interrupted"
                if self.name != "plant":
                    self._prepare(peer.manifest.clock)
                status = self._play(peer.manifest.clock)
                if self.name == "plant" or self.scenario.ticks != NEVER or peer.site.stop.is_set():
                    return status
        finally:
            peer.connection.close()

    def poll(self, timeout: float) -> None:
        """Wait for a message. A few times a second, send the logs on their way."""
        now = time.monotonic()
        if now >= self._chores_at:
            self._chores_at, timeout = self.peer.next_slot(now, 0.5), 0
            self._drain()
            self.courier.send()
        self.peer.poll(min(timeout, self._chores_at - now))

    def _prepare(self, clock: Clock) -> None:
        self.courier, self.journal = Courier(self.peer), Journal(self.scenario, self._consume)
        patience = min(self.scenario.period_ns * 9 // 10, 2_000_000) if clock == "realtime" else 0
        port = bind(Receiver, self, compiled=False)
        self.role = self._build(self.name, Wiring(self.scenario, port, self.journal, self.peer.site.loop, patience))
        self.step: Callable[[int], int] = self.role.step
        self.deliver: Callable[[int, Message], None] = self.role.receive
        self.note: Callable[[int, int, int, int, int], None] = self.journal.incidents.note
        if self.peer.site.metrics:
            self._tally = Tally(self.scenario)
            self._tally.warm_up()
        self.inbox.clear()
        self.now = 0
        if self._injections:
            self._injections.reset()

    def _play(self, clock: Clock) -> Status:
        peer = self.peer
        status: Status = "failed"
        reason = f"the {self.name} failed"
        try:
            peer.begin()
            wake = self._lockstep.play() if clock == "lockstep" else play_realtime(self)
            status, reason = "ok" if wake == FINISHED or not peer.site.stop.is_set() else "interrupted", ""
            if self.name == "network":
                self._count_stragglers()
        except RunError as error:
            reason = str(error)
            raise
        finally:
            self.role.close()
            self._drain()
            status = "diverged" if self._diverged else status
            peer.end(status, reason)
            self.courier.post(last=True)
            self.courier.send(at_most=sys.maxsize)
        return status

    def _count_stragglers(self) -> None:
        """Count what was sent before the senders learnt that the run was over."""
        peer = self.peer
        senders = [role for role in ("sensor", "controller", "actuator") if not peer.absent([role])]
        peer.wait_until(lambda: all(peer.heard[role][1].done for role in senders), 1.0)
        peer.wait_until(lambda: False, 0.02)
        while self.inbox:
            self.deliver(self.now, self.inbox.popleft())

    def receive(self, now: int, message: Message) -> None:
        """The role's port."""
        address, codec = self._outlets[message.lane, message.loop]
        self.peer.connection.publish(address, codec.encode(self.peer.run, message))
        if self.on_send:
            self.on_send(message)

    def _on_message(self, codec: Codec, loop: int, payload: bytes, retained: bool) -> None:
        if self.peer.manifest is not None:
            message = codec.decode(0 if retained else self.peer.run, loop, payload)
            if isinstance(message, Message):
                self.inbox.append(message)
            else:
                self._ignored[loop, message, codec.lane % 2 if codec.lane < STATE else -1] += 1

    def _drain(self) -> None:
        for (loop, incident, link), count in self._ignored.items():
            self.note(self.now, loop, incident, link, count)
        self._ignored.clear()
        self.journal.drain()

    def _consume(self, chunk: Chunk) -> None:
        self._diverged |= chunk.table == "incidents" and DIVERGED in chunk.heads["incident"]
        self.courier.add(chunk)
        if self.peer.site.metrics:
            self._tally.add(chunk)
        if self._consumer:
            self._consumer(chunk)

    def _view(self) -> View:
        changes = {"timeline": self._injections.timeline} if self._injections else {}
        is_up = {self.name: self.peer.is_working}
        return View(self.scenario.model_copy(update=changes), self._tally, [self.name], is_up, self.name)


def warm_up(scenario: Scenario) -> None:
    """Compile all that the nodes of this scenario need, and raise whatever building their roles raises."""
    port = bind(Receiver, Receiver(), compiled=False)
    wiring = Wiring(scenario.model_copy(update={"loops": 1}), port, Journal(scenario, lambda _: None))
    wiring.journal.incidents.note(0, 0, 0, 0, 0)
    for name in ROLES:
        role = roles.build(name, wiring)
        bind(Receiver, role), bind(Stepper, role), role.close()
