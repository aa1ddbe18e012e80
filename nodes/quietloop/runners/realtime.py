"""The `realtime` clock: a role steps when a message comes or its deadline does."""

from typing import TYPE_CHECKING

from quietloop.roles.logs import MISSED_TICK
from quietloop.roles.messages import FINISHED, STATE

if TYPE_CHECKING:
    from quietloop.runners.node import Node


def play_realtime(node: "Node") -> int:
    """Return the role's last wake time. Deadlines are absolute, so lateness never adds up."""
    peer, inbox, period, end = node.peer, node.inbox, node.scenario.period_ns, node.scenario.end_ns
    wake = joined = max(0, peer.now())
    while wake != FINISHED and not peer.is_over:
        now = peer.now()
        if now < wake and not inbox:
            node.poll((wake - now) / 1e9)
            continue
        if not inbox:
            node.poll(0)  # A message that is waiting comes before a time-out.
        now = node.now = max(0, peer.now())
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
        for time in range(max(due, joined), min(peer.now() - period, end), period):
            node.note(time, 0, MISSED_TICK, -1, 1)
    return wake
