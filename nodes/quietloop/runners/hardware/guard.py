"""Decides what the motors get. It touches no device and no clock; times are in seconds since the start."""

import math
from collections.abc import Sequence

from quietloop.runners.hardware.driver import OFF, Pair
from quietloop.runners.hardware.settings import Limits, show

AXES = ("pitch", "yaw")
ROTORS = ("front", "tail")
TAKE_OFF = 3.0
"""Arming lapses if no command has come in this time."""
TOP_SPEED = 50.0
"""No airframe turns faster than this, in rad/s, so a reading that says so is wrong."""
STUCK_SHARE, STUCK_TIME = 0.75, 1.0
"""An axis must move by a count in this time, while its rotor has this share of the full voltage."""


class Guard:
    """Armed, it waits for a first command, then flies until the first fault. Nothing undoes a fault.

    Unarmed, it keeps the motors off and finds no fault, so that the rig can be moved by hand.
    """

    def __init__(self, limits: Limits, armed: bool, full_voltage: float = math.inf) -> None:
        self.limits, self.armed = limits, armed
        self.full_voltage = min(full_voltage, limits.voltage)
        self.fault: str | None = None
        self.is_flying = False
        self.volts = OFF
        self._issued_at = self._read_at = 0.0
        self._angles: Sequence[float] | None = None
        self._free_at = [0.0, 0.0]

    def trip(self, fault: str | None) -> None:
        if fault and self.armed and not self.fault:
            self.fault, self.is_flying, self.volts = fault, False, OFF

    def command(self, now: float, volts: Pair, age: float) -> None:
        """Take the voltages of a command that is `age` old."""
        if not all(map(math.isfinite, volts)):
            self.trip(f"a command is not finite: {volts}")
        self.watch(now)  # A command that comes after the deadline is too late, however fresh.
        if late := self.limits.breach(command_age=age):
            if not self.is_flying:
                return  # The nodes may be slow at their first tick.
            self.trip(f"the commands stopped: {late}")
        if self.armed and not self.fault:
            self._issued_at = now - age
            front, tail = (max(-self.full_voltage, min(self.full_voltage, value)) for value in volts)
            self.is_flying, self.volts = True, (front, tail)

    def reading(self, now: float, measurements: Sequence[float], age: float) -> None:
        """Take pitch, yaw and their rates, from counts that are at most `age` old."""
        pitch, yaw, pitch_rate, yaw_rate = measurements
        if self.is_flying and (stale := self.limits.breach(reading_age=age)):
            self.trip(f"the readings stopped: {stale}")
        for axis, before in enumerate(self._angles or ()):
            name, step = AXES[axis], measurements[axis] - before
            if not abs(step) <= TOP_SPEED * max(now - self._read_at, 0.002):
                self.trip(f"an impossible reading: {name} jumped by {show(name, step)}")
            if step or abs(self.volts[axis]) < STUCK_SHARE * self.full_voltage:
                self._free_at[axis] = now
            elif now - self._free_at[axis] > STUCK_TIME:
                push = f"{show('voltage', self.volts[axis])} on the {ROTORS[axis]} rotor"
                self.trip(f"{name} does not move under {push}: is it locked, or its encoder unplugged?")
        self._angles, self._read_at = (pitch, yaw), now - age
        self.trip(self.limits.breach(pitch=pitch, yaw=yaw, pitch_rate=pitch_rate, yaw_rate=yaw_rate))

    def watch(self, now: float) -> None:
        if not self.is_flying and now > TAKE_OFF:
            self.trip(f"no timely command came in the first {TAKE_OFF:g} s")
        elif self.is_flying and (late := self.limits.breach(command_age=now - self._issued_at)):
            self.trip(f"the commands stopped: {late}")
