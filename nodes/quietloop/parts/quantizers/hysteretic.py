"""A logarithmic quantizer that does not chatter."""

import math

import numpy as np

from quietloop.native import Vector
from quietloop.parts import Setup, State
from quietloop.parts.quantizers.logarithmic import Logarithmic


class Hysteretic(Logarithmic):
    """The logarithmic values q_n, and q_n (1 + delta) between them: levels 2n - 1 and 2n.

    The output keeps its value for as long as that is within delta |x| of x, and zero until |x| reaches
    `smallest`. It then moves, level by level, to the first value that is close enough. A signal that hovers
    at a boundary therefore changes the level once, not on every tick.

    Source: Hayakawa, Ishii and Tsumura, "Adaptive quantized control for nonlinear uncertain systems" (2009).
    """

    def init(self, setup: Setup) -> State:
        return State(levels=np.zeros(setup.sizes["channel"]))

    def encode(self, state: State, values: Vector, levels: Vector) -> None:
        delta = self.delta()
        for i in range(len(values)):
            size = abs(values[i])
            level = abs(state.levels[i]) if state.levels[i] * values[i] > 0 else 0.0
            n = self.nearest(i, size)
            if n == 0 or (level == 0 and size < self.smallest[i]):
                level = 0.0
            elif not math.isfinite(size):
                level = size
            else:
                level = min(max(level, 2 * n - 3, 1), 2 * n + 1)
                while self.value(i, level) < (1 - delta) * size:
                    level += 1
                while level > 1 and self.value(i, level) > (1 + delta) * size:
                    level -= 1
            levels[i] = state.levels[i] = math.copysign(level, values[i])

    def decode(self, state: State, levels: Vector, values: Vector) -> None:
        for i in range(len(levels)):
            values[i] = math.copysign(self.value(i, abs(levels[i])), levels[i])

    def value(self, i: int, level: float) -> float:
        return self.magnitude(i, np.ceil(level / 2)) * (1 if level % 2 else 1 + self.delta())
