"""The joint angles that take a two-link arm's tip round a square."""

import math

import numpy as np

from quietloop.errors import InputError
from quietloop.native import Matrix
from quietloop.parts import Setup, State
from quietloop.parts.plants.flexible_arm import arm_of
from quietloop.parts.references import Reference
from quietloop.parts.units import Interval, Number, Positive


class SquarePath(Reference):
    """The tip goes anticlockwise from the lower left corner, lap after lap. With links of length l:

        q2 = acos((X^2 + Y^2) / (2 l^2) - 1),   q1 = atan2(Y, X) - q2 / 2

    Progress along a side is s, from 0 to 1, or if `smooth` 10 s^3 - 15 s^4 + 6 s^5, which stops at each corner.
    """

    left: Positive = 2  # m; to the right of the base, where atan2 is continuous
    bottom: Number = -2.5  # m
    side: Positive = 5  # m
    side_time: Interval = 5
    smooth: bool = False

    def init(self, setup: Setup) -> State:
        length = arm_of(setup, "square-path").length
        corners = (self.left, self.bottom) + self.side * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        if (farthest := np.hypot(*corners.T).max()) >= 2 * length:
            raise InputError(
                f"reference: a corner of the square is {farthest:.3g} m from the base, and the arm reaches less "
                f"than {2 * length:g} m; reduce reference.side or reference.left"
            )
        return State(length=length, corners=corners)

    def at(self, state: State, t: float, r: Matrix) -> None:
        T, corners, length = self.side_time, state.corners, state.length
        sides = math.floor(t / T)
        s, k = t / T - sides, sides % 4
        along, speed, push = s, 1 / T, 0.0
        if self.smooth:
            along = s**3 * (10 - 15 * s + 6 * s**2)
            speed, push = 30 * (s * (1 - s)) ** 2 / T, 60 * s * (1 - s) * (1 - 2 * s) / T**2
        dX, dY = corners[k + 1, 0] - corners[k, 0], corners[k + 1, 1] - corners[k, 1]
        X, Y = corners[k, 0] + along * dX, corners[k, 1] + along * dY

        # cos q2 and the tip's bearing, each with its first and second derivative along the side.
        squared, outward = X**2 + Y**2, X * dX + Y * dY
        cos, cos1, cos2 = squared / (2 * length**2) - 1, outward / length**2, (self.side / length) ** 2
        bearing1 = (X * dY - Y * dX) / squared
        bearing2 = -2 * bearing1 * outward / squared
        sin = math.sqrt(1 - cos**2)
        elbow1 = -cos1 / sin
        elbow2 = -(cos2 + cos * elbow1**2) / sin

        r[0, 1], r[1, 1], r[2, 1] = math.acos(cos), elbow1 * speed, elbow2 * speed**2 + elbow1 * push
        r[0, 0] = math.atan2(Y, X) - r[0, 1] / 2
        r[1, 0] = bearing1 * speed - r[1, 1] / 2
        r[2, 0] = bearing2 * speed**2 + bearing1 * push - r[2, 1] / 2
