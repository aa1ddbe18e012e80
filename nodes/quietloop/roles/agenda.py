"""A priority queue of small integers."""

import numpy as np

from quietloop.native import Compiled
from quietloop.parts.units import NEVER


class Agenda(Compiled):
    """A binary heap of fixed capacity. The lowest key comes first, and among equals the earliest pushed."""

    def __init__(self, capacity: int) -> None:
        self.entries = np.empty((capacity, 3), np.int64)
        self.length, self.pushed = 0, 0

    def first_key(self) -> int:
        return self.entries[0, 0] if self.length else NEVER

    def push(self, key: int, item: int) -> None:
        entries, at = self.entries, self.length
        while at and key < entries[(at - 1) >> 1, 0]:
            self.move((at - 1) >> 1, at)
            at = (at - 1) >> 1
        entries[at, 0], entries[at, 1], entries[at, 2] = key, self.pushed, item
        self.length, self.pushed = self.length + 1, self.pushed + 1

    def pop(self) -> int:
        item: int = self.entries[0, 2]
        last, at = self.length - 1, 0
        while 2 * at + 1 < last:
            child = 2 * at + 1
            if child + 1 < last and self.precedes(child + 1, child):
                child += 1
            if self.precedes(last, child):
                break
            self.move(child, at)
            at = child
        self.move(last, at)
        self.length = last
        return item

    def precedes(self, a: int, b: int) -> bool:
        entries = self.entries
        return (entries[a, 0], entries[a, 1]) < (entries[b, 0], entries[b, 1])

    def move(self, source: int, target: int) -> None:
        for column in range(3):
            self.entries[target, column] = self.entries[source, column]
