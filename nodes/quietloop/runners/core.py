"""Keeps a loop's processes on one core, on Linux. They take turns, and waking another core costs more than a turn."""

import os
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress

import psutil

from quietloop.record import Summary

SHORTEST_PERIOD = 1e-3
"""Seconds. One core has no room for quicker ticks."""
OVERLOAD = 0.2
"""Once this share of recent ticks is missed, the loop gets all cores back for good."""


class SharedCore:
    """Moves the processes `roots`, and all that they have started, to the core that is least busy now."""

    def __init__(self, roots: Iterable[int], is_lockstep: bool) -> None:
        self._roots, self._allowed = list(roots), sorted(os.sched_getaffinity(0))
        self._ticks = self._missed = 0
        busy = dict(enumerate(psutil.cpu_percent(0.1, percpu=True)))
        core = min(self._allowed, key=lambda core: busy.get(core, 0) + random.SystemRandom().random())
        for pid in self._family():
            with suppress(OSError):
                os.sched_setaffinity(pid, [core])
                if is_lockstep:  # A process that is woken then lets the last one finish, which saves switching.
                    os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))

    def review(self, summary: Summary) -> None:
        """Call this a few times a second."""
        ticks, missed = summary["ticks"] - self._ticks, summary["missed_ticks"] - self._missed
        if ticks + missed < 100:
            return
        self._ticks, self._missed = summary["ticks"], summary["missed_ticks"]
        if missed > OVERLOAD * ticks:
            for pid in self._family():
                with suppress(OSError):
                    os.sched_setaffinity(pid, self._allowed)
            self._roots.clear()

    def _family(self) -> Iterator[int]:
        for root in self._roots:
            yield root
            with suppress(psutil.Error):
                yield from [child.pid for child in psutil.Process(root).children(recursive=True)]
