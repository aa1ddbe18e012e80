"""For a link whose last channels are whole numbers already."""

import numpy as np

from quietloop.native import Vector, copy
from quietloop.parts import Setup, State
from quietloop.parts.quantizers import Quantizer


class Partial(Quantizer):
    """The first `channels` pass through `inner`, `width` at a time. The others are only rounded."""

    inner: Quantizer
    channels: int
    width: int

    def init(self, setup: Setup) -> State:
        return State(inner=setup.where(sizes={**setup.sizes, "channel": self.width}).start(self.inner))

    def encode(self, state: State, values: Vector, levels: Vector) -> None:
        for i in range(0, self.channels, self.width):
            state.inner.encode(values[i : i + self.width], levels[i : i + self.width])
        for i in range(self.channels, len(values)):
            levels[i] = np.floor(values[i] + 0.5)

    def decode(self, state: State, levels: Vector, values: Vector) -> None:
        for i in range(0, self.channels, self.width):
            state.inner.decode(levels[i : i + self.width], values[i : i + self.width])
        copy(values[self.channels :], levels[self.channels :])
