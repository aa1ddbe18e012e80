import numpy as np
import pytest
from pytest import approx

import quietloop
from motion import assert_within_factor, slope
from quietloop.parts.controllers.quantized_tracker import grid
from support import sim, summary

EXPERIMENTAL, SIMULATION = "quantized-tracker", "quantized-tracker-simulation"
NO_NETWORK = {"controller.learning_rate": 0}
NO_ADAPTATION = NO_NETWORK | {"controller.robust_rate": 0}
STEPS = {"reference": {"kind": "steps", "amplitude": ["18deg", "12deg"]}}


def test_the_input_matrix():
    scenario, rest = quietloop.load(EXPERIMENTAL), np.zeros(4)
    G = np.array([slope(scenario, rest, u)[2:] - slope(scenario, rest, (0, 0))[2:] for u in np.eye(2)])
    assert (np.linalg.det(G), np.trace(G)) == approx((1.07911, 1.11586), abs=1e-5)


def test_the_motors_get_whole_volts_within_the_limit():
    run = sim({"reference": {"kind": "constant", "value": [0, "180deg"]}, "duration": 5}, EXPERIMENTAL)
    volts = np.array([run["front_voltage"], run["tail_voltage"]])
    assert (volts == volts.round()).all() and np.abs(volts).max() == 24


@pytest.mark.parametrize("h", [1e-3, 5e-3, 0.02, 0.1])
def test_the_compensator_is_exact_at_any_period_and_stops_at_one(h):
    scenario, reported = quietloop.load(EXPERIMENTAL), np.zeros(4)
    law = scenario.setup.start(scenario.controller.law)
    for n in range(1, 31):
        law.update(h, np.zeros(4), np.zeros((3, 2)), np.array([124.0, 324.0]))
        law.report(reported)
        assert reported[2] == approx(-0.5 * (1 - np.exp(-200 * n * h)))
    assert reported[3] == -1


@pytest.mark.parametrize(("gamma", "grows"), [(5, False), (7, True)])
def test_one_constant_node_is_an_integrator_that_is_stable_below_a_gain_of_6_46(gamma, grows):
    law = {"nodes": 1, "width": 1e6, "robust_rate": 0, "learning_rate": gamma, "quantizer": "none"}
    changes = {"controller": law, "sensor.quantizer": "none", "reference.amplitude": 0, "period": "1ms", "duration": 60}
    pitch = np.abs(sim(changes, SIMULATION)["pitch"])
    growth = pitch[-5000:].max() / pitch[:5000].max()
    assert growth > 5 if grows else growth < 0.01


@pytest.mark.parametrize(
    ("scenario", "changes", "expected"),
    [
        (SIMULATION, {}, [(0.27, 0.15), (0.082, 0.017), (0.39, 0.18)]),
        (SIMULATION, NO_NETWORK, [(0.6, 3.7), (0.028, 0.88), (0.61, 4.5)]),
        (SIMULATION, NO_ADAPTATION, [(66, 99), (61, 102), (59, 128)]),
        (EXPERIMENTAL, {}, [(0.0021, 0.011), (0.0016, 0.0037), (0.019, 0.039)]),
        (EXPERIMENTAL, NO_ADAPTATION, [(0.011, 0.3), (0.0075, 0.32), (0.031, 0.18)]),
    ],
)
def test_the_mean_squared_errors_agree_with_a_separate_implementation(scenario, changes, expected):
    sine, steps = summary(changes, scenario), summary(changes | STEPS, scenario)
    assert_within_factor(np.degrees([sine["rmse"], sine["rmse_settled"], steps["rmse"]]) ** 2, expected, 2)


@pytest.mark.parametrize(("period", "delay", "holds"), [(20, 0, True), (30, 0, False), (5, 5, True), (10, 10, False)])
def test_the_longest_period(period, delay, holds):
    run = summary({"period": period / 1e3, "network.downlink.delay": delay / 1e3}, EXPERIMENTAL)
    assert (run["status"] == "ok" and run["saturated_ticks"] == 0) == holds


def test_it_tracks_on_three_axes():
    """The gyro only lends its sizes: the plant is three double integrators, each with an unknown bias."""
    scenario = quietloop.load("gyro", {"controller.kind": "quantized-tracker"})
    law, x, v, r = scenario.setup.start(scenario.controller.law), np.zeros(6), np.zeros(3), np.zeros((3, 3))
    r[0] = 0.1, -0.2, 0.3
    for _ in range(4000):
        law.output(0.0, x, r, v)
        law.update(5e-3, x, r, v)
        x += 5e-3 * np.r_[x[3:], np.add(v, (1, 2, -3))]
    assert x[:3] == approx(r[0], abs=2e-3)


def test_the_grid_is_complete_and_starts_at_the_origin():
    points = np.array(list(grid(4)))
    assert len(np.unique(points, axis=0)) == len(points) == 81
    assert (np.diff(np.abs(points).sum(1)) >= 0).all()
