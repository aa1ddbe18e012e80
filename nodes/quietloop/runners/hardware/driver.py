"""What the rig's node and the bench check need from a device."""

from typing import NamedTuple, Protocol

Pair = tuple[float, float]
"""Pitch and yaw, or the front and the tail rotor."""

OFF: Pair = (0.0, 0.0)


class Reading(NamedTuple):
    counts: tuple[int, int]
    """The pitch and yaw encoders, from where they were when the device was opened."""
    age: float
    """An upper bound on the age of the counts, in seconds."""


class Driver(Protocol):
    """An open device, with its encoders zeroed and its motors off. Every method may raise `RunError`.

    A driver only moves numbers. Signs, units and limits belong to `Rig`.
    """

    def read(self) -> Reading:
        """Return the newest reading, without waiting for one."""

    def enable(self) -> None:
        """Start the device's watchdog, then power the amplifiers at 0 V."""

    def write(self, volts: Pair) -> None:
        """Set the motors and feed the watchdog. Only after `enable`."""

    def close(self) -> None:
        """Cut the motors and release the device. A second call does nothing."""
