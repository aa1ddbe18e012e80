import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import quietloop
from motion import coast, slope
from quietloop.analysis.reproduce.bench import signals
from quietloop.analysis.reproduce.quadrotor import LAWS, overshoot, settling
from quietloop.parts.plants.quadrotor import PITCH, RATE, ROLL, STATES, YAW, Quadrotor
from support import sim, summary

PID = {"controller.kind": "cascade"}
DOUBLED = PID | {"controller.scale": 2}
COLD = {"controller.warm_start": False, "controller.reward": 1}
GAINS = [f"controller.{channel}_gain" for channel in ("height", "roll", "pitch", "yaw")]


def fly(changes):
    return sim(changes, "quadrotor")


def path(run):
    return np.array([run[name] for name, _ in STATES])


def test_in_hover_nothing_moves_and_nothing_is_learnt():
    run = fly({"reference.value": 0})
    assert run["thrust"] == approx(6.3765)
    assert Quadrotor().rotor_speeds(np.array([6.3765, 0, 0, 0])) == approx([225.678] * 4, abs=1e-3)
    assert np.abs(path(run)).max() < 1e-12
    assert np.array([run[gain] for gain in GAINS]) == approx(1, abs=1e-12)


@pytest.mark.parametrize("spin", [0, 50])
def test_in_free_fall_the_gyroscopic_terms_do_no_work(spin):
    """Two rotors turn, but have next to no lift or drag."""
    tiny = 1e-30
    craft = quietloop.load("quadrotor", {"plant.thrust_factor": tiny, "plant.drag_factor": tiny})
    x, u = np.zeros(12), tiny * spin**2 / 2 * np.array([1, 0, 0, 1])
    x[[RATE + ROLL, RATE + PITCH, RATE + YAW]] = 1, 0.5, 2
    assert craft.plant.rotor_speeds(u) == approx([0, spin / 2, 0, spin / 2])
    *_, climb, dp, df, dt = coast(craft, x, u)
    assert climb == approx(-9.81 * np.arange(101) / 10)
    assert (7.5e-3 * (df**2 + dt**2) + 1.3e-2 * dp**2) / 2 == approx(0.0306875, rel=1e-10)


def test_warm_bel_rewarded_with_pid_is_pid():
    run = fly({"controller.reward": 1})
    assert path(run) == approx(path(fly(PID)), abs=1e-9)
    assert np.array([run[gain] for gain in GAINS]) == approx(1, abs=1e-12)


def test_the_baselines_of_reproduce_are_the_cascade():
    for name, cascade in (("PID", PID), ("PID, gains doubled", DOUBLED)):
        assert summary(LAWS[name], "quadrotor")["digest"] == summary(cascade, "quadrotor")["digest"]


def test_one_step_of_learning_from_cold():
    craft = quietloop.load("quadrotor", COLD | {"controller.kp": [1] * 4})
    law, x, r, v = craft.setup.start(craft.controller.law), np.zeros(12), np.zeros((3, 4)), np.zeros(4)
    r[0, YAW] = 1
    law.output(0.0, x, r, v)
    assert v[3] == 0
    law.update(0.01, x, r, v)
    _, state = law.memory
    assert (state.V[3, 0], state.W[3, 0]) == approx((1 / 12, -1 / 12))
    law.output(0.01, x, r, v)
    assert v[3] == approx(1 / 6)


@given(st.floats(5, 10), st.floats(-0.5, 0.5), st.floats(-0.5, 0.5), st.floats(-0.03, 0.03))
def test_within_their_range_the_rotors_give_what_is_asked(U1, U2, U3, U4):
    *_, climb, yaw, roll, pitch = slope(quietloop.load("quadrotor"), np.zeros(12), (U1, U2, U3, U4))
    given = 0.65 * (climb + 9.81), 7.5e-3 * roll / 0.23, 7.5e-3 * pitch / 0.23, 1.3e-2 * yaw
    assert given == approx((U1, U2, U3, U4), abs=1e-12)


def test_the_rotors_neither_reverse_nor_pass_their_top_speed():
    assert Quadrotor().rotor_speeds(np.array([6.0, 100, 0, 0]))[1::2] == (0, 350)


@pytest.mark.parametrize(
    ("law", "rmse", "times", "percent"),
    [
        (PID, (0.238, 0.238, 0.143), (3.72, 3.72, 7.01), 15.8),
        (COLD, (0.259, 0.271, 0.131), (4.25, 4.25, 4.79), 18.8),
        ({}, (0.251, 0.251, 0.126), (3.73, 3.73, 6.17), 13.3),
        (DOUBLED, (0.246, 0.246, 0.133), (3.68, 3.68, 7.2), 12.9),
    ],
)
def test_the_climb_agrees_with_a_separate_implementation(law, rmse, times, percent):
    run = fly(law)
    assert [*run.summary["rmse"][:3], *settling(run), overshoot(run)] == approx([*rmse, *times, percent], rel=0.05)


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (PID, (0.143, 7.01, 0.152, 0.276, 0.4)),
        ({}, (0.136, 7.46, 0.129, 0.253, 0.83)),
        (DOUBLED, (0.136, 7.26, 0.137, 0.138, 0.4)),
    ],
)
def test_so_do_a_descent_extra_mass_a_roll_torque_and_a_long_step(law, expected):
    torque = {"kind": "steps", "amplitude": 0.02 / 7.5e-3 * np.eye(6)[ROLL], "pattern": [0, 1], "bandwidth": 1e3}
    descent, far = fly(law | {"reference.value": [-1, -1, -1, 0]}), fly(law | {"reference.value": [5, 5, 5, 0.5]})
    figures = (
        descent.summary["rmse"][2],
        settling(descent)[2],
        summary(law | {"plant.model_error": 0.2}, "quadrotor")["rmse"][2],
        summary(law | {"plant.disturbance": torque, "settle": 10}, "quadrotor")["peak_error_settled"][1],
        np.abs([far["roll"], far["pitch"]]).max(),
    )
    assert figures == approx(expected, rel=0.05)


def test_it_follows_a_moving_reference():
    run = fly({"reference": {"kind": "sine", "amplitude": [1, 1, 0.5, 0.3], "frequency": 0.3}})
    assert np.abs(signals(run, "error.")[:, 1000:]).max() < 0.1
