"""Running totals over the tables, in constant memory. Summaries, live figures and metrics all read these."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from quietloop.native import Compiled, Matrix, interpreted
from quietloop.parts.streams import GOLDEN, scramble
from quietloop.parts.units import nanoseconds
from quietloop.roles.logs import DELIVERED, FATES, HEADS, IN_FLIGHT, INCIDENTS, MISSED_TICK, Chunk
from quietloop.roles.messages import KINDS
from quietloop.scenario import Scenario

PlantHeads = Annotated[NDArray[Any], HEADS["plant"], 1]
InputHeads = Annotated[NDArray[Any], HEADS["inputs"], 1]
MessageHeads = Annotated[NDArray[Any], HEADS["messages"], 1]
IncidentHeads = Annotated[NDArray[Any], HEADS["incidents"], 1]

PER_OCTAVE, OCTAVES = 64, 32


class Durations(Compiled):
    """A histogram of times, with bins about 1 % wide from 1 µs to an hour. It gives seconds."""

    def __init__(self) -> None:
        self.counts, self.sums = np.zeros((2, PER_OCTAVE * OCTAVES))
        self.count, self.total, self.squares, self.least, self.most = 0, 0.0, 0.0, math.inf, 0.0

    def add(self, nanoseconds: int) -> None:
        seconds = nanoseconds / 1e9
        fraction, octave = math.frexp(1 + max(nanoseconds, 0) / 1e3)
        index = min(int((octave - 2 + 2 * fraction) * PER_OCTAVE), len(self.counts) - 1)
        self.counts[index] += 1
        self.sums[index] += seconds
        self.count, self.total, self.squares = self.count + 1, self.total + seconds, self.squares + seconds**2
        self.least, self.most = min(self.least, seconds), max(self.most, seconds)

    @interpreted
    def bins(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each bin in use, the mean of its times and the number of times up to and in it."""
        used = (self.counts > 0).nonzero()  # Much quicker than on the floats themselves.
        return self.sums[used] / self.counts[used], self.counts[used].cumsum()


class LinkTally(Compiled):
    def __init__(self, channels: int) -> None:
        self.kinds, self.fates = np.zeros(len(KINDS), np.int64), np.zeros(len(FATES), np.int64)
        self.triggers = np.zeros(channels, np.int64)
        self.delay, self.gap = Durations(), Durations()
        self.bytes, self.copies, self.asked_delay, self.asked_loss = 0, 0, 0.0, 0.0

    def add(self, message: Any) -> None:
        self.kinds[message.kind] += 1
        self.fates[message.fate] += 1
        self.bytes, self.copies = self.bytes + message.size, self.copies + message.copies
        for i in range(len(self.triggers)):
            self.triggers[i] += (message.fired >> i) & 1
        if message.gap >= 0:
            self.gap.add(message.gap)
        if message.fate != IN_FLIGHT:
            self.asked_loss += message.asked_loss
        if message.fate == DELIVERED:
            self.delay.add(message.arrival - message.time)
            self.asked_delay += message.asked_delay


class Tally(Compiled):
    """Arrays have a row for each loop. `latest` holds each table's newest row, for gauges."""

    def __init__(self, scenario: Scenario) -> None:
        sizes, loops = scenario.setup.sizes, scenario.loops
        self.period, self.settle, self.states = scenario.period_ns, nanoseconds(scenario.settle), sizes["state"]
        self.ticks, self.settled_ticks = np.zeros((2, loops), np.int64)
        self.squares, self.settled_squares, self.peak, self.settled_peak = np.zeros((4, loops, sizes["output"]))
        self.effort, self.digests = np.zeros((loops, sizes["input"])), np.zeros(loops, np.uint64)
        self.failsafe_ticks, self.saturated_ticks, self.unsafe_ticks = 0, 0, 0
        self.links = [LinkTally(len(channels)) for channels in scenario.channels]
        self.latency = Durations()
        self.airtime, self.wait = np.zeros((2, 3))  # Nanoseconds, for the uplink, downlink and background.
        self.carried = np.zeros(3, np.int64)
        self.incidents = np.zeros((len(INCIDENTS), 3), np.int64)  # On the uplink, the downlink and neither.
        self.missed = np.full(2**12, -1)  # Recent missed ticks, since several nodes may miss the same one.
        self.latest: dict[str, Chunk] = {}

    @interpreted
    def add(self, chunk: Chunk) -> None:
        table, heads, values = chunk
        self.latest[table] = Chunk(table, heads[-1:].copy(), values[-1:].copy())
        if table == "plant":
            self.add_ticks(heads, values)
        elif table == "inputs":
            self.add_inputs(heads)
        elif table == "messages":
            self.add_messages(heads)
        elif table == "incidents":
            self.add_incidents(heads)
        elif table == "channel":
            links = heads["link"] % 3
            self.carried += np.bincount(links, minlength=3)
            self.airtime += np.bincount(links, heads["airtime"], minlength=3)
            self.wait += np.bincount(links, heads["wait"], minlength=3)

    @interpreted
    def warm_up(self) -> None:
        """Load the compiled code now, rather than in the middle of a run."""
        _ = self.add_ticks, self.add_inputs, self.add_messages, self.add_incidents

    def add_ticks(self, heads: PlantHeads, values: Matrix) -> None:
        states, inputs, outputs = self.states, self.effort.shape[1], self.peak.shape[1]
        bits = values.view(np.uint64)
        for row in range(len(heads)):
            head = heads[row]
            loop, is_settled = head.loop, head.time >= self.settle
            self.ticks[loop] += 1
            self.settled_ticks[loop] += is_settled
            self.failsafe_ticks += head.failsafe
            self.saturated_ticks += head.saturated
            self.unsafe_ticks += head.unsafe
            for i in range(states + inputs):
                self.digests[loop] = scramble((self.digests[loop] + GOLDEN) ^ bits[row, i])
            for i in range(inputs):
                self.effort[loop, i] += values[row, states + i] ** 2
            for j in range(outputs):
                error = abs(values[row, states + inputs + outputs + j])
                self.squares[loop, j] += error**2
                self.peak[loop, j] = max(self.peak[loop, j], error)
                if is_settled:
                    self.settled_squares[loop, j] += error**2
                    self.settled_peak[loop, j] = max(self.settled_peak[loop, j], error)

    def add_inputs(self, heads: InputHeads) -> None:
        for head in heads:
            if head.latency >= 0:
                self.latency.add(head.latency)

    def add_messages(self, heads: MessageHeads) -> None:
        for head in heads:
            self.links[head.link].add(head)

    def add_incidents(self, heads: IncidentHeads) -> None:
        for head in heads:
            if head.incident == MISSED_TICK:
                tick = head.time // self.period
                if self.missed[tick % len(self.missed)] == tick:
                    continue
                self.missed[tick % len(self.missed)] = tick
            self.incidents[head.incident, head.link] += head.count
