"""Seeded random numbers. Each use has a stream of its own, so that one never shifts another."""

import hashlib
import math

import numpy as np

from quietloop.native import Compiled

GOLDEN, FIRST, SECOND = (
    np.uint64(0x9E3779B97F4A7C15),
    np.uint64(0xBF58476D1CE4E5B9),
    np.uint64(0x94D049BB133111EB),
)


def scramble(word: np.uint64) -> np.uint64:
    """SplitMix64's output function: each bit of `word` changes about half the bits of the result."""
    word = (word ^ (word >> np.uint64(30))) * FIRST
    word = (word ^ (word >> np.uint64(27))) * SECOND
    return word ^ (word >> np.uint64(31))


class Streams(Compiled):
    """`count` independent SplitMix64 streams (Steele, Lea and Flood, 2014), determined by `name`."""

    def __init__(self, *name: object, count: int = 1) -> None:
        self.states = np.frombuffer(hashlib.shake_128(repr(name).encode()).digest(8 * count), "<u8").copy()

    def uniform(self, stream: int) -> float:
        """A draw from (0, 1), ends excluded."""
        self.states[stream] += GOLDEN
        return (float(scramble(self.states[stream]) >> np.uint64(12)) + 0.5) / 2.0**52

    def normal(self, stream: int) -> float:
        """A standard normal draw, by Box and Muller's method."""
        return math.sqrt(-2 * math.log(self.uniform(stream))) * math.cos(2 * math.pi * self.uniform(stream))
