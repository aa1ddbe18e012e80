"""Save the state of a started part and return to it, so that the part can be tried out on a future."""

from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import numpy as np

from quietloop.native import Bound, bind, contract


class Checkpoint:
    """A compiled state is all arrays, which are copied in place. A plain Python state is copied deeply."""

    def __init__(self, part: Bound) -> None:
        self.arrays: list[Any] = []
        self.plain: list[SimpleNamespace] = []
        self.in_place: dict[int, Any] = {}
        self._collect(part)
        self.saved_arrays = [array.copy() for array in self.arrays]
        self.saved_plain: list[dict[str, Any]] = []

    def _collect(self, item: Any) -> None:
        from quietloop.native.objects import Native

        if id(item) in self.in_place:
            return
        if isinstance(item, Native):
            self.in_place[id(item)] = item
            for member in vars(item).values():
                if isinstance(member, np.ndarray):
                    self.in_place[id(member)] = member
                    self.arrays.append(member)
                self._collect(member)
        elif isinstance(item, SimpleNamespace):
            self.in_place[id(item)] = item
            self.plain.append(item)
            self._collect(list(vars(item).values()))
        elif isinstance(item, list | tuple):
            for member in item:
                self._collect(member)

    @contract
    def save(self) -> None:
        for saved, array in zip(self.saved_arrays, self.arrays, strict=True):
            saved[...] = array
        self.saved_plain = [deepcopy(vars(state), dict(self.in_place)) for state in self.plain]

    @contract
    def restore(self) -> None:
        """Return to the last `save`. Each `save` is good for one return."""
        for saved, array in zip(self.saved_arrays, self.arrays, strict=True):
            array[...] = saved
        for values, state in zip(self.saved_plain, self.plain, strict=True):
            vars(state).clear()
            vars(state).update(values)


def checkpoint(part: Bound) -> Bound:
    """A `Checkpoint` of `part` that compiled code can call."""
    return bind(Checkpoint, Checkpoint(part), compiled=False)
