"""A bench in software: the realistic model in real time, behind a strict Quanser card or a serial board."""

import math
import os
import random
import select
import threading
import time
import tty
from contextlib import suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

import numpy as np

import quietloop
from quietloop.parts.integrator import Integrator
from quietloop.runners.hardware.frames import COMMAND, REPORT, Order, Status


class Airframe:
    """A scenario's plant. `motors` and `encoders` are matrices, so that a test can miswire it."""

    def __init__(self, scenario="aero2", overrides=None, motors=((1, 0), (0, 1)), encoders=((1, 0), (0, 1))):
        scenario = quietloop.load(scenario, overrides)
        self.integrator, self.x, self.time = Integrator(scenario.plant, scenario.setup), np.zeros(6), None
        self.per_radian = scenario.plant.counts_per_turn / (2 * math.pi)
        self.motors, self.encoders = np.array(motors, float), np.array(encoders, float)
        self.integrator.advance(0.0, 0.001, self.x, np.zeros(2))  # Compiles it.

    def advance(self, now, volts):
        if self.time is not None and now > self.time:
            self.integrator.advance(0.0, now - self.time, self.x, self.motors @ volts)
        self.time = now

    def counts(self):
        return np.rint(self.encoders @ (self.x[:2] * self.per_radian)).astype(int) + 1234  # Not zeroed yet.


class Device:
    """Calls `tick` every 2 ms on a thread, between `__enter__` and `__exit__`."""

    def __init__(self, airframe):
        self.airframe = airframe
        self.lock = threading.RLock()
        self.volts = (0.0, 0.0)
        self.history = []  # (time, volts) at each change
        self.running = True
        self.thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.running = False
        self.thread.join()

    def _run(self):
        while self.running:
            time.sleep(0.002)
            with self.lock:
                self.tick()

    def off_since(self):
        """When the motors last stopped, or None while they turn."""
        with self.lock:
            return None if any(self.volts) or not self.history else self.history[-1][0]

    def power(self, volts):
        self.airframe.advance(time.monotonic(), self.volts)
        if volts != self.volts:
            self.volts = volts
            self.history.append((time.monotonic(), volts))


SDK = Path(__file__).parent / "sdk"
"""On the module path, this makes `quanser.hardware.HIL` reach a `Card`."""


class CardError(Exception):
    pass


class Card(Device):
    """An Aero's card. Whatever the real one would take in silence and get wrong goes into `violations`."""

    def __init__(self, airframe, address, card_type="quanser_aero2_usb", watchdog=True):
        super().__init__(airframe)
        self.address, self.card_type, self.has_watchdog = str(address), card_type, watchdog
        self.listener = Listener(self.address)
        self.violations, self.calls = [], []
        self.failing = {}  # method -> error code
        self.analog, self.enabled = (0.0, 0.0), (0, 0)
        self.zero = np.zeros(2, int)
        self.timeout, self.deadline, self.expired = None, math.inf, False
        self.expiry = {}
        self.done = set()
        threading.Thread(target=self._serve, daemon=True).start()

    def __exit__(self, *_):
        super().__exit__()
        with suppress(OSError):
            Client(self.address).close()  # Wakes `accept`, if that still waits.

    def _serve(self):
        with suppress(FileNotFoundError), self.listener:  # Its folder may be gone before it closes.
            while self.running:
                with self.listener.accept() as user, suppress(EOFError, OSError):
                    while True:
                        user.send(self.call(*user.recv()))

    def call(self, method, arguments):
        with self.lock:
            self.tick()
            self.calls.append(method)
            try:
                if method in self.failing:
                    raise CardError(self.failing[method])
                if method.startswith("watchdog") and not self.has_watchdog:
                    raise CardError(-595)
                if method.startswith("write") and self.expired:
                    raise CardError(-1)
                result = getattr(self, method)(*arguments)
            except CardError as error:
                return error.args[0], None, None
            except (AssertionError, AttributeError, TypeError) as error:
                self.violations.append(f"{method}: {error}")
                return -1, None, None
            self.done.add(method)
            self.tick()
            return 0, result, arguments

    def tick(self):
        if time.monotonic() > self.deadline:
            self.deadline, self.expired = math.inf, True
            self.analog, self.enabled = self.expiry["analog"], self.expiry["digital"]
        self.power(tuple(volts * on for volts, on in zip(self.analog, self.enabled, strict=True)))

    @staticmethod
    def _checked(channels, count, buffer, expected, dtype):
        assert channels.dtype == np.uint32, f"channels are {channels.dtype}"
        assert channels.tolist() == expected, f"no such channels: {channels}"
        assert count == len(channels) == len(buffer), "wrong count"
        assert buffer.dtype == dtype, f"buffer is {buffer.dtype}"
        return tuple(buffer.tolist())

    def _after(self, *methods):
        assert self.done >= set(methods), f"too early, before {set(methods) - self.done}"

    def open(self, card_type):
        self.done = set()
        if card_type != self.card_type:
            raise CardError(-108)

    def release(self):
        assert not any(self.volts) or self.deadline < math.inf, "closed with the motors running"

    def set_digital_directions(self, inputs, input_count, outputs, output_count):
        assert inputs is None and input_count == 0, "an enable was made an input"
        self._checked(outputs, output_count, outputs, [0, 1], np.uint32)

    def set_encoder_counts(self, *arguments):
        assert not any(self.enabled), "zeroed in flight"
        self.zero = self.airframe.counts() - self._checked(*arguments, [2, 3], np.int32)

    def read_encoder(self, channels, count, buffer):
        self._after("set_encoder_counts")
        self._checked(channels, count, buffer, [2, 3], np.int32)
        buffer[:] = self.airframe.counts() - self.zero

    def write_analog(self, *arguments):
        volts = self._checked(*arguments, [0, 1], np.float64)
        assert all(abs(v) <= 24 for v in volts), f"out of range: {volts}"
        assert all(self.enabled) or not any(volts), "a voltage before the enables"
        self.analog = volts

    def write_digital(self, *arguments):
        self._after("set_digital_directions")
        levels = self._checked(*arguments, [0, 1], np.int8)
        if any(levels):
            self._after("write_analog", "set_encoder_counts")
            assert not any(self.analog), "enabled with a voltage set"
            assert self.deadline < math.inf or not self.has_watchdog, "enabled without the watchdog"
        self.enabled = levels

    def watchdog_set_analog_expiration_state(self, *arguments):
        self.expiry["analog"] = self._checked(*arguments, [0, 1], np.float64)

    def watchdog_set_digital_expiration_state(self, *arguments):
        self.expiry["digital"] = self._checked(*arguments, [0, 1], np.int32)

    def watchdog_start(self, timeout):
        self._after("watchdog_set_analog_expiration_state", "watchdog_set_digital_expiration_state")
        self.timeout, self.deadline = timeout, time.monotonic() + timeout

    def watchdog_reload(self):
        if not self.expired:
            assert self.deadline < math.inf, "not started"
            self.deadline = time.monotonic() + self.timeout
        return not self.expired

    def watchdog_is_expired(self):
        return self.expired

    def watchdog_clear(self):
        self.expired = False

    def watchdog_stop(self):
        assert not any(self.enabled), "stopped with the amplifiers on"
        self.deadline = math.inf


class Board(Device):
    """The sketch's behaviour on a pseudo-terminal. `noise` of the frames, each way, have a bit flipped."""

    def __init__(self, airframe, noise=0.0):
        super().__init__(airframe)
        self.near, self.far = os.openpty()
        tty.setraw(self.far)
        os.set_blocking(self.near, False)
        self.port = os.ttyname(self.far)
        self.noise, self.random, self.damaged = noise, random.Random(0), 0
        self.incoming, self.outgoing = bytearray(), bytearray()
        self.status, self.echo, self.deadline = Status.BOOTED, 0, math.inf
        self.zero = np.zeros(2, int)
        self.mute = False

    def __exit__(self, *_):
        super().__exit__()
        os.close(self.near)
        os.close(self.far)

    def _damage(self, data):
        data = bytearray(data)
        if self.random.random() < self.noise:
            data[self.random.randrange(len(data))] ^= 1 << self.random.randrange(8)
            self.damaged += 1
        return data

    def tick(self):
        if self.status == Status.DRIVING and time.monotonic() > self.deadline:
            self.status = Status.TIMED_OUT
        volts = self.volts
        if select.select([self.near], [], [], 0)[0]:
            self.incoming += self._damage(os.read(self.near, 4096))
        for self.echo, order, timeout, *millivolts in COMMAND.take(self.incoming):  # noqa: B020
            self.deadline = time.monotonic() + timeout / 100
            volts = tuple(value / 1000 for value in millivolts)
            if order == Order.RESET:
                self.status, self.zero = Status.OFF, self.airframe.counts()
            elif self.status in (Status.OFF, Status.DRIVING):
                self.status = Status.DRIVING if order == Order.DRIVE else Status.OFF
        self.power(volts if self.status == Status.DRIVING else (0.0, 0.0))
        if not self.mute:
            self.outgoing += self._damage(REPORT.pack(self.echo, self.status, *(self.airframe.counts() - self.zero)))
            cut = len(self.outgoing) - self.random.randrange(REPORT.size)  # the rest goes next time
            with suppress(BlockingIOError):
                os.write(self.near, self.outgoing[:cut])
            del self.outgoing[:cut]
