"""Being part of a run: the plant leads it, and every other node follows."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from quietloop.errors import InputError, RunError
from quietloop.record.summary import Status
from quietloop.roles.messages import ROLES, check_loop_name
from quietloop.runners.address import Address
from quietloop.runners.connection import Connection
from quietloop.runners.notices import Clock, Manifest, Presence
from quietloop.runners.wire import RUN_IDS
from quietloop.scenario import Scenario

HEARTBEAT = 0.2
ABSENT = 1.0
"""A node that has not been heard for this many seconds is taken to be gone."""
DRIFT = 2e-4
"""The most by which two clocks are taken to differ in rate."""

NODES = (*ROLES, "recorder")


@dataclass(frozen=True)
class Site:
    """Where a node runs, and on what terms."""

    broker: Address
    loop: str = "main"
    wait: float = 60
    """Seconds to wait for the broker or for another node."""
    stop: threading.Event = field(default_factory=threading.Event)
    metrics: str | None = None
    """Where to serve metrics, as `[HOST:]PORT`."""

    def __post_init__(self) -> None:
        check_loop_name(self.loop)


class Peer:
    """A node's connection, its heartbeat, and what it knows of the run and of the others."""

    def __init__(self, role: str, scenario: Scenario, site: Site) -> None:
        self.role, self.site, self.hash = role, site, scenario.hash()
        self.connection = Connection(site.broker)
        self.manifest: Manifest | None = None
        self.heard: dict[str, tuple[float, Presence]] = {}
        self.is_ready = self.is_done = False
        self._offset, self._latest, self._beat_at = 0, 0, 0.0
        self._spacing = scenario.period / math.ceil(scenario.period / 0.01)  # Divides a period, and is short.
        self.listen("manifest", self._on_manifest)
        # Each message holds up a tick, so a node hears only those whom it may have to wait for.
        for other in NODES if role in ("plant", "network", "recorder") else ["recorder"]:
            self.listen(f"status/{other}", partial(self._on_presence, other))

    @property
    def run(self) -> int:
        return self.manifest.run if self.manifest else 0

    @property
    def is_over(self) -> bool:
        return self.site.stop.is_set() or self.manifest is None or self.manifest.status is not None

    @property
    def is_working(self) -> bool:
        """Whether this node has its broker and keeps polling it. Another thread may ask."""
        return self.connection.is_up and time.monotonic() < self._beat_at + ABSENT

    def now(self) -> int:
        """Nanoseconds since tick 0 on the plant's clock, as well as this node can tell. It never goes back."""
        self._latest = max(self._latest, time.perf_counter_ns() - self._offset)
        return self._latest - self.manifest.start if self.manifest and self.manifest.start else 0

    def listen(self, tail: str, handler: Callable[[bytes, bool], None]) -> None:
        self.connection.handlers[f"ql/{self.site.loop}/{tail}"] = handler

    def publish(self, tail: str, payload: bytes, retain: bool = False) -> None:
        self.connection.publish(f"ql/{self.site.loop}/{tail}", payload, retain)

    def next_slot(self, now: float, part: float = 0.0) -> float:
        """When to do a chore next: `part` of the way into this node's own share of a heartbeat, and between ticks."""
        phase = (NODES.index(self.role) + part) / len(NODES) * HEARTBEAT
        to_share = HEARTBEAT - (now - phase) % HEARTBEAT
        run_time = self.now() / 1e9 + to_share
        to_lull = (self._spacing / 2 - run_time) % self._spacing
        return now + to_share + to_lull

    def poll(self, timeout: float) -> None:
        if (now := time.monotonic()) >= self._beat_at:
            self._beat_at = self.next_slot(now)
            self.beat()
        self.connection.poll(min(timeout, self._beat_at - now, HEARTBEAT / 4))

    def beat(self) -> None:
        if self.manifest and self.is_ready:
            presence = Presence(run=self.run, done=self.is_done, metrics=self.site.metrics is not None)
            self.publish(f"status/{self.role}", presence.pack())

    def wait_until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Keep up the connection and the heartbeat until `condition` holds. Return whether it did in time."""
        deadline = time.monotonic() + timeout
        while not condition():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self.poll(left)
        return True

    def absent(self, roles: Iterable[str], silence: float = ABSENT) -> list[str]:
        """Those of `roles` that have not been heard in this run, or not lately."""
        since = time.monotonic() - silence
        present = [role for role, (at, said) in self.heard.items() if at >= since and said.run == self.run]
        return [role for role in roles if role not in present]

    def blame(self, missing: Iterable[str], seconds: float) -> str:
        if not self.connection.is_up:
            return f"lost the broker at {self.site.broker}: {self.connection.trouble}"
        place = f'loop "{self.site.loop}" at {self.site.broker}'
        return f"no word from the {', '.join(missing)} of {place} for {seconds:g} s"

    def _on_presence(self, role: str, payload: bytes, retained: bool) -> None:
        presence = Presence.parse(payload)
        if presence and not retained and presence.run == self.run:
            self.heard[role] = time.monotonic(), presence

    def _on_manifest(self, payload: bytes, retained: bool) -> None:
        raise NotImplementedError

    def join(self, give_up: Callable[[], bool] | None = None) -> None:
        """Come to a run that has not ended, unless stopped."""
        raise NotImplementedError

    def begin(self) -> None:
        """Say that this node is ready, and return when the run has a start."""
        raise NotImplementedError

    def end(self, status: Status, reason: str = "") -> None:
        """Say that this node has sent all that it will."""
        self.is_done = True
        self.beat()


class Leader(Peer):
    """The plant. It makes the run, and starts it when the `expected` nodes are ready."""

    manifest: Manifest

    def __init__(self, scenario: Scenario, site: Site, clock: Clock, expected: Iterable[str]) -> None:
        super().__init__("plant", scenario, site)
        self.expected, self.rival = list(expected), False
        self._offset = time.perf_counter_ns() - time.time_ns()
        run = random.SystemRandom().choice(RUN_IDS)
        self.manifest = Manifest(run=run, now=0, scenario=self.hash, clock=clock)

    def join(self, give_up: Callable[[], bool] | None = None) -> None:
        self.is_ready = True

    def begin(self) -> None:
        earliest, stop = time.monotonic() + 1.5 * HEARTBEAT, self.site.stop  # Time to hear another plant.

        def can_begin() -> bool:
            return stop.is_set() or (time.monotonic() > earliest and not self.absent(self.expected))

        if not self.wait_until(can_begin, self.site.wait + HEARTBEAT * 2):
            raise RunError(self.blame(self.absent(self.expected), self.site.wait))
        self._announce(start=time.perf_counter_ns() - self._offset + 50_000_000)

    def end(self, status: Status, reason: str = "") -> None:
        if self.manifest.start or not self.rival:  # The manifest that is retained belongs to the other plant.
            self._announce(status=status, reason=reason)
            super().end(status)

    def beat(self) -> None:
        self._announce()
        super().beat()

    def _announce(self, **changes: object) -> None:
        self.manifest = self.manifest.model_copy(update={"now": time.perf_counter_ns() - self._offset, **changes})
        self.publish("manifest", self.manifest.pack(), retain=True)

    def _on_manifest(self, payload: bytes, retained: bool) -> None:
        other = Manifest.parse(payload)
        if other is None or retained or other.run == self.run or other.status:
            return
        self.rival = True
        if (other.start or 2**63, other.run) < (self.manifest.start or 2**63, self.run):
            raise RunError(f'loop "{self.site.loop}" already has a plant; stop it, or choose another --loop')


class Follower(Peer):
    """Any other node. It stays with its run for as long as that run's plant is heard."""

    def __init__(self, role: str, scenario: Scenario, site: Site) -> None:
        super().__init__(role, scenario, site)
        self.manifest_at = 0.0

    def join(self, give_up: Callable[[], bool] | None = None) -> None:
        self.manifest, self.is_ready, self.is_done = None, False, False
        if not self.wait_until(lambda: self.manifest or (give_up or self.site.stop.is_set)(), self.site.wait):
            raise RunError(self.blame(["plant"], self.site.wait))

    def begin(self) -> None:
        self.is_ready = True
        self.beat()
        while not self.is_over and not (self.manifest and self.manifest.start):
            self.poll(HEARTBEAT)

    def beat(self) -> None:
        super().beat()
        if not self.is_over and time.monotonic() - self.manifest_at > self.site.wait:
            self.wait_until(lambda: time.monotonic() - self.manifest_at < ABSENT, HEARTBEAT / 2)  # If we slept.
            if time.monotonic() - self.manifest_at > self.site.wait:
                raise RunError(self.blame(["plant"], self.site.wait))

    def _on_manifest(self, payload: bytes, retained: bool) -> None:
        manifest, arrival = Manifest.parse(payload), time.perf_counter_ns()
        if manifest is None or (manifest.run != self.run and (retained or manifest.status)):
            return
        silence = time.monotonic() - self.manifest_at
        if self.manifest is None:
            if manifest.scenario not in (None, self.hash):
                raise InputError(
                    f'the plant of loop "{self.site.loop}" runs another scenario; '
                    "give every node the same scenario and the same --set options"
                )
            self._offset, self._latest = arrival - manifest.now, 0
        elif self.manifest.status:
            return
        elif manifest.run != self.run:
            if silence > ABSENT and time.monotonic() - self.connection.up_since > ABSENT:
                ending = {"status": "failed", "reason": "the plant stopped, and another took its place"}
                self.manifest = self.manifest.model_copy(update=ending)
            return
        self.manifest = manifest
        if not retained:
            # The quickest manifest tells the time best. The estimate may creep back only as fast as clocks drift.
            self._offset = min(arrival - manifest.now, self._offset + round(min(silence, 10) * DRIFT * 1e9))
            self.manifest_at = time.monotonic()
