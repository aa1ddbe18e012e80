"""Occasional smooth pulses, meant as a disturbance."""

import math
from typing import Self

import numpy as np
from pydantic import model_validator

from quietloop.native import Matrix
from quietloop.parts import Setup, State
from quietloop.parts.references import Reference
from quietloop.parts.settings import BadKey
from quietloop.parts.streams import Streams
from quietloop.parts.units import Interval, PerOutput

DRAWN = 1024
"""After this many gusts, the sequence starts over."""


class Gusts(Reference):
    """One gust in each stretch of `every` seconds, which starts at a random time t0 and lasts `length`:

        r = a (1 - cos(2 pi (t - t0) / length)) / 2

    For each gust and output, the seed draws the peak a evenly from between -amplitude and amplitude.
    """

    amplitude: PerOutput = 1
    every: Interval = 15
    length: Interval = 2

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.length > self.every:
            raise BadKey("length", f"must not exceed the time between gusts, every = {self.every:g} s")
        return self

    def init(self, setup: Setup) -> State:
        draws = Streams(setup.seed, setup.loop, "gusts", count=DRAWN * (1 + len(self.amplitude))).states / 2.0**64
        draws = np.reshape(draws, (DRAWN, -1))
        return State(starts=draws[:, 0] * (self.every - self.length), peaks=(2 * draws[:, 1:] - 1) * self.amplitude)

    def at(self, state: State, t: float, r: Matrix) -> None:
        number, w = math.floor(t / self.every), 2 * math.pi / self.length
        age = t - number * self.every - state.starts[number % DRAWN]
        value = rate = acceleration = 0.0
        if 0 < age < self.length:
            cos = math.cos(w * age)
            value, rate, acceleration = (1 - cos) / 2, w * math.sin(w * age) / 2, w**2 * cos / 2
        for j in range(len(self.amplitude)):
            peak = state.peaks[number % DRAWN, j]
            r[0, j], r[1, j], r[2, j] = peak * value, peak * rate, peak * acceleration
