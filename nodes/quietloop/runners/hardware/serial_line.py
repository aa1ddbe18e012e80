"""An Arduino-class board on a serial line.

The board streams reports, each naming the last command that it got. The time since that command was sent
bounds the report's age on this host's clock, wherever the bytes were held up, in either direction.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from quietloop.errors import RunError
from quietloop.runners.hardware.driver import OFF, Pair, Reading
from quietloop.runners.hardware.frames import COMMAND, REPORT, Order, Status

BOOT_TIMEOUT = 5.0  # most boards restart when the port opens
REMEMBERED = 4096  # commands whose sending time is kept; divides the range of the sequence number


class SerialDriver:
    """`watchdog` is the board's command time-out, in seconds."""

    def __init__(self, port: str, baud: int, watchdog: float) -> None:
        try:
            import serial
        except ImportError as error:
            raise RunError("a serial rig needs pyserial: pip install pyserial") from error
        self._port, self._watchdog = port, watchdog
        self._timeout = math.ceil(round(watchdog * 100, 6))
        self._stream = bytearray()
        self._sequence = 0
        self._sent_at = [-math.inf] * REMEMBERED
        self._enabled = False
        self._status: int | None = None
        self._counts = (0, 0)
        self._fresh_at = -math.inf
        with self._translated():
            self._line = serial.Serial(port, baud, timeout=0, write_timeout=watchdog, exclusive=True)
        try:
            self._reset(baud)
        except BaseException:
            self._line.close()
            raise

    def _reset(self, baud: int) -> None:
        deadline = time.perf_counter() + BOOT_TIMEOUT
        while self._status != Status.OFF or self._fresh_at == -math.inf:
            if time.perf_counter() > deadline:
                found = "no valid frame" if self._status is None else "the board does not obey"
                raise RunError(
                    f"{self._port}: {found} in {BOOT_TIMEOUT:g} s. Check that it runs the sketch, at {baud} baud."
                )
            if self._status is not None:  # Bytes sent to a bootloader can keep it from starting the sketch.
                self._send(Order.RESET)
            time.sleep(0.01)
            self._receive()

    def _catch_up(self) -> None:
        """After a pause on the ground, get past the reports that have piled up."""
        began = time.perf_counter()
        while self._fresh_at < began and time.perf_counter() < began + self._watchdog:
            self._send(Order.OFF)
            time.sleep(0.002)
            self._receive()

    def read(self) -> Reading:
        if not self._enabled:
            if time.perf_counter() > self._sent_at[self._sequence % REMEMBERED] + self._watchdog / 2:
                self._catch_up()
            self._send(Order.OFF)  # Something for the board to echo.
        self._receive()
        if self._status == Status.TIMED_OUT:
            raise RunError(f"{self._port}: the board's watchdog expired: no command for {self._timeout}0 ms")
        if self._status == Status.BOOTED:
            raise RunError(f"{self._port}: the board restarted. Do the motors pull down its supply?")
        return Reading(self._counts, age=time.perf_counter() - self._fresh_at)

    def enable(self) -> None:
        self._enabled = True
        self.write(OFF)

    def write(self, volts: Pair) -> None:
        self._send(Order.DRIVE, volts)

    def close(self) -> None:
        if self._line.is_open:
            with self._line:
                for _ in range(3):  # noise may take one, and the board's time-out is slower
                    self._send(Order.OFF)

    def _send(self, order: Order, volts: Pair = OFF) -> None:
        self._sequence = (self._sequence + 1) % 2**16
        self._sent_at[self._sequence % REMEMBERED] = time.perf_counter()
        frame = COMMAND.pack(self._sequence, order, self._timeout, *(round(1000 * v) for v in volts))
        with self._translated():
            self._line.write(frame)

    def _receive(self) -> None:
        with self._translated():
            self._stream += self._line.read(self._line.in_waiting)
        if reports := REPORT.take(self._stream):
            echo, self._status, pitch, yaw = reports[-1]
            self._counts = (pitch, yaw)
            self._fresh_at = self._sent_at[echo % REMEMBERED]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # pyserial's own exceptions are OSErrors
            raise RunError(f"{self._port}: {error}") from error
