"""The Quanser Aero 2."""

from typing import Annotated

from quietloop.parts.plants.aero import Aero
from quietloop.parts.units import NonNegative, Number, PerOutput, Positive, Share, positive


class Aero2(Aero):
    """The equations of `aero.py`, with Quanser's inertias, damping and stiffness.

    The rotors and the friction, here and in `aero.py`, are what `quietloop identify` finds in a real flight
    (docs/identify.md). The biases belong to that one rig, and are left out.
    """

    pitch_inertia: Positive = 0.02319
    yaw_inertia: Positive = 0.02381
    pitch_damping: NonNegative = 0.00199
    yaw_damping: NonNegative = 0.00192
    pitch_stiffness: Number = 0.00744
    kpp: Number = 0.00106
    kpy: Number = 0.00036
    kyp: Number = -0.00049
    kyy: Number = 0.00131
    thrust_curve: Share = 1

    counts_per_turn: Annotated[PerOutput, positive] = (2880, 4096)
