import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietloop.runners.hardware.guard import Guard
from quietloop.runners.hardware.settings import Limits

LEVEL = (0.0, 0.0, 0.0, 0.0)


def flying(volts=(5.0, -5.0)):
    guard = Guard(Limits(), armed=True)
    guard.reading(0.0, LEVEL, 0.0)
    guard.command(0.0, volts, 0.0)
    assert guard.volts == volts
    return guard


reals = st.floats(-30, 30) | st.floats()
events = st.tuples(st.floats(0, 0.3), st.booleans(), st.tuples(reals, reals), st.floats(0, 0.6))


@given(st.booleans(), st.lists(events, max_size=20))
def test_whatever_happens_the_voltage_is_bounded_and_zero_unless_armed_and_for_ever_after_a_fault(armed, events):
    guard, now, fault = Guard(Limits(), armed, full_voltage=12), 0.0, None
    for pause, is_command, pair, age in events:
        now += pause
        guard.command(now, pair, age) if is_command else guard.reading(now, (pair[0] / 40, 0, pair[1] / 9, 0), age / 5)
        assert all(abs(value) <= 12 for value in guard.volts)
        assert guard.volts == (0, 0) or (armed and not guard.fault)
        assert fault in (None, guard.fault)
        fault = guard.fault


def test_inputs_that_keep_coming_do_not_keep_an_old_command_alive():
    guard = flying()
    for tick in range(51):
        guard.command(tick / 100, (5.0, -5.0), age=tick / 100)
    assert guard.volts == (5, -5)
    guard.command(0.51, (5.0, -5.0), age=0.51)
    assert guard.volts == (0, 0)
    guard.command(0.52, (5.0, -5.0), age=0.0)  # The controller is back.
    assert guard.volts == (0, 0)
    assert "commands stopped" in guard.fault


def test_arming_lapses_if_the_first_command_is_late():
    guard = Guard(Limits(), armed=True)
    guard.command(1.0, (5.0, 5.0), age=0.6)
    assert (guard.volts, guard.fault) == ((0, 0), None)
    guard.command(3.1, (5.0, 5.0), age=0.0)
    assert (guard.volts, guard.fault) == ((0, 0), "no timely command came in the first 3 s")


@pytest.mark.parametrize(
    ("now", "measurements", "age", "words"),
    [
        (0.1, (-0.7, 0, 0, 0), 0, "pitch reached -40.1 deg"),
        (0.1, (0, 3.15, 0, 0), 0, "limits.yaw ="),
        (0.1, (0, 0, 3.01, 0), 0, "limits.pitch_rate"),
        (0.1, (0, 0, 0, -4.01), 0, "limits.yaw_rate"),
        (0.2, LEVEL, 0.101, "readings stopped"),
        (0.01, (0, 0.6, 0, 0), 0, "impossible"),
        (0.01, (math.nan, 0, 0, 0), 0, "impossible"),
    ],
)
def test_a_bad_reading_cuts_at_once(now, measurements, age, words):
    guard = flying()
    guard.reading(now, measurements, age)
    assert guard.volts == (0, 0)
    assert words in guard.fault


@pytest.mark.parametrize(("front", "creep", "is_cut"), [(14.0, 0.0, True), (14.0, 1e-3, False), (13.0, 0.0, False)])
def test_an_axis_that_ignores_a_hard_push_cuts_after_a_second(front, creep, is_cut):
    guard = flying((front, 0.0))
    for tick in range(1, 102):
        assert not guard.fault
        guard.command(tick / 100, (front, 0.0), 0.0)
        guard.reading(tick / 100, (creep * tick, 0, 0, 0), 0.0)
    assert ("encoder unplugged" in str(guard.fault)) == is_cut
