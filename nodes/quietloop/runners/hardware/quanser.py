"""Quanser's AERO and Aero 2, through the `HIL` class of Quanser's SDK.

The SDK hands buffers to C without checking their types, so every array here has its dtype spelt out.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from quietloop.errors import RunError
from quietloop.runners.hardware.driver import OFF, Pair, Reading

MOTORS = np.array([0, 1], dtype=np.uint32)  # analog out: front, tail
AMPLIFIERS = np.array([0, 1], dtype=np.uint32)  # digital out
ENCODERS = np.array([2, 3], dtype=np.uint32)  # pitch, yaw
DIGITAL_STATE_LOW = 0

WATCHDOG_UNSUPPORTED = range(-599, -590)
ADVICE = {
    -108: "Check the rig's power and USB cable, and close any other program that uses it.",
    -401: 'Check "identifier" in the rig file.',
}


class NoWatchdogError(RunError):
    """The card cannot cut its own motors."""


class QuanserDriver:
    """`watchdog` is in seconds. `None` leaves the card's alone, for a caller that brings its own."""

    def __init__(self, card: str, identifier: str, watchdog: float | None) -> None:
        try:
            from quanser.hardware import HIL, HILError
        except (ImportError, OSError) as error:
            raise RunError(
                f"cannot load Quanser's Python package ({error}). It is not on PyPI: install the Quanser "
                "SDK, then the wheels in the SDK's python folder, into this environment."
            ) from error
        self._name = f"{card} {identifier!r}"
        self._error = HILError
        self._watchdog = watchdog
        self._counts = np.zeros(2, dtype=np.int32)
        self._closing = ExitStack()  # runs last to first, and goes on past a step that fails
        with self._translated():
            self._card = HIL(card, identifier)
        self._closing.callback(self._card.close)
        try:
            with self._translated():
                self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        card = self._card
        try:
            card.watchdog_clear()  # a killed flight leaves the outputs locked
        except self._error as error:
            if error.error_code not in WATCHDOG_UNSUPPORTED:
                raise
        self._set_motors(OFF)
        card.set_digital_directions(None, 0, AMPLIFIERS, 2)
        self._set_amplifiers(False)
        if self._watchdog is not None:
            card.watchdog_set_analog_expiration_state(MOTORS, 2, np.zeros(2, dtype=np.float64))
            low = np.full(2, DIGITAL_STATE_LOW, dtype=np.int32)
            card.watchdog_set_digital_expiration_state(AMPLIFIERS, 2, low)
            # Learn now, and not on take-off, whether the timer exists.
            card.watchdog_start(self._watchdog)
            card.watchdog_stop()
            card.watchdog_clear()
        card.set_encoder_counts(ENCODERS, 2, np.zeros(2, dtype=np.int32))

    def read(self) -> Reading:
        with self._translated():
            self._card.read_encoder(ENCODERS, 2, self._counts)
        return Reading((int(self._counts[0]), int(self._counts[1])), age=0.0)

    def enable(self) -> None:
        with self._translated():
            if self._watchdog is not None:
                self._card.watchdog_start(self._watchdog)
            self._closing.push(self._cut)
            self._set_amplifiers(True)

    def write(self, volts: Pair) -> None:
        with self._translated():
            if self._watchdog is not None and not self._card.watchdog_reload():
                raise RunError(f"the card's watchdog expired: no write for {self._watchdog * 1e3:g} ms")
            self._set_motors(volts)

    def close(self) -> None:
        with self._translated():
            self._closing.close()

    def _cut(self, *_: object) -> None:
        watched = self._watchdog is not None
        try:
            try:
                self._set_motors(OFF)
            finally:
                self._set_amplifiers(False)
        except self._error:
            # An expired watchdog refuses writes, having done the job. A running one is left to do it.
            if not (watched and self._card.watchdog_is_expired()):
                raise
        if watched:
            self._card.watchdog_stop()

    def _set_motors(self, volts: Pair) -> None:
        self._card.write_analog(MOTORS, 2, np.array(volts, dtype=np.float64))

    def _set_amplifiers(self, on: bool) -> None:
        self._card.write_digital(AMPLIFIERS, 2, np.full(2, on, dtype=np.int8))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self._error as error:
            code = error.error_code
            kind = NoWatchdogError if code in WATCHDOG_UNSUPPORTED else RunError
            text = f"{self._name}: {error.get_error_message()} (error {code}) {ADVICE.get(code, '')}"
            raise kind(text.rstrip()) from error
