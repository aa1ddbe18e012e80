"""The sketch itself, compiled for this computer against a few lines that stand in for the board."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import pytest

from quietloop.runners.hardware.frames import COMMAND, REPORT, Order, Status

SKETCH = Path(__file__).parents[3] / "examples/arduino_rig/arduino_rig.ino"
ARDUINO = """
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
enum { OUTPUT, INPUT_PULLUP, CHANGE };
int pins[16], received = -1, sent; uint8_t output[4096]; uint32_t clock_ms; void (*handlers[16])();
void pinMode(int, int) {} void interrupts() {} void noInterrupts() {}
int digitalRead(int pin) { return pins[pin]; }
void digitalWrite(int pin, int level) { pins[pin] = level; }
void analogWrite(int pin, int duty) { pins[pin] = duty; }
int digitalPinToInterrupt(int pin) { return pin; }
void attachInterrupt(int pin, void (*handler)(), int) { handlers[pin] = handler; }
uint32_t millis() { return clock_ms; } uint32_t micros() { return clock_ms * 1000; }
struct {
  void begin(long) {} bool available() { return received >= 0; } int availableForWrite() { return 63; }
  int read() { int byte = received; received = -1; return byte; }
  void write(const uint8_t *data, int size) { memcpy(output + sent, data, size); sent += size; }
} Serial;
extern "C" { void setup(); void loop(); }
extern "C" void edge(int pin) { pins[pin] ^= 1; if (handlers[pin]) handlers[pin](); }
"""


class Sketch:
    def __init__(self, library):
        self.code = ctypes.CDLL(library)
        self.pins = (ctypes.c_int * 16).in_dll(self.code, "pins")
        self.clock = ctypes.c_uint32.in_dll(self.code, "clock_ms")
        self.code.setup()

    def feed(self, data):
        for byte in data:
            ctypes.c_int.in_dll(self.code, "received").value = byte
            self.code.loop()

    def order(self, order):
        self.feed(COMMAND.pack(513, order, 10, 6000, -30000))

    def wait(self, milliseconds):
        """Returns the last report."""
        sent = ctypes.c_int.in_dll(self.code, "sent")
        sent.value = 0
        for _ in range(milliseconds):
            self.clock.value += 1
            self.code.loop()
        return REPORT.take(bytearray((ctypes.c_uint8 * sent.value).in_dll(self.code, "output")))[-1]

    @property
    def motors(self):
        """The enable, and each signed duty."""
        pins = self.pins
        return pins[6], pins[9] * (-1 if pins[7] else 1), pins[10] * (-1 if pins[8] else 1)


@pytest.fixture
def sketch(tmp_path):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    library = tmp_path / "sketch.so"
    command = ["g++", "-Wall", "-Werror", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=ARDUINO + SKETCH.read_text(), text=True, check=True)
    return Sketch(library)


def test_it_drives_only_after_a_reset_and_only_on_intact_frames(sketch):
    sketch.order(Order.DRIVE)
    assert (sketch.motors, sketch.wait(2)[1]) == ((0, 0, 0), Status.BOOTED)
    sketch.order(Order.RESET)
    sketch.feed(COMMAND.pack(1, Order.DRIVE, 10, 6000, 6000)[:-1] + b"\0\xa5C\xa5")
    assert sketch.motors == (0, 0, 0)
    sketch.order(Order.DRIVE)
    assert (sketch.motors, sketch.wait(2)) == ((1, 127, -255), (513, Status.DRIVING, 0, 0))
    sketch.order(Order.OFF)
    assert sketch.motors == (0, 0, 0)


def test_it_cuts_the_motors_on_silence_and_stays_off_even_as_its_clock_wraps(sketch):
    sketch.clock.value = 2**32 - 50
    sketch.order(Order.RESET)
    sketch.order(Order.DRIVE)
    sketch.wait(99)
    assert sketch.motors[0] == 1
    sketch.wait(2)
    assert sketch.motors == (0, 0, 0)
    sketch.order(Order.OFF)
    sketch.order(Order.DRIVE)
    assert (sketch.motors, sketch.wait(2)[1]) == ((0, 0, 0), Status.TIMED_OUT)


def test_it_counts_both_ways(sketch):
    for pin in (2, 4) * 10 + (5, 3) * 6:
        sketch.code.edge(pin)
    assert sketch.wait(2)[2:] == (10, -6)
