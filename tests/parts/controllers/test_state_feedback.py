"""State feedback and the observer, on a plant whose output is not one of its states."""

import control
import numpy as np
import pytest

from quietloop import InputError
from support import sim

H = 0.005
A, B, C = np.array([[0, 1, 0], [4, 0, 1], [0, 0, -5.0]]), np.array([[0], [0], [5.0]]), np.array([[0.5, 1, 0]])
PLANT, START, POLES = control.ss(A, B, C, 0), [0.1, 0, -0.2], [-3 + 1j, -3 - 1j, -6]
LOOP = {"duration": 6, "plant": PLANT, "plant.initial": START}
Q = [10, 1, 0.1]


def states(run, pattern="x{}"):
    return np.array([run[pattern.format(i)] for i in (1, 2, 3)])


@pytest.mark.parametrize(
    ("controller", "K"),
    [
        ({"kind": "state-feedback", "gain": [15, 7, 1]}, [[15, 7, 1]]),
        ({"kind": "state-feedback", "poles": POLES}, control.place(A, B, POLES)),
        ({"kind": "lqr", "q": Q}, control.lqr(A, B, np.diag(Q), 1)[0]),
    ],
)
def test_gains_and_weights_mean_the_states_as_written(controller, K):
    run = sim({"controller": controller, "plant.measured": "states"}, LOOP)
    np.testing.assert_allclose(run["u1"], -(K @ states(run))[0], atol=1e-7)


def test_the_observer_settles_on_the_kalman_gain():
    noises = {"measurement_noise": 0.01, "input_noise": 2, "state_noise": 0}
    run = sim({"controller": {"kind": "observer", **noises}, "plant.noise": 0.01, "duration": 20}, LOOP)
    sampled = PLANT.sample(H)
    gain = np.linalg.solve(sampled.A, control.dlqe(sampled.A, sampled.B, C, 2**2, 0.01**2)[0])
    T = np.vstack([C, [[1, 0, 0], [0, 0, 1]]])
    estimate = np.linalg.solve(T, [run[f"controller.{name}_estimate"] for name in ("y1", "x1", "x3")])
    prior = sampled.A @ estimate[:, -100:-1] + sampled.B * run["u1"][-100:-1]
    wanted = prior + gain * (run["measured.y1"][-99:] - C @ prior)
    np.testing.assert_allclose(estimate[:, -99:], wanted, atol=1e-8)


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"sensor.trigger": {"kind": "periodic", "interval": "100ms"}},
        {"sensor.trigger": {"kind": "send-on-delta", "delta": 0.01}},
        {"network.loss": "20%", "network.delay": "5ms"},
    ],
)
def test_an_unstable_plant_tracks_on_its_output_alone(network):
    controller = {"kind": "observer", "feedback": {"kind": "state-feedback", "poles": POLES}}
    run = sim({"controller": controller, "reference.value": 0.2, **network}, LOOP)
    assert run.summary["links"]["uplink"]["channels"] == ["y1"]
    assert run.summary["rmse_settled"][0] < 2e-3
    assert run["controller.x3_estimate"][-1] == pytest.approx(run["x3"][-1], abs=0.02)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"controller.feedback.q": [1, 2], "controller.feedback.kind": "lqr"}, "controller.feedback.q.*or 3"),
        ({"controller.feedback": {"kind": "state-feedback", "gain": [1, 2]}}, "1 row and 3 columns, not 1 by 2"),
        ({"controller.feedback": {"kind": "state-feedback", "poles": ["1j", -1, -2]}}, "controller.poles.*conjugate"),
        ({"plant.C": [0, 0, 1]}, "mode at 2 rad/s grows, and no measurement shows it"),
    ],
)
def test_a_slip_is_explained(changes, problem):
    with pytest.raises(InputError, match=problem):
        sim({"controller.kind": "observer", **changes}, LOOP)
