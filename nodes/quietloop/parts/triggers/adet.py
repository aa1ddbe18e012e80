"""Adaptive dynamic event triggering (ADET)."""

import math

from quietloop.native import Vector
from quietloop.parts.triggers.det import Det
from quietloop.parts.units import NonNegative


class Adet(Det):
    """The rule of `det.py`, whose s falls as the tracking error e grows, so that it fires more readily then:

        s = least_share + (share - least_share) exp(-share_decay |e|^2)

    Source: "Composite Learning-Based Incremental Neural Control for 2-DOF Helicopter with Adaptive Dynamic
    Event-Triggering and Input Saturation", (18) and (19). Its values are sensitivity 0.1, budget 5, floor 0.
    """

    least_share: NonNegative = 0.05
    share_decay: NonNegative = 10  # 1/rad^2

    def share_at(self, error: Vector) -> float:
        squares = 0.0
        for e in error:
            squares += e**2
        return self.least_share + (self.share - self.least_share) * math.exp(-self.share_decay * squares)
