"""Gathers the nodes' telemetry into a run's folder."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from quietloop.errors import RunError
from quietloop.parts.units import NEVER
from quietloop.record import Summary
from quietloop.record.folder import Writer, new_folder
from quietloop.record.summary import UNFINISHED, Status, summarize
from quietloop.record.tally import Tally
from quietloop.roles.messages import ROLES
from quietloop.runners.metrics import View
from quietloop.runners.notices import Telemetry
from quietloop.runners.peers import ABSENT, Follower, Site
from quietloop.runners.telemetry import Unpacker
from quietloop.scenario import Scenario
from quietloop.scenario.network import Change

log = logging.getLogger("quietloop.recorder")

SAVE_EVERY = 0.25
LINGER = 2.5
"""Seconds to wait for the last telemetry of a run."""


class Recorder:
    def __init__(self, scenario: Scenario, site: Site) -> None:
        self.scenario, self.peer = scenario, Follower("recorder", scenario, site)
        self.tally, self._unpacker = Tally(scenario), Unpacker(scenario)
        self.tally.warm_up()
        self._writer: Writer | None = None
        self._next_seq, self._finished, self._gaps, self._clock = dict[int, int](), set[str](), 0, "realtime"
        for role in ROLES:
            self.peer.listen(f"telemetry/{role}", partial(self._on_telemetry, role))

    def serve(self, parent: Path) -> None:
        """Record one run in a new folder in `parent`. If the scenario is endless, record each next run too."""
        peer = self.peer
        peer.connection.open(peer.site.wait, peer.site.stop.is_set)
        try:
            while not peer.site.stop.is_set():
                peer.join()
                if peer.manifest:
                    writer = Writer(new_folder(self.scenario.name, parent=parent), self.scenario)
                    log.info("Recording in %s", writer.folder)
                    self.record(writer)
                if self.scenario.ticks != NEVER:
                    break
        finally:
            peer.connection.close()

    def record(self, writer: Writer, watch: Callable[[Summary], None] | None = None) -> Summary:
        """Record the run that has been joined, to its end. `watch` sees the figures so far, and may raise."""
        peer = self.peer
        self.tally, self._writer = Tally(self.scenario), writer
        self._next_seq, self._finished, self._gaps = {}, set(), 0
        self._clock, peer.is_ready = peer.manifest.clock if peer.manifest else self._clock, True
        ending: tuple[Status, str] = "interrupted", ""
        try:
            peer.beat()
            while not peer.is_over:
                writer.save(summary := self.summary(*UNFINISHED))
                if watch:
                    watch(summary)
                peer.wait_until(lambda: peer.is_over, SAVE_EVERY)
        except RunError as error:
            ending = "failed", str(error)
            raise
        finally:
            with suppress(RunError):
                present = set(ROLES) - set(peer.absent(ROLES))
                peer.wait_until(lambda: present <= self._finished, LINGER)
            if ending[0] != "failed" and peer.manifest and peer.manifest.status:
                ending = peer.manifest.status, peer.manifest.reason
            self._writer = None
            writer.close(summary := self.summary(*ending))
        return summary

    def summary(self, status: Status, reason: str) -> Summary:
        return summarize(self.scenario, self.tally, self._clock, status, reason) | {"telemetry_gaps": self._gaps}

    def view(self) -> View:
        """For metrics: the recorder speaks for each node that serves none itself, such as a rig's."""
        peer, writer, lately = self.peer, self._writer, time.monotonic() - ABSENT
        heard = dict(peer.heard)
        others = {role: at > lately for role, (at, said) in heard.items() if role in ROLES and not said.metrics}
        if peer.manifest and "plant" not in heard:  # A user's own plant may send nothing but its manifest.
            others["plant"] = peer.manifest_at > lately
        scenario = writer.scenario if writer else self.scenario
        return View(scenario, self.tally, list(others), {"recorder": peer.is_working, **others})

    def _on_telemetry(self, role: str, payload: bytes, retained: bool) -> None:
        telemetry = Telemetry.parse(payload)
        if telemetry is None or telemetry.run != self.peer.run or self._writer is None:
            return
        skipped = telemetry.seq - self._next_seq.get(telemetry.node, 0)
        if skipped < 0:
            return
        self._next_seq[telemetry.node], self._gaps = telemetry.seq + 1, self._gaps + skipped
        if chunk := self._unpacker.chunk(telemetry):
            self.tally.add(chunk)
            self._writer.add(chunk)
        if telemetry.change:
            with suppress(ValidationError):
                self._writer.add_change(Change.model_validate(telemetry.change))
        if telemetry.last:
            self._finished.add(role)
