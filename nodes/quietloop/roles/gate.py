"""The receiving end of a link: it lets through only what is new, timely and finite."""

import math

import numpy as np

from quietloop.native import Compiled, copy
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.logs import DUPLICATE, EARLY, LATE, MALFORMED
from quietloop.roles.messages import ACK, ACKNOWLEDGEMENT, KEEP_ALIVE, Message, with_size
from quietloop.roles.wiring import Wiring

CLOCK_ERROR = 250_000_000
"""A message may seem this many nanoseconds early, since a node only estimates the plant's time."""


class Gate(Compiled):
    """Messages are ordered by the tick of their sample and then by seq, so a sender may restart."""

    def __init__(self, wiring: Wiring, loop: int, link: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop, link)
        sending = scenario.senders[link]
        self.port, self.incidents, self.loop, self.link = wiring.port, wiring.journal.incidents, loop, link
        self.period, self.timeout = scenario.period_ns, nanoseconds(scenario.timeout)
        self.quantizer = wiring.quantizer(loop, link)
        self.value, self.decoded = np.zeros((2, setup.sizes["channel"]))
        self.tick, self.stale, self.seq = -1, 0, -1
        self.acknowledges, self.owed = nanoseconds(sending.retry_after) != NEVER, -1
        self.topic_length = wiring.topic_length(link + ACK)

    def admit(self, now: int, message: Message) -> bool:
        """If the message is fit for use, make it `value` and `tick`. If not, count it."""
        fault = self.fault(now, message)
        if fault >= 0:
            self.incidents.note(now, self.loop, fault, self.link, 1)
            return False
        copy(self.value, self.decoded)
        self.tick, self.stale, self.seq = message.tick, message.stale, message.seq
        if self.acknowledges and (message.kind != KEEP_ALIVE or self.owed >= 0):
            self.owed = message.seq
        return True

    def fault(self, now: int, message: Message) -> int:
        order, newest = (message.tick - message.stale, message.seq), (self.tick - self.stale, self.seq)
        if message.tick * self.period > now + CLOCK_ERROR:
            return EARLY
        if order == newest:
            return DUPLICATE
        if order < newest or now - message.tick * self.period > self.timeout:
            return LATE
        self.quantizer.decode(message.values, self.decoded)
        for value in self.decoded:
            if not math.isfinite(value):
                return MALFORMED
        return -1

    def answer(self, now: int) -> None:
        """Send the acknowledgement that is owed, if any."""
        if self.owed >= 0:
            ack = Message(self.link + ACK, self.loop, ACKNOWLEDGEMENT, self.owed, 0, 0, 0, 0, 0, self.value[:0])
            self.owed = -1
            self.port.receive(now, with_size(ack, self.topic_length, True))
