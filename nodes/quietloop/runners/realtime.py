"""The `realtime` clock: a role steps when a message comes or its deadline does."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from quietloop.roles.logs import MISSED_TICK
from quietloop.roles.messages import FINISHED, STATE

if TYPE_CHECKING:
    from quietloop.runners.node import Node


def play_realtime(node: "Node") -> int:
    """Return the role's last wake time. Deadlines are absolute, so lateness never adds up."""
    peer, inbox, period, end = node.peer, node.inbox, node.scenario.period_ns, node.scenario.end_ns
    with suppress(OSError):
        Path("/proc/self/timerslack_ns").write_text("1000")  # Linux wakes a sleeper 50 µs late by default.
    now = peer.now()
    wake = unjudged = max(0, now)
    while wake != FINISHED and not peer.is_over:
        node.poll(max(0, wake - now) / 1e9)  # A message that is waiting comes before a time-out.
        now = peer.now()
        if now < wake and not inbox:
            continue
        now = node.now = max(0, now)
        due = min(wake, now)
        while inbox:
            message = inbox.popleft()
            node.deliver(now, message)
            if message.lane == STATE:
                due = min(due, message.tick * period)
        if now >= end and node.name not in ("plant", "sensor"):
            wake = now + 10**9  # Nothing that acts after the last tick can matter.
            continue
        wake = node.step(now)
        now = peer.now()
        for time in range(max(due, unjudged), min(now - period, end), period):
            node.note(time, 0, MISSED_TICK, -1, 1)
            unjudged = time + period
    return wake
