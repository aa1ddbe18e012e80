"""One role for all the loops of a run."""

from typing import Any

import numpy as np

from quietloop.native import Compiled, interpreted
from quietloop.parts.units import NEVER
from quietloop.roles.messages import FINISHED, Message


class Fleet(Compiled):
    """Steps each member when its `wake` time comes, earliest first and then by number.

    A tournament tree finds the earliest, so an event costs next to the same for any number of loops.
    """

    def __init__(self, members: list[Any]) -> None:
        self.members = members
        self.leaves = 1 << (len(members) - 1).bit_length()
        self.wakes = np.full(self.leaves, NEVER)
        self.wakes[: len(members)] = [member.wake for member in members]
        winners = [0] * self.leaves + list(range(self.leaves))
        for node in range(self.leaves - 1, 0, -1):
            winners[node] = min(winners[2 * node : 2 * node + 2], key=self.wakes.__getitem__)
        self.winners = np.array(winners)

    def receive(self, now: int, message: Message) -> None:
        self.members[message.loop].receive(now, message)
        self.reschedule(message.loop)

    def step(self, now: int) -> int:
        while FINISHED < self.wakes[self.winners[1]] <= now:
            loop = self.winners[1]
            self.members[loop].step(now)
            self.reschedule(loop)
        return self.wakes[self.winners[1]]  # type: ignore[no-any-return]

    def reschedule(self, loop: int) -> None:
        wakes, winners = self.wakes, self.winners
        wakes[loop] = self.members[loop].wake
        node = (self.leaves + loop) >> 1
        while node:
            left, right = winners[2 * node], winners[2 * node + 1]
            winners[node] = left if wakes[left] <= wakes[right] else right
            node >>= 1

    @interpreted
    def close(self) -> None:
        """Log whatever is pending at the end of the run."""
        for member in self.members:
            if hasattr(member, "close"):
                member.close()
