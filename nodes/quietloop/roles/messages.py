"""Who sends what to whom, and how many bytes that takes."""

import re
from typing import NamedTuple

from quietloop.errors import InputError
from quietloop.native import Vector, contract

ROLES = ("plant", "sensor", "controller", "actuator", "network")


class Lane(NamedTuple):
    topic: str
    sender: str
    receiver: str
    fields: tuple[str, ...]
    """What its messages hold on the wire, after the version and the run."""


_SAMPLE = ("kind", "seq", "tick", "fired", "values")
_COMMAND = ("kind", "seq", "tick", "stale", "fired", "values")

LANES = (
    Lane("uplink/tx", "sensor", "network", _SAMPLE),
    Lane("downlink/tx", "controller", "network", _COMMAND),
    Lane("uplink/ack/tx", "controller", "network", ("seq",)),
    Lane("downlink/ack/tx", "actuator", "network", ("seq",)),
    Lane("uplink/rx", "network", "controller", _SAMPLE),
    Lane("downlink/rx", "network", "actuator", _COMMAND),
    Lane("uplink/ack/rx", "network", "sensor", ("seq",)),
    Lane("downlink/ack/rx", "network", "controller", ("seq",)),
    Lane("state", "plant", "sensor", ("tick", "values")),
    Lane("input", "actuator", "plant", ("kind", "seq", "tick", "stale", "age", "values")),
    Lane("echo", "actuator", "sensor", ("kind", "seq", "tick", "stale", "age", "values")),
)
# Indices into LANES. A link's number is that of its first lane; add ACK, RX or both for the others.
UPLINK, DOWNLINK, ACK, RX, STATE, INPUT, ECHO = 0, 1, 2, 4, 8, 9, 10

KINDS = ("event", "keep_alive", "retry", "ack")
EVENT, KEEP_ALIVE, RETRY, ACKNOWLEDGEMENT = range(4)
DRIVEN, SAFE = range(2)
"""The kinds of input."""

MAX_LEVEL = 2**31 - 1
FINISHED = -1
"""What the plant's `step` returns once the run is over."""


class Message(NamedTuple):
    """One message of any lane. A field that the lane does not have is zero."""

    lane: int
    loop: int
    kind: int
    seq: int
    tick: int
    """The tick that the values are for. In an input, that of the command behind it, or -1."""
    stale: int
    """How many ticks before `tick` the sample behind a command was taken."""
    age: int
    """In an input: microseconds from `tick` to now."""
    fired: int
    """Bit i is set if channel i fired."""
    size: int
    """Bytes of the MQTT packet."""
    values: Vector
    """Valid only during the call that passes it."""


class Receiver:
    @contract
    def receive(self, now: int, message: Message) -> None:
        """Take note of a message. A role sends nothing here, which keeps the order of events one and the same
        under every clock."""


class Stepper:
    @contract
    def step(self, now: int) -> int:
        """Do all that is due by `now`. Return when something is due next, barring messages."""
        raise NotImplementedError


def check_loop_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
        raise InputError(f"--loop {name}: use 1 to 32 letters, digits, hyphens or underscores")


def topic(name: str, loop: int, loops: int, tail: str) -> str:
    """Where loop number `loop` of a run called `name` publishes. Several loops get numbered names."""
    return f"ql/{name}/{tail}" if loops == 1 else f"ql/{name}.{loop:0{len(str(loops - 1))}}/{tail}"


def integer_size(value: float) -> int:
    """Bytes of an integer in MessagePack."""
    if -32 <= value < 128:
        return 1
    if -128 <= value < 256:
        return 2
    if -(2**15) <= value < 2**16:
        return 3
    return 5 if -(2**31) <= value < 2**32 else 9


def payload_size(message: Message, whole: bool) -> int:
    """Bytes of a message on a link, in step with `runners.wire`. `whole` says that its values are integers."""
    size = 1 + 1 + 5 + integer_size(message.seq)  # The array's header, the version, the run and seq.
    if message.kind == ACKNOWLEDGEMENT:
        return size
    size += 1 + integer_size(message.tick) + integer_size(message.fired) + (1 if len(message.values) < 16 else 3)
    if message.lane == DOWNLINK:
        size += integer_size(message.stale)
    for value in message.values:
        size += integer_size(value) if whole else 9
    return size


def packet_size(topic_length: int, payload: int) -> int:
    """Bytes of an MQTT 3.1.1 PUBLISH packet at QoS 0."""
    remaining = 2 + topic_length + payload
    return remaining + (2 if remaining < 128 else 3 if remaining < 128**2 else 4)


def with_size(message: Message, topic_length: int, whole: bool) -> Message:
    m, size = message, packet_size(topic_length, payload_size(message, whole))
    return Message(m.lane, m.loop, m.kind, m.seq, m.tick, m.stale, m.age, m.fired, size, m.values)
