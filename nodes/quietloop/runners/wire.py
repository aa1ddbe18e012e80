"""Messages as bytes: a MessagePack array of the version, the run and the lane's fields."""

import math
from typing import Any

import msgpack
import numpy as np

from quietloop.roles.logs import MALFORMED, OTHER_RUN
from quietloop.roles.messages import (
    ACKNOWLEDGEMENT,
    ECHO,
    INPUT,
    LANES,
    MAX_LEVEL,
    RETRY,
    SAFE,
    STATE,
    Message,
    packet_size,
)
from quietloop.scenario import Scenario

VERSION = 1
MAX_PAYLOAD = 1024
RUN_IDS = range(2**16, 2**32)
"""All of these take five bytes, so the size of a message does not depend on its run."""

_NO_VALUES = np.zeros(0)


def unpack(payload: bytes) -> Any:
    """The value in `payload`, or None if it holds none."""
    try:
        return msgpack.unpackb(payload)
    except (ValueError, TypeError):
        return None


class Codec:
    """One lane's messages, for one scenario."""

    def __init__(self, scenario: Scenario, lane: int, topic_length: int) -> None:
        self.lane, self.topic_length = lane, topic_length
        fields = LANES[lane].fields
        if lane >= STATE:
            counted = {STATE: ["measurement"], INPUT: ["input"], ECHO: ["input", "output"]}[lane]
            self.width, self.whole = sum(scenario.setup.sizes[what] for what in counted), False
        else:
            self.width, self.whole = len(scenario.channels[lane % 2]), scenario.senders[lane % 2].quantizer.whole
        self.has_values = "values" in fields
        ranges = {
            "kind": range(SAFE + 1 if lane >= INPUT else RETRY + 1),
            "tick": range(-1 if lane >= INPUT else 0, min(scenario.ticks, 2**61 // scenario.period_ns)),
            "fired": range(2**self.width),
        }
        self.integers = [
            (Message._fields.index(name), ranges.get(name, range(2**48))) for name in fields if name != "values"
        ]
        self._pack = msgpack.Packer().pack

    def encode(self, run: int, message: Message) -> bytes:
        items: list[Any] = [VERSION, run, *[message[index] for index, _ in self.integers]]
        if self.has_values:
            items.append((message.values.astype(np.int64) if self.whole else message.values).tolist())
        return self._pack(items)  # type: ignore[no-any-return]

    def decode(self, run: int, loop: int, payload: bytes) -> Message | int:
        """The message, or the incident as which it is to be ignored."""
        items = unpack(payload) if len(payload) <= MAX_PAYLOAD else None
        if type(items) is not list or len(items) != 2 + len(self.integers) + self.has_values:
            return MALFORMED
        if type(items[0]) is not int or items[0] != VERSION or type(items[1]) is not int:
            return MALFORMED
        if items[1] != run:
            return OTHER_RUN
        size = packet_size(self.topic_length, len(payload))
        kind = 0 if self.has_values else ACKNOWLEDGEMENT
        fields: list[Any] = [self.lane, loop, kind, 0, 0, 0, 0, 0, size, _NO_VALUES]
        for (index, allowed), item in zip(self.integers, items[2:], strict=False):
            if type(item) is not int or item not in allowed:
                return MALFORMED
            fields[index] = item
        if self.has_values:
            values = items[-1]
            if type(values) is not list or len(values) != self.width or not all(map(self._is_value, values)):
                return MALFORMED
            fields[-1] = np.array(values, np.float64)
        message = Message._make(fields)
        return message if message.stale <= max(message.tick, 0) else MALFORMED

    def _is_value(self, value: Any) -> bool:
        if type(value) not in (int, float) or not math.isfinite(value):
            return False
        return not self.whole or (abs(value) <= MAX_LEVEL and value == int(value))
