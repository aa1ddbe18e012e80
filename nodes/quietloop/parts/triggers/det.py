"""Dynamic event triggering (DET)."""

import math
from typing import Annotated

import numpy as np

from quietloop.native import Flags, Vector
from quietloop.parts import Setup, State
from quietloop.parts.triggers import Deviation, Offer, Trigger, fire_beyond, or_tolerance
from quietloop.parts.units import NonNegative, PerOutput, Positive, non_negative


class Det(Trigger):
    """With tracking error e, E = |value - held|^2 and q = s sum_j h_j e_j^2:

        fire when  lambda (E - q - floor^2) > w
        w' = -a w + b (q - E),   w >= 0

    w is a budget that small deviations fill and large ones spend. Per channel, each has its own w, its own E,
    and the one term of q that has its number (counted round again where there are more channels than outputs).

    Source: (19) of the paper in `adet.py`, with s constant. The floor is our addition: without it w decays to
    zero, and after about two minutes the trigger fires on nearly every tick.
    """

    sensitivity: Positive = 1  # lambda
    decay: NonNegative = 0.1  # a, 1/s
    refill: NonNegative = 0.01  # b, 1/s
    budget: NonNegative | None = None  # w(0); by default the link's tolerance, squared
    floor: Deviation = None
    error_weight: Annotated[PerOutput, non_negative] = 1  # h
    share: NonNegative = 0.6  # s
    per_channel: bool = True

    def init(self, setup: Setup) -> State:
        channels = setup.sizes["channel"]
        w = np.full(channels, setup.tolerance**2 if self.budget is None else self.budget)
        return State(w=w, q=np.zeros(channels), floor=or_tolerance(self.floor, setup))

    def share_at(self, error: Vector) -> float:
        return self.share

    def check(self, state: State, offer: Offer, fire: Flags, threshold: Vector) -> None:
        e, h = offer.error, self.error_weight
        s, joint = self.share_at(e), 0.0
        for j in range(len(e)):
            joint += h[j] * e[j] ** 2
        j = 0
        for i in range(len(fire)):
            state.q[i] = s * (h[j] * e[j] ** 2 if self.per_channel else joint)
            threshold[i] = math.sqrt(state.w[i] / self.sensitivity + state.q[i] + state.floor[i] ** 2)
            j = j + 1 if j + 1 < len(e) else 0
        fire_beyond(threshold, offer, self.per_channel, fire)

    def update(self, state: State, dt: float, offer: Offer) -> None:
        joint = 0.0
        for i in range(len(state.w)):
            joint += (offer.value[i] - offer.held[i]) ** 2
        for i in range(len(state.w)):
            E = (offer.value[i] - offer.held[i]) ** 2 if self.per_channel else joint
            w = state.w[i] + dt * (-self.decay * state.w[i] + self.refill * (state.q[i] - E))
            state.w[i] = max(w, 0.0)
