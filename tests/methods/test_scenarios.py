"""What all four further methods have in common."""

import numpy as np
import pytest

import quietloop
from quietloop.parts import catalog
from quietloop.parts.quantizers import Quantizer
from quietloop.parts.triggers import Trigger
from support import sim, summary

NAMES = ["quantized-tracker", "gyro", "quadrotor", "flexible-arm"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(3))
def test_adet_halves_the_downlink_and_at_most_doubles_the_error(name, seed):
    start = {"seed": seed, "plant.nudge": 1e-4 * seed}
    twin, adet = summary(start, name), summary(start, f"{name}-adet")
    assert twin["status"] == adet["status"] == "ok"
    assert adet["links"]["downlink"]["sent"] <= twin["links"]["downlink"]["sent"] / 2
    assert (np.divide(adet["rmse_settled"], twin["rmse_settled"]) <= 2).all()


@pytest.mark.parametrize("name", NAMES)
def test_lockstep_equals_sim(name, broker):
    period = quietloop.load(name).period
    network = {"delay": period / 4, "jitter": period / 10, "loss": "5%"}
    scenario = quietloop.load(f"{name}-adet", {"duration": 60 * period, "network": network})
    expected = summary(None, scenario)
    run = quietloop.run(scenario, clock="lockstep", broker=broker.url, keep=False).summary
    assert (run["status"], run["digest"], run["links"]) == ("ok", expected["digest"], expected["links"])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("key", "kind"),
    [
        (family.__name__.lower(), kind)
        for family in (Trigger, Quantizer)
        for kind in catalog.kinds(family)
        if kind != "model-based"  # It needs a predictive controller.
    ],
)
def test_any_trigger_or_quantizer_serves_on_both_links(name, key, kind):
    run = summary({f"sensor.{key}": kind, f"controller.{key}": kind, "duration": "0.2s"}, name)
    assert run["status"] == "ok" and all(link["delivered"] for link in run["links"].values())


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("gyro", {"error.phase_x": "rad", "drive_z": "rad/s^2", "controller.disturbance_phase_y": "rad/s^2"}),
        ("quadrotor", {"error.height": "m", "command.thrust": "N", "sample.roll_rate": "rad/s"}),
        ("flexible-arm", {"error.elbow": "rad", "shoulder_torque": "N m", "elbow_motor_rate": "rad/s"}),
    ],
)
def test_signals_carry_their_own_names_and_units(name, units):
    assert units.items() <= sim({"duration": "0.1s"}, name).units.items()


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("gyro", {"controller.kind": "bel"}, "quadrotor"),
        ("gyro", {"controller.kind": "singular-perturbation"}, "flexible-arm"),
        ("gyro", {"reference.kind": "square-path"}, "flexible-arm"),
        ("quadrotor", {"controller.kind": "barrier"}, "one position and one rate per output"),
        ("flexible-arm", {"controller.kind": "quantized-tracker"}, "one position and one rate per output"),
        ("gyro", {"plant.case": 4}, "plant.case"),
        ("gyro", {"controller.observer": "modle"}, "controller.observer"),
    ],
)
def test_a_part_that_does_not_fit_says_what_it_needs(name, changes, message):
    with pytest.raises(quietloop.InputError, match=message):
        summary(changes, name)
