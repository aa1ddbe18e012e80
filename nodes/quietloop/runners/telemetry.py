"""Carries a role's log rows to the recorder."""

import random
from collections import deque
from typing import Any

import numpy as np

from quietloop.roles.logs import FATES, HEADS, INCIDENTS, Chunk, columns
from quietloop.roles.messages import KINDS
from quietloop.runners.notices import Telemetry
from quietloop.runners.peers import HEARTBEAT, Peer
from quietloop.scenario import Scenario

MAX_BACKLOG = 16 * 2**20


class Courier:
    """Holds telemetry while no recorder is listening, up to MAX_BACKLOG bytes, and drops the oldest beyond."""

    def __init__(self, peer: Peer) -> None:
        self._peer, self._node, self._seq = peer, random.SystemRandom().getrandbits(32), 0
        self._backlog, self._bytes = deque[bytes](), 0

    def add(self, chunk: Chunk) -> None:
        self.post(table=chunk.table, heads=chunk.heads.tobytes(), values=chunk.values.tobytes())

    def post(self, **content: Any) -> None:
        self._backlog.append(Telemetry(run=self._peer.run, node=self._node, seq=self._seq, **content).pack())
        self._seq, self._bytes = self._seq + 1, self._bytes + len(self._backlog[-1])
        while self._bytes > MAX_BACKLOG:
            self._bytes -= len(self._backlog.popleft())

    def send(self, at_most: int = 20) -> None:
        peer = self._peer
        heard_at = peer.heard.get("recorder", (0.0,))[0]
        is_listening = heard_at > peer.connection.up_since and not peer.absent(["recorder"], 3 * HEARTBEAT)
        if peer.connection.is_up and (is_listening or peer.is_over):
            for _ in range(min(at_most, len(self._backlog))):
                self._bytes -= len(self._backlog[0])
                peer.publish(f"telemetry/{peer.role}", self._backlog.popleft())


class Unpacker:
    """Turns telemetry back into rows. Compiled code indexes arrays with them, so they are checked first."""

    def __init__(self, scenario: Scenario) -> None:
        self._widths = {table: len(signals) for table, signals in columns(scenario).items()}
        self._loops = scenario.loops

    def chunk(self, telemetry: Telemetry) -> Chunk | None:
        table = telemetry.table
        if table not in HEADS:
            return None
        rows, rest = divmod(len(telemetry.heads), HEADS[table].itemsize)
        if rest or not rows or len(telemetry.values) != 8 * rows * self._widths[table]:
            return None
        heads = np.frombuffer(telemetry.heads, HEADS[table]).copy()
        may_be_none = -1 if table in ("channel", "incidents") else 0
        ranges = {
            "time": (0, 2**62),
            "loop": (may_be_none, self._loops),
            "link": (may_be_none, 2),
            "kind": (0, len(KINDS)),
            "fate": (0, len(FATES)),
            "incident": (0, len(INCIDENTS)),
        }
        for name in ranges.keys() & set(heads.dtype.names or ()):
            if heads[name].min() < ranges[name][0] or heads[name].max() >= ranges[name][1]:
                return None
        return Chunk(table, heads, np.frombuffer(telemetry.values).reshape(rows, self._widths[table]).copy())
