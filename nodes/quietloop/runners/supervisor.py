"""Starts the five nodes and a broker, records their run, and leaves no process behind."""

import logging
import random
import string
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from quietloop.errors import RunError
from quietloop.parts import catalog
from quietloop.record import Summary
from quietloop.record.folder import Writer
from quietloop.roles.messages import ROLES
from quietloop.runners.address import Address
from quietloop.runners.broker import find_mosquitto, free_port
from quietloop.runners.children import Child, stop_all
from quietloop.runners.core import SHORTEST_PERIOD, SharedCore
from quietloop.runners.notices import Clock
from quietloop.runners.peers import HEARTBEAT, NODES, Site
from quietloop.runners.recorder import Recorder
from quietloop.scenario import Scenario

log = logging.getLogger("quietloop.supervisor")

CAN_FORK = sys.platform == "linux"
"""The libraries of macOS start threads, which no fork survives."""
CONNECT = 3.0
"""Seconds to wait for a broker that should be there."""
FROZEN = 10.0
"""A node that is silent for this many seconds ends the run."""
STOPPING = 3.0
"""The same, once the user has asked to stop."""


class Supervisor:
    """A context in which the broker is up. `stop` asks the run to end early.

    `rig` has the options that make the plant's node a rig's.
    """

    def __init__(
        self, scenario: Scenario, broker: str | None, loop: str | None, stop: threading.Event, rig: Sequence[str] = ()
    ) -> None:
        self._rig, self._forks = rig, CAN_FORK and not rig
        self._parts = "own" if catalog.own_kinds(scenario.table()) else "bundled"
        self._stop, self._stack = stop, ExitStack()
        self._nodes, self._brokers = list[Child](), list[Child]()
        self._is_private = broker is None
        address = Address("127.0.0.1", free_port()) if broker is None else Address.parse(broker)
        # Others may use a given broker. The name is as long as "main", so that messages keep their size.
        name = "main" if broker is None else "".join(random.SystemRandom().choices(string.ascii_lowercase, k=4))
        self.site = Site(address, loop or name)
        self.recorder = Recorder(scenario, self.site)

    def __enter__(self) -> "Supervisor":
        with ExitStack() as stack:
            stack.callback(stop_all, self._brokers)
            if self._is_private:
                self._brokers.append(Child("broker", "quietloop.runners.broker", str(self.site.broker.port)))
            stack.callback(self.recorder.peer.connection.close)
            self.recorder.peer.connection.open(self.site.wait if self._is_private else CONNECT, self._is_stopped)
            if not self._is_private:
                self._claim_name()
                for tail in "manifest", "inject/changes":  # Leave nothing retained.
                    stack.callback(self.recorder.peer.publish, tail, b"", True)
            stack.callback(stop_all, self._nodes)
            self._stack = stack.pop_all()
        return self

    def _claim_name(self) -> None:
        """Our nodes must not join another plant's run."""
        peer = self.recorder.peer
        if peer.wait_until(lambda: peer.manifest, 1.5 * HEARTBEAT):
            raise RunError(f'loop "{self.site.loop}" already has a plant; stop it, or choose another --loop')

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, writer: Writer, clock: Clock, watch: Callable[[Summary], None]) -> Summary:
        peer = self.recorder.peer
        log.info('Loop "%s" on %s', self.site.loop, self.site.broker)
        self._start_nodes(str(writer.folder.resolve() / "scenario.toml"), clock)
        threading.Thread(target=self._pass_on_stop, args=self._nodes[:1], daemon=True).start()

        def check(summary: Summary) -> None:
            watch(summary)
            if core:
                core.review(summary)
            try:
                self._is_stopped()
                if peer.manifest and peer.manifest.start and (silent := self._silent()):
                    raise RunError(peer.blame(silent, self._patience))
            except RunError:
                self._nodes[0].ask_to_stop()
                raise

        self._checked_at = self._awake_since = time.monotonic()
        try:
            peer.join(give_up=self._is_stopped)
            core = self._share_a_core(clock)
            return self.recorder.record(writer, check)
        except RunError as error:
            writer.close(summary := self.recorder.summary("failed", str(error)))
            return summary

    def _start_nodes(self, source: str, clock: Clock) -> None:
        """The first child is the plant, or holds it."""
        broker, loop = str(self.site.broker), self.site.loop
        if self._forks:
            self._nodes.append(Child("", "quietloop.runners.family", self._parts, source, broker, loop, clock))
            return
        common = [source, f"--broker={broker}", f"--loop={loop}", "--supervised"]
        for role in ROLES:
            own = [f"--clock={clock}", f"--expect={','.join(NODES[1:])}", *self._rig] if role == "plant" else []
            self._nodes.append(Child(role, "quietloop", "node", role, *common, *own))

    def _share_a_core(self, clock: Clock) -> SharedCore | None:
        """Several loops work side by side, a user's part may need all cores, and amqtt needs one to itself."""
        scenario, is_lockstep = self.recorder.scenario, clock == "lockstep"
        fits = scenario.loops == 1 and self._parts == "bundled" and (is_lockstep or scenario.period >= SHORTEST_PERIOD)
        if self._forks and fits and (find_mosquitto() or not self._is_private):
            return SharedCore([child.process.pid for child in (*self._brokers, *self._nodes)], is_lockstep)
        return None

    def _pass_on_stop(self, plant: Child) -> None:
        """The plant ends the run, and may have motors, so it hears at once. Nodes that were forked with it do too."""
        while plant.process.poll() is None:
            if self._stop.wait(0.2):
                plant.ask_to_stop()
                break

    def _is_stopped(self) -> bool:
        """Whether the user has asked to stop. Raises if a child has failed."""
        for child in (*self._brokers, *self._nodes):
            if failure := child.failure():
                raise RunError(failure)
        return self._stop.is_set()

    @property
    def _patience(self) -> float:
        return STOPPING if self._stop.is_set() else FROZEN

    def _silent(self) -> list[str]:
        now = time.monotonic()
        if now - self._checked_at > self._patience / 2:  # It was this process that slept, as after Ctrl-Z.
            self._awake_since = now
        self._checked_at = now
        peer = self.recorder.peer
        gone = [role for role, (_, said) in peer.heard.items() if said.done and self._stop.is_set()]
        expected = [role for role in ROLES if role not in gone]
        return peer.absent(expected, self._patience) if now - self._awake_since > self._patience else []
