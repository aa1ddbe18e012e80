"""Each fault, with real processes. `test_guard.py` has the exact times, and `benchmarks/rig.py` measures them."""

import pytest

from runners.hardware.lab import FAULTS, PATIENT, Lab

BUSY_MACHINE = 0.4
"""Seconds of grace. Less than any limit, so that a test cannot pass by a slower way to stop."""


@pytest.fixture(scope="module")
def lab():
    # The actuator would hold a dead controller's command for 5 s, so the rig must judge the age itself.
    # A stall makes the rate filter overshoot, which must not cut the motors before the angle does.
    started = Lab(PATIENT | {"pitch_rate": 20.0}, "--set=actuator.timeout=5s")
    yield started
    started.close()


@pytest.mark.parametrize("name", FAULTS)
def test_the_motors_stop_in_time_and_stay_off(lab, name, tmp_path):
    fault = FAULTS[name]
    seconds, words, card = lab.suffer(fault, tmp_path)
    assert fault.words in words
    assert -BUSY_MACHINE <= seconds <= PATIENT.get(fault.limit, 0) + BUSY_MACHINE
    assert "Traceback" not in words
    assert [volts for _, volts in card.history].count((0, 0)) == 1
    assert (card.enabled, card.violations) == ((0, 0), [])
    assert card.expired == (name == "killed node")
