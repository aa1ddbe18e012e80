"""A device behind its guard. Nothing else in quietloop writes to a motor."""

import ctypes
import sys
import time

import numpy as np

from quietloop.errors import RunError
from quietloop.native import Vector
from quietloop.parts.encoders import Encoders
from quietloop.runners.hardware.driver import Pair
from quietloop.runners.hardware.guard import AXES, Guard
from quietloop.runners.hardware.settings import RigSettings, show
from quietloop.scenario import Scenario

REST_TIME, REST_COUNTS = 1.0, 2
"""At rest, an encoder stays within this many counts for this many seconds."""


class Rig:
    """Opening it zeroes the encoders where the rig stands. Times are in seconds since the start of the flight."""

    def __init__(self, settings: RigSettings, scenario: Scenario, armed: bool) -> None:
        model = settings.model(scenario)
        self.settings, self.guard = settings, Guard(settings.limits, armed, float(model.limit.min()))
        self.measurements, self.age = np.zeros(4), 0.0
        self._counts, self._is_enabled = np.zeros(2), False
        estimator = np.array(settings.counts), model.rate_bandwidth, model.rate_damping
        Encoders(*estimator).read(0.0, self._counts, self.measurements)  # Compiles it now, and not in flight.
        self._encoders = Encoders(*estimator)
        if sys.platform == "win32":
            ctypes.windll.winmm.timeBeginPeriod(1)  # Otherwise each wait is rounded up to 15.6 ms.
        self.driver = settings.open()

    def unrest(self) -> str | None:
        """Watch the rig for a moment. If it moves, its zero is not where it rests: say so."""
        seen, deadline = [], time.perf_counter() + REST_TIME
        while time.perf_counter() < deadline:
            seen.append(self.driver.read().counts)
            time.sleep(0.01)
        for name, counts, per_turn in zip(AXES, np.ptp(seen, axis=0), self.settings.counts, strict=True):
            if counts > REST_COUNTS:
                return f"{name} moved by {show(name, 2 * np.pi * counts / per_turn)} with the motors off"
        return None

    def measure(self, now: float) -> Vector:
        """Pitch, yaw and their rates."""
        counts, self.age = self.driver.read()
        np.multiply(counts, self.settings.encoder_signs, out=self._counts)
        self._encoders.read(now, self._counts, self.measurements)
        self.guard.reading(now, self.measurements.tolist(), self.age)
        return self.measurements

    def drive(self, now: float) -> Pair:
        """Give the motors what the guard allows, and return that. At a fault, cut them and raise."""
        guard = self.guard
        guard.watch(now)
        if guard.fault:
            self.close()
            raise RunError(f"{guard.fault}. The motors are off until the rig is armed again.")
        if guard.is_flying:
            if not self._is_enabled:
                self._is_enabled = True
                self.driver.enable()
            (front, tail), signs = guard.volts, self.settings.motor_signs
            self.driver.write((front * signs[0], tail * signs[1]))
        return guard.volts

    def close(self) -> None:
        self.guard.trip("the rig is closed")
        self.driver.close()
