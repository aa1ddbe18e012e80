import math
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from quietloop.errors import RunError
from quietloop.runners.hardware import serial_line
from quietloop.runners.hardware.frames import Status
from quietloop.runners.hardware.quanser import QuanserDriver
from quietloop.runners.hardware.serial_line import SerialDriver
from quietloop.runners.hardware.settings import RigSettings
from support import eventually

U32, PAIR = np.array([0, 1], np.uint32), np.zeros(2)


def quanser(card, watchdog=2.0):
    return QuanserDriver(card.card_type, card.address, watchdog)


def spin(driver, device):
    driver.enable()
    driver.write((3.0, -2.0))
    eventually(lambda: device.volts == (3, -2))
    return driver


@pytest.mark.parametrize(
    ("method", "arguments", "words"),
    [
        ("write_analog", (U32, 2, PAIR.astype(np.float32)), "float32"),
        ("write_analog", (U32.astype(int), 2, PAIR), "int64"),
        ("write_analog", (U32 + 1, 2, PAIR), "no such channels"),
        ("write_analog", (U32, 1, PAIR), "count"),
        ("write_analog", (U32, 2, PAIR + 1), "before the enables"),
        ("write_digital", (U32, 2, PAIR.astype(np.int8)), "too early"),
        ("watchdog_start", (0.1,), "too early"),
        ("write_pwm", (), "no attribute"),
    ],
)
def test_the_double_is_strict(card, method, arguments, words):
    assert card.call(method, arguments)[0] < 0
    assert words in card.violations.pop()


def test_a_card_stops_in_order_and_only_once(card):
    driver = spin(quanser(card), card)
    card.calls.clear()
    driver.close()
    driver.close()
    assert card.calls == ["write_analog", "write_digital", "watchdog_stop", "release"]
    assert card.volts == (0, 0)


def test_an_expired_card_says_so_and_can_be_opened_again(card):
    with closing(spin(quanser(card), card)) as driver:
        card.deadline = 0
        with pytest.raises(RunError, match="watchdog expired"):
            driver.write((3.0, -2.0))
    spin(quanser(card), card).close()


def test_a_card_that_takes_no_more_writes_is_left_to_its_watchdog(card):
    driver = spin(quanser(card), card)
    card.failing = {"write_analog": -1068, "write_digital": -1068}
    with pytest.raises(RunError, match="-1068"):
        driver.close()
    assert card.deadline < math.inf


def test_if_the_keeper_of_a_card_without_a_watchdog_dies_the_node_cuts(card):
    card.has_watchdog = False
    with closing(RigSettings(device="aero2", identifier=card.address, limits={"watchdog": 2}).open()) as driver:
        spin(driver, card)._keeper.kill()
        with pytest.raises(RunError, match="has died"):
            driver.read()
    assert (card.volts, card.enabled) == ((0, 0), (0, 0))


def test_a_missing_card_or_sdk_is_explained(sdk, tmp_path, monkeypatch):
    with pytest.raises(RunError, match="USB cable"):
        QuanserDriver("quanser_aero2_usb", str(tmp_path / "none"), 0.1)
    monkeypatch.setitem(sys.modules, "quanser.hardware", None)
    with pytest.raises(RunError, match="install the Quanser SDK"):
        QuanserDriver("quanser_aero2_usb", "0", 0.1)


def test_a_board_is_zeroed_held_by_one_driver_and_off_after_it(board):
    with closing(SerialDriver(board.port, 115200, 2.0)) as driver:
        assert driver.read().counts == (0, 0)
        with pytest.raises(RunError, match="lock"):
            SerialDriver(board.port, 115200, 2.0)
        spin(driver, board)
    eventually(board.off_since)
    assert board.status == Status.OFF


def test_a_silent_board_shows_in_the_age_of_its_reading(board):
    with closing(spin(SerialDriver(board.port, 115200, 2.0), board)) as driver:
        board.mute = True
        time.sleep(0.1)
        driver.write((0.0, 0.0))
        assert driver.read().age >= 0.1


@pytest.mark.parametrize(("status", "words"), [(Status.BOOTED, "restarted"), (Status.TIMED_OUT, "watchdog expired")])
def test_a_locked_board_is_reported(board, status, words):
    with closing(spin(SerialDriver(board.port, 115200, 2.0), board)) as driver:
        with board.lock:
            board.status = status
        with pytest.raises(RunError, match=words):
            eventually(lambda: not driver.read())


def test_a_port_without_the_sketch_is_explained_and_sent_nothing(board, tmp_path, monkeypatch):
    monkeypatch.setattr(serial_line, "BOOT_TIMEOUT", 0.1)
    with board.lock:
        board.mute = True
    with pytest.raises(RunError, match="no valid frame"):
        SerialDriver(board.port, 115200, 0.1)
    assert board.echo == 0
    with pytest.raises(RunError, match="could not open"):
        SerialDriver(str(tmp_path / "none"), 115200, 0.1)
