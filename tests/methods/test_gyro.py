import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import quietloop
from motion import assert_derivatives_match, reference_at
from quietloop.analysis.reproduce.bench import rms, signals
from support import sim, summary

A = {"controller.observer": "model"}
B = {}
C = A | {"controller.feedforward": "model"}
FEEDBACK = {"controller.feedforward": "none", "controller.observer": "none"}
BARE = C | {"controller.observer": "none", "controller.barrier": "inf", "plant.case": 0}
CONSTANT = {"plant.case": 0, "plant.disturbance": {"kind": "constant", "value": -20}}  # D = 20


def observer_error(changes, case):
    run = sim(changes | {"plant.case": case}, "gyro")
    t, n = run.t, np.minimum(4, run.t // 2)
    D = [2 * np.array([np.cos(3 * t), np.sin(5 * t), np.sin(5 * t)]), np.where(n % 2, 20, -20), 3 * t - 2 * n][case - 1]
    return signals(run, "controller.disturbance_") - D


@given(st.floats(0, 10))
def test_the_reference_is_the_papers_and_has_its_own_derivatives(t):
    gyro, cos = quietloop.load("gyro"), np.cos(np.pi * t)
    expected = -0.5 * cos, 0.3 - 0.05 * cos, 0.35 * np.sin(np.pi * t) * np.cos(0.5 * t)
    assert reference_at(gyro, t)[0] == approx(expected, abs=1e-9)
    assert_derivatives_match(gyro, t)


def test_on_the_sliding_surface_the_error_decays_at_the_rate_r():
    e = signals(sim(BARE | {"duration": 2}, "gyro"), "error.")
    assert e[:, 1500] / e[:, 500] == approx(np.exp(-3), rel=0.03)


def test_without_the_observer_a_constant_disturbance_leaves_an_offset():
    e = signals(sim(BARE | CONSTANT, "gyro"), "error.")
    assert e[:, -1] == approx([-0.0667, -0.0333, -0.0222], abs=3e-4)


def test_the_observer_closes_on_a_constant_disturbance_at_the_rate_l():
    error = signals(sim(C | CONSTANT, "gyro"), "controller.disturbance_") - 20
    assert error[:, 10] == approx(-20 * 0.9**10, abs=0.1)
    assert np.abs(error[:, 5000:]).max() < 0.02


def test_the_observer_lags_ramps_and_sines_as_a_first_order_filter():
    between_jumps = np.arange(10_000) % 2000 > 200
    assert observer_error(A, 3)[:, between_jumps].mean(1) == approx(-0.03, abs=0.006)
    w = np.array([3, 5, 5])
    assert np.sqrt(2) * rms(observer_error(A, 1)[:, 3000:]) == approx(2 * w / np.hypot(w, 100), rel=0.1)


@pytest.mark.parametrize("period", ["1ms", "5ms"])
@pytest.mark.parametrize(("barrier", "peaks"), [(0.2, (0.177, 0.176, 0.194)), ("inf", (0.341, 0.334, 0.503))])
def test_the_barrier_holds_a_weak_loop(period, barrier, peaks):
    weak = FEEDBACK | {"plant.case": 2, "controller.gain": 20, "controller.barrier": barrier, "period": period}
    assert summary(weak, "gyro")["peak_error"] == approx(peaks, abs=2e-3)


def test_beyond_the_barrier_no_command_is_sent_and_the_run_says_so():
    run = sim({"controller.barrier": 0.05, "duration": "50ms"}, "gyro")
    assert run.summary["status"] == "diverged"
    assert run["controller.violations"][-1] == 50 and run.summary["links"]["downlink"]["sent"] == 0


@pytest.mark.parametrize(
    ("mode", "case", "mrad", "observer"),
    [
        (A, 1, (2, 0.78, 3.4), (0.044, 0.067, 0.068)),
        (A, 2, (2.2, 0.86, 3.4), 1.9),
        (A, 3, (2, 0.79, 3.4), 0.096),
        (B, 1, (0.17, 0.06, 0.057), (3.1, 3, 10.2)),
        (B, 2, (1.1, 0.52, 0.35), (3.7, 3.6, 10.3)),
        (B, 3, (0.28, 0.048, 0.047), (3.2, 2.9, 10.3)),
        (C, 1, (0.098, 0.06, 0.04), (0.044, 0.067, 0.068)),
        (FEEDBACK, 1, (5.5, 5, 11), None),
        (FEEDBACK, 2, (57, 28, 22), None),
        (FEEDBACK, 3, (47, 28, 6.1), None),
    ],
)
def test_the_errors_agree_with_a_separate_implementation(mode, case, mrad, observer):
    assert np.multiply(1e3, summary(mode | {"plant.case": case}, "gyro")["rmse_settled"]) == approx(mrad, rel=0.2)
    if observer:
        assert rms(observer_error(mode, case)[:, 3000:]) == approx(observer, rel=0.2)


def test_the_first_command():
    run = sim({"duration": "1ms"}, "gyro")
    assert [run[f"drive_{axis}"][0] for axis in "xyz"] == approx([30, -18, -465], abs=0.1)


@pytest.mark.parametrize(("period", "status"), [("6.25ms", "ok"), ("6.7ms", "diverged")])
def test_the_longest_period(period, status):
    assert summary({"period": period}, "gyro")["status"] == status


def test_the_law_also_flies_the_helicopter():
    run = summary({"controller": {"kind": "barrier", "gain": 15, "observer_gain": 20}}, "periodic")
    assert run["status"] == "ok" and max(run["rmse_settled"]) < 2e-3
