"""The sending end of a link: quantizer, trigger, keep-alives and retries."""

import math

import numpy as np

from quietloop.native import Compiled, Vector, clip, copy
from quietloop.parts.triggers import Offer
from quietloop.parts.units import NEVER, nanoseconds
from quietloop.roles.messages import EVENT, KEEP_ALIVE, MAX_LEVEL, RETRY, Message, with_size
from quietloop.roles.wiring import Wiring


class Sender(Compiled):
    """Keep-alives and retries carry the present value on all channels: it costs no more than an old one."""

    def __init__(self, wiring: Wiring, loop: int, link: int) -> None:
        scenario, setup = wiring.scenario, wiring.setup(loop, link)
        sending, channels = scenario.senders[link], setup.sizes["channel"]
        self.port, self.loop, self.link = wiring.port, loop, link
        self.topic_length, self.period = wiring.topic_length(link), scenario.period
        self.quantizer, self.whole = wiring.quantizer(loop, link), sending.quantizer.whole
        self.trigger = setup.start(sending.trigger)

        half_tick = scenario.period_ns // 2  # A deadline falls on the nearest tick.
        self.min_interval = nanoseconds(sending.trigger.min_interval)
        self.max_interval = nanoseconds(sending.trigger.max_interval) - half_tick
        self.keep_alive = nanoseconds(sending.keep_alive_after(scenario.period)) - half_tick
        self.retry_after = nanoseconds(sending.retry_after)
        self.retries = sending.retries if self.retry_after != NEVER else 0

        self.levels, self.value, self.held_levels, self.held, self.threshold = np.zeros((5, channels))
        self.fire, self.fired_at = np.zeros(channels, np.bool_), np.zeros(channels, np.int64)
        self.seq, self.sent_at, self.event_seq, self.retries_left = 0, 0, 0, 0
        self.founded_levels, self.has_guessed = np.zeros(channels), False
        self.insists = False  # Set by a role that has its own way to tell that a message was lost.

    def offer(self, now: int, tick: int, stale: int, value: Vector, error: Vector, advance: bool) -> bool:
        """Send `value` if there is a reason to. Return False if it is not finite, and so cannot be sent."""
        self.quantizer.encode(value, self.levels)
        for i in range(len(value)):
            if not math.isfinite(value[i]):
                return False
            if self.whole:
                self.levels[i] = clip(self.levels[i], MAX_LEVEL)
        self.quantizer.decode(self.levels, self.value)

        offer = Offer(tick * self.period, self.value, self.held, error, stale == 0)
        self.trigger.check(offer, self.fire, self.threshold)
        fired = self.take_fired(now)
        if fired:
            self.event_seq, self.retries_left = self.seq, self.retries
            self.send(now, EVENT, tick, stale, fired)
        elif self.retries_left and now - self.sent_at >= self.retry_after:
            self.retries_left -= 1
            self.send(now, RETRY, tick, stale, 0)
        elif self.insists:
            self.send(now, RETRY, tick, stale, 0)
        elif now - self.sent_at >= self.keep_alive:
            self.send(now, KEEP_ALIVE, tick, stale, 0)
        if stale == 0:
            copy(self.founded_levels, self.held_levels)
        self.has_guessed = stale > 0 and (self.has_guessed or self.sent_at == now)
        if advance:
            self.trigger.update(self.period, offer)
        return True

    def take_fired(self, now: int) -> int:
        """Apply the least and greatest interval to the trigger's verdict, and hold the channels that fire."""
        fired = 0
        for i in range(len(self.fire)):
            since = now - self.fired_at[i]
            if self.seq == 0 or since >= self.max_interval or (self.fire[i] and since >= self.min_interval):
                fired |= 1 << i
                self.fired_at[i], self.held[i], self.held_levels[i] = now, self.value[i], self.levels[i]
        return fired

    def send(self, now: int, kind: int, tick: int, stale: int, fired: int) -> None:
        if kind != EVENT:
            copy(self.held, self.value)
            copy(self.held_levels, self.levels)
        message = Message(self.link, self.loop, kind, self.seq, tick, stale, 0, fired, 0, self.held_levels)
        self.seq, self.sent_at = self.seq + 1, now
        self.port.receive(now, with_size(message, self.topic_length, self.whole))

    def retract(self, now: int, tick: int, stale: int) -> None:
        """Go back to what was held at the last sample."""
        copy(self.levels, self.founded_levels)
        self.quantizer.decode(self.levels, self.value)
        self.send(now, RETRY, tick, stale, 0)

    def acknowledge(self, seq: int) -> None:
        if self.event_seq <= seq < self.seq:
            self.retries_left = 0
