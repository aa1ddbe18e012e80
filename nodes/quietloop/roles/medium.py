"""The channel that loops share: it carries one message at a time, and the others wait."""

import math

import numpy as np

from quietloop.native import Compiled
from quietloop.parts.streams import Streams
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.agenda import Agenda
from quietloop.roles.messages import DOWNLINK, UPLINK, packet_size
from quietloop.roles.wiring import Wiring
from quietloop.scenario.network import Channel

NOTHING = -1
_UNUSED = Channel(rate=1, slot=1)
_WAITING = np.dtype([(name, "<i8") for name in ("since", "airtime", "queue", "loop", "link")])


class Medium(Compiled):
    """A message is known by its ticket. Each lane of each loop is a sender, and the background is the last.

    Under "priority" the lowest sender that waits goes next, and is never interrupted, as on a CAN bus. Under
    "tdma" the senders take turns in slots of fixed length; a message takes as many of its slots as it needs.
    """

    def __init__(self, wiring: Wiring, tickets: int, lanes: int) -> None:
        scenario = wiring.scenario
        channel = scenario.channel or _UNUSED
        self.log, self.limit = wiring.journal.log("channel"), channel.queue
        self.byte_time, self.overhead = 8e9 / channel.rate, channel.overhead
        self.is_fifo, self.is_tdma = channel.access == "fifo", channel.access == "tdma"
        self.lanes, self.senders = lanes, lanes * scenario.loops + (channel.background > 0)
        self.slot = nanoseconds(channel.slot) if channel.slot else self._slot(wiring, channel)
        self.free_at, self.queued = np.zeros((2, self.senders), np.int64)
        self.waiting, self.agenda = np.empty(tickets, _WAITING), Agenda(tickets)
        self.clock, self.serving, self.busy_until = 0, NOTHING, 0

        self.background_size = channel.background_size - channel.overhead
        self.background_gap = max(1.0, channel.background_size * self.byte_time / (channel.background or 1))
        self.random = Streams(scenario.seed, "background")
        self.background_at = 0 if channel.background else NEVER

    @staticmethod
    def _slot(wiring: Wiring, channel: Channel) -> int:
        """Time for the longer link's message with 32-bit counters and, if it is quantized, 16-bit levels."""
        scenario = wiring.scenario
        sizes = [
            packet_size(wiring.topic_length(link), 26 + len(scenario.channels[link]) * (3 if whole else 9))
            for link in (UPLINK, DOWNLINK)
            for whole in [scenario.senders[link].quantizer.whole]
        ]
        return math.ceil((max(sizes) + channel.overhead) * 8e9 / channel.rate)

    def enqueue(self, now: int, ticket: int, loop: int, lane: int, size: int) -> bool:
        """Queue a message, unless its queue is full. Loop -1 is the background."""
        sender = loop * self.lanes + lane if loop >= 0 else self.senders - 1
        queue = 0 if self.is_fifo else sender
        if self.queued[queue] >= self.limit:
            return False
        self.queued[queue] += 1
        self.clock = max(self.clock, now)
        entry = self.waiting[ticket]
        entry.since, entry.queue, entry.loop, entry.link = now, queue, loop, lane % 2 if loop >= 0 else -1
        entry.airtime = max(1, round((size + self.overhead) * self.byte_time))
        self.agenda.push(self.book(now, sender, entry.airtime) if self.is_tdma else queue, ticket)
        return True

    def book(self, now: int, sender: int, airtime: int) -> int:
        """Take the sender's next free slots, and return when the message is through."""
        frame, offset = self.slot * self.senders, self.slot * sender
        first = (max(now, self.free_at[sender]) - offset + frame - 1) // frame
        whole_slots, rest = divmod(airtime - 1, self.slot)
        self.free_at[sender] = done = (first + whole_slots) * frame + offset + rest + 1
        return int(done)

    def wake(self) -> int:
        if self.is_tdma:
            return self.agenda.first_key()
        if self.serving != NOTHING:
            return self.busy_until
        return self.clock if self.agenda.length else NEVER

    def advance(self) -> int:
        """Do what is due at `wake()`. Return the ticket of a message that is now through, or NOTHING."""
        self.clock = self.wake()
        if self.serving != NOTHING:
            ticket, self.serving = self.serving, NOTHING
            return ticket
        ticket = self.agenda.pop()
        entry = self.waiting[ticket]
        start = self.clock - entry.airtime if self.is_tdma else self.clock
        self.queued[entry.queue] -= 1
        head = self.log.add(start, entry.loop)
        head.link, head.wait, head.airtime = entry.link, start - entry.since, entry.airtime
        head.queued = self.agenda.length
        if self.is_tdma:
            return ticket
        self.serving, self.busy_until = ticket, start + entry.airtime
        return NOTHING

    def draw_background(self) -> None:
        self.background_at += round(min(-self.background_gap * math.log(self.random.uniform(0)), 1e18))
