"""The `lockstep` clock: virtual time over real MQTT.

One token goes round the roles in the order in which `sim` steps them, skipping those with nothing to do. It
carries the time, each role's wake time, and the list of messages that are on their way. MQTT orders messages
only within a topic, so the holder waits for those that the token names, and takes them in that order.
"""

import time
from collections import defaultdict, deque
from typing import TYPE_CHECKING, Any

import msgpack

from quietloop.errors import RunError
from quietloop.roles import ROUND
from quietloop.roles.messages import FINISHED, LANES, ROLES, Message
from quietloop.runners.wire import unpack

if TYPE_CHECKING:
    from quietloop.runners.node import Node

STALL = 10.0
"""Seconds without the token after which the plant ends the run."""

_TURNS = [ROLES.index(role) for role in ROUND]
_RECEIVERS = [ROLES.index(lane.receiver) for lane in LANES]


class Lockstep:
    def __init__(self, node: "Node") -> None:
        self.node, self.me = node, ROLES.index(node.name)
        self._tokens, self._pack = deque[list[Any]](maxlen=1), msgpack.Packer().pack
        self._arrived = defaultdict[tuple[int, int], deque[Message]](deque)
        node.peer.listen(f"clock/{node.name}", self._on_token)

    def play(self) -> int:
        """Return the role's last wake time."""
        try:
            return self._take_turns()
        finally:
            self.node.peer.connection.cork(False)

    def _take_turns(self) -> int:
        node, me, connection = self.node, self.me, self.node.peer.connection
        self._arrived.clear()
        if node.name == "plant":
            self._tokens.append([0, 0, [0] * len(ROLES), []])
        mail = list[Any]()
        node.on_send = lambda message: mail.append((message.lane, message.loop))
        while self._wait_for(self._tokens):
            now, turn, wakes, mail = self._tokens.pop()
            connection.cork(True)
            while _TURNS[turn] == me:
                letters, mail = mail, []
                for lane, loop in letters:
                    if _RECEIVERS[lane] != me:
                        mail.append((lane, loop))
                    elif message := self._take(lane, loop):
                        node.deliver(now, message)
                    else:
                        return 0
                node.now = now
                wakes[me] = node.step(now)
                if wakes[me] == FINISHED:
                    return FINISHED
                now, turn = _next_turn(now, turn, wakes, mail)
            node.peer.publish(f"clock/{ROUND[turn]}", self._pack([node.peer.run, now, turn, wakes, mail]))
            connection.cork(False)
        return 0

    def _take(self, lane: int, loop: int) -> Message | None:
        """The next message of this lane and loop, unless the run ends first."""
        inbox, waiting = self.node.inbox, self._arrived[lane, loop]
        while not waiting:
            if not (inbox or self._wait_for(inbox)):
                return None
            message = inbox.popleft()
            self._arrived[message.lane, message.loop].append(message)
        return waiting.popleft()

    def _wait_for(self, queue: deque[Any]) -> bool:
        """Return whether the run still goes on."""
        peer, deadline = self.node.peer, time.monotonic() + STALL
        while not peer.is_over:
            if queue:
                return True
            if self.node.name == "plant" and time.monotonic() > deadline:
                missing = peer.absent(ROLES[1:])
                raise RunError(peer.blame(missing, STALL) if missing else "a lockstep message was lost on the way")
            self.node.poll(1.0)
        return False

    def _on_token(self, payload: bytes, retained: bool) -> None:
        match unpack(payload):
            case [run, int(now), int(turn), list(wakes), list(mail)] if (
                run == self.node.peer.run
                and not retained
                and 0 <= now < 2**62
                and 0 <= turn < len(ROUND)
                and [type(wake) for wake in wakes] == [int] * len(ROLES)
                and all(map(_is_letter, mail))
            ):
                self._tokens.append([now, turn, wakes, mail])


def _is_letter(letter: Any) -> bool:
    return type(letter) is list and [*map(type, letter)] == [int, int] and 0 <= letter[0] < len(LANES)


def _next_turn(now: int, turn: int, wakes: list[int], mail: list[Any]) -> tuple[int, int]:
    """The next turn whose role has mail or is due. If there is none, time moves on to the earliest wake."""
    addressed = {_RECEIVERS[lane] for lane, _ in mail}
    if not addressed and min(wakes) > now:
        now, turn = min(wakes), -1
    while True:
        turn = (turn + 1) % len(ROUND)
        if _TURNS[turn] in addressed or wakes[_TURNS[turn]] <= now:
            return now, turn
