"""The network's role: the one place that queues, delays, drops and counts."""

import math
from collections.abc import Iterable

import numpy as np

from quietloop.native import Compiled, copy, interpreted
from quietloop.roles.agenda import Agenda
from quietloop.roles.conditions import tabulate
from quietloop.roles.logs import DELIVERED, HEADS, IN_FLIGHT, OVERFLOW, QUEUE
from quietloop.roles.medium import NOTHING, Medium
from quietloop.roles.messages import ACK, ACKNOWLEDGEMENT, EVENT, RX, Message
from quietloop.roles.path import Path
from quietloop.roles.wiring import Wiring
from quietloop.scenario.network import Change

FREE, SPARE = -1, 0
"""The fate of a ticket that is not in use; and the ticket of a message for which there is no room."""


class Network(Compiled):
    """A message crosses the shared medium, if there is one, and then its own path.

    While it is here, a message is a row of the table `messages` under a ticket. It is logged once its fate is
    known, so every message is accounted for exactly once.
    """

    def __init__(self, wiring: Wiring) -> None:
        scenario = self.scenario = wiring.scenario
        self.port, self.log = wiring.port, wiring.journal.log("messages")
        self.lanes = 4 if any(math.isfinite(sending.retry_after) for sending in scenario.senders) else 2
        self.paths = [Path(wiring, loop, lane) for loop in range(scenario.loops) for lane in range(self.lanes)]
        self.starts, self.conditions = tabulate(scenario.network, scenario.timeline)
        self.epoch = 0

        tickets = 2**15 + 2**10 * scenario.loops  # Only those in use take memory.
        self.widths = np.array([len(channels) for channels in scenario.channels])
        self.letters, self.values = np.empty(tickets, HEADS["messages"]), np.empty((tickets, max(self.widths)))
        self.free, self.free_count, self.used = np.empty(tickets, np.int64), 0, 1
        self.is_shared, self.medium = scenario.channel is not None, Medium(wiring, tickets, self.lanes)
        self.flying = Agenda(tickets)

    def receive(self, now: int, message: Message) -> None:
        if self.is_shared:
            self.run_medium(now - 1)  # In real time a wake-up may be late.
        ticket, path = self.take_ticket(), self.paths[message.loop * self.lanes + message.lane]
        letter = self.letters[ticket]
        letter.time, letter.loop, letter.link, letter.kind = now, message.loop, message.lane % 2, message.kind
        letter.seq, letter.tick, letter.stale = message.seq, message.tick, message.stale
        letter.fired, letter.size, letter.fate, letter.copies = message.fired, message.size, IN_FLIGHT, 0
        letter.arrival, letter.gap, letter.asked_delay, letter.asked_loss = -1, -1, 0.0, 0.0
        if message.kind == EVENT:
            letter.gap = now - path.last_event if path.last_event >= 0 else -1
            path.last_event = now
        for i in range(self.values.shape[1]):
            self.values[ticket, i] = message.values[i] if i < len(message.values) else math.nan

        if ticket == SPARE:
            self.settle(ticket, OVERFLOW)
        elif not self.is_shared:
            self.launch(now, ticket)
        elif not self.medium.enqueue(now, ticket, message.loop, message.lane, message.size):
            self.settle(ticket, QUEUE)

    def step(self, now: int) -> int:
        wake = self.run_medium(now) if self.is_shared else self.starts[-1]
        while self.flying.first_key() <= now:
            self.deliver(now, self.flying.pop())
        return min(wake, self.flying.first_key())

    def run_medium(self, now: int) -> int:
        """Play the medium's events up to `now`, each at its own time, and return the time of the next."""
        medium = self.medium
        if medium.background_at < now - 10**9:  # This node joined late, or was frozen.
            medium.background_at = now
        while True:
            due = min(medium.wake(), medium.background_at)
            if due > now:
                return due
            if due == medium.background_at:
                ticket = self.take_ticket()
                self.letters[ticket].loop, self.letters[ticket].fate = -1, FREE
                if ticket != SPARE and not medium.enqueue(due, ticket, -1, 0, medium.background_size):
                    self.return_ticket(ticket)
                medium.draw_background()
                continue
            ticket = medium.advance()
            if ticket != NOTHING and self.letters[ticket].loop < 0:
                self.return_ticket(ticket)
            elif ticket != NOTHING:
                self.launch(due, ticket)

    def launch(self, now: int, ticket: int) -> None:
        while self.starts[self.epoch + 1] <= now:
            self.epoch += 1
        letter = self.letters[ticket]
        path = self.paths[letter.loop * self.lanes + self.lane(ticket)]
        path.carry(now, self.conditions[self.epoch, letter.link], letter)
        if letter.fate == IN_FLIGHT:
            self.flying.push(letter.arrival, ticket)
        else:
            self.settle(ticket, letter.fate)

    def deliver(self, now: int, ticket: int) -> None:
        m = self.letters[ticket]
        values = self.values[ticket, : 0 if m.kind == ACKNOWLEDGEMENT else self.widths[m.link]]
        message = Message(self.lane(ticket) + RX, m.loop, m.kind, m.seq, m.tick, m.stale, 0, m.fired, m.size, values)
        for _ in range(1 + m.copies):
            self.port.receive(now, message)
        m.arrival = now
        self.settle(ticket, DELIVERED)

    def settle(self, ticket: int, fate: int) -> None:
        letter = self.letters[ticket]
        letter.fate = fate
        if fate != DELIVERED:
            letter.arrival, letter.copies = -1, 0
        self.log.add(letter.time, letter.loop)
        self.log.heads[self.log.rows - 1] = letter
        copy(self.log.values[self.log.rows - 1], self.values[ticket])
        self.return_ticket(ticket)

    def lane(self, ticket: int) -> int:
        letter = self.letters[ticket]
        return int(letter.link + (ACK if letter.kind == ACKNOWLEDGEMENT else 0))

    def take_ticket(self) -> int:
        if self.free_count:
            self.free_count -= 1
            return int(self.free[self.free_count])
        if self.used == len(self.free):
            return SPARE
        self.used += 1
        return self.used - 1

    def return_ticket(self, ticket: int) -> None:
        self.letters[ticket].fate = FREE
        if ticket != SPARE:
            self.free[self.free_count] = ticket
            self.free_count += 1

    def close(self) -> None:
        """Log the messages that are still on their way."""
        for ticket in range(1, self.used):
            if self.letters[ticket].fate == IN_FLIGHT:
                self.settle(ticket, IN_FLIGHT)

    @interpreted
    def follow(self, timeline: Iterable[Change]) -> None:
        """Replace the timeline."""
        self.starts, self.conditions = tabulate(self.scenario.network, timeline)
        self.epoch = 0
