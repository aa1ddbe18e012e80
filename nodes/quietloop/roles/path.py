"""What one lane of one loop does to a message: loss, delay and duplication, after Linux's netem."""

import math
from typing import Any

from quietloop.native import Compiled
from quietloop.parts.streams import Streams
from quietloop.roles.conditions import NORMAL, UNIFORM
from quietloop.roles.logs import BURST, IN_FLIGHT, MODEL, OUTAGE, RANDOM
from quietloop.roles.wiring import Wiring
from quietloop.scenario.network import LINKS

LOSS, DELAY, DUPLICATION = range(3)
"""A stream for each. Loss draws once for every message, so a seed drops the same ones whatever else changes."""


class Path(Compiled):
    def __init__(self, wiring: Wiring, loop: int, lane: int) -> None:
        network, link = wiring.scenario.network, lane % 2
        self.model = wiring.setup(loop, link).start(getattr(network, LINKS[link]).model or network.model)
        self.random = Streams(wiring.scenario.seed, loop, "path", lane, count=3)
        self.in_burst, self.last_arrival, self.last_event = False, 0, -1

    def carry(self, now: int, faults: Any, letter: Any) -> None:
        """Decide the fate of a message that leaves at `now`, and when and how often it arrives."""
        transit = self.model.transit(now / 1e9, letter.size)
        is_lost = self.loses(faults.loss, faults.burst)
        delay = max(0.0, transit + faults.delay + self.deviation(faults.jitter, faults.distribution))
        is_copied = faults.duplicate > 0 and self.random.uniform(DUPLICATION) < faults.duplicate
        if faults.outage or not delay < 1e9:
            letter.fate, letter.asked_loss = OUTAGE if faults.outage else MODEL, 1.0
            return
        letter.asked_delay, letter.asked_loss = transit + faults.delay, faults.loss
        if is_lost:
            letter.fate = BURST if faults.burst else RANDOM
            return
        arrival = now + round(delay * 1e9)
        letter.arrival = arrival if faults.reorder else max(arrival, self.last_arrival)
        letter.fate, letter.copies = IN_FLIGHT, is_copied
        self.last_arrival = max(letter.arrival, self.last_arrival)

    def loses(self, loss: float, burst: float) -> bool:
        """Independent losses, or the Gilbert-Elliott chain that has this rate and this mean burst length."""
        chance = loss
        if burst and 0 < loss < 1:
            leave = min(1 / burst, (1 - loss) / loss)  # A high rate needs long bursts.
            chance = 1 - leave if self.in_burst else leave * loss / (1 - loss)
        self.in_burst = self.random.uniform(LOSS) < chance
        return self.in_burst

    def deviation(self, jitter: float, distribution: float) -> float:
        """A draw with mean zero. `jitter` is its half-width if it is uniform, or else its standard deviation."""
        if not jitter:
            return 0.0
        if distribution == UNIFORM:
            return jitter * (2 * self.random.uniform(DELAY) - 1)
        if distribution == NORMAL:
            return jitter * self.random.normal(DELAY)
        pareto: float = self.random.uniform(DELAY) ** (-1 / 3)  # Of shape 3: mean 3/2, variance 3/4.
        return jitter * (pareto - 1.5) / math.sqrt(0.75)
