import control
import numpy as np
import pytest

import quietloop
from quietloop.parts.linear import linearise
from support import sim, summary

IDEAL = {"plant.kind": "aero-linear", "sensor.trigger": "periodic", "controller.trigger": "periodic"}
COURSEWARE = {"controller.q": [200, 75, 0, 0], "controller.r": 0.005, "controller.integral": 0}


def design(overrides):
    scenario = quietloop.load("aero", overrides)
    law = scenario.controller.law
    state = law.model_copy(update=law.sized(scenario.setup.sizes)).init(scenario.setup)
    return state, linearise(scenario.setup, np.zeros(2))


def test_the_gain_for_the_aero_is_that_of_its_courseware():
    published = [[98.21, -103.06, 32.27, -29.07], [156.35, 66.17, 45.52, 17.11]]
    np.testing.assert_allclose(design(COURSEWARE)[0].K, published, rtol=5e-4)


def test_the_sampled_design_agrees_with_python_control():
    state, model = design(COURSEWARE | {"controller.sampled": True, "period": "50ms"})
    held = control.ss(model.A, model.B, model.C, 0).sample(0.05)
    np.testing.assert_allclose(state.K, control.dlqr(held, np.diag([200, 75, 0, 0]), 0.005 * np.eye(2))[0])


def test_the_model_follows_a_moving_reference():
    assert max(summary(IDEAL | {"reference.kind": "sine"}, "aero")["rmse_settled"]) < 5e-4


def test_it_holds_a_nonlinear_plant_at_its_operating_point():
    hover = {"controller.kind": "lqr", "controller.about": 0.5, "plant.model_error": 0, "settle": 15}
    exact = {"sensor.quantizer": "none", "controller.trigger": "periodic"}
    held = {"reference.kind": "constant", "reference.value": 0.5}
    assert max(summary(hover | exact | held)["rmse_settled"]) < 1e-4


@pytest.mark.parametrize("kind", ["lqr", "pid"])
def test_integral_action_removes_a_steady_disturbance(kind):
    pushed = IDEAL | {"plant.disturbance": {"kind": "constant", "value": 0.2}, "controller.kind": kind}
    pushed |= {"reference.kind": "constant", "settle": 30}
    off = {"controller.integral" if kind == "lqr" else "controller.integral_share": 0}
    assert max(summary(pushed, "aero")["rmse_settled"]) < 1e-6
    assert min(summary(pushed | off, "aero")["rmse_settled"]) > 1e-2


@pytest.mark.parametrize("kind", ["lqr", "pid"])
def test_the_integral_does_not_wind_up_behind_the_limit(kind):
    beyond_reach = {"reference.amplitude": [0.6, 0], "reference.pattern": [1, 0], "reference.hold": 30}
    run = sim(IDEAL | beyond_reach | {"controller.kind": kind, "plant.limit": 3}, "aero")
    assert run["saturated"][run.t < 30].mean() > 0.8
    assert abs(run["pitch"][run.t > 38]).max() < 0.03


def test_a_plant_that_no_gain_stabilises_is_refused():
    with pytest.raises(quietloop.InputError, match="no gain stabilises"):
        summary({"plant.kyp": 0, "plant.kyy": 0}, "aero")
