import numpy as np
import pytest
from scipy import signal

import quietloop
from support import sim, summary

IDEAL = {
    "plant.kind": "aero-linear",
    "controller.kind": "pid",
    "sensor.trigger": "periodic",
    "controller.trigger": "periodic",
}


def test_given_gains_act_as_in_the_textbook():
    gains = {"controller.kp": [20, 10], "controller.ki": [4, 0], "controller.kd": [5, 3]}
    run = sim(IDEAL | gains | {"reference.kind": "constant", "reference.value": 0.2, "duration": 3}, "aero")
    error = 0.2 - run["pitch"]
    integral = 0.01 * (np.cumsum(error) - error)
    np.testing.assert_allclose(run["front_voltage"], 20 * error + 4 * integral - 5 * run["pitch_rate"])
    np.testing.assert_allclose(run["tail_voltage"], 10 * (0.2 - run["yaw"]) - 3 * run["yaw_rate"])


def test_the_design_decouples_the_axes_and_places_their_poles():
    poles = {"controller.bandwidth": 3, "controller.damping": 0.7, "controller.integral_share": 0.5}
    released = {
        "plant.initial": [0.05, 0, 0, 0],
        "reference.kind": "constant",
        "period": "1ms",
        "duration": 4,
    }
    run = sim(IDEAL | poles | released, "aero")
    a = np.polymul([1, 2 * 0.7 * 3, 3**2], [1, 1.5])
    _, expected = signal.impulse(([0.05, 0.05 * a[1], 0], a), T=run.t)
    np.testing.assert_allclose(run["pitch"], expected, atol=2e-4)
    assert abs(run["yaw"]).max() < 1e-4


@pytest.mark.parametrize("rig", ["aero", "aero2"])
def test_the_default_design_flies_the_rigs(rig):
    result = summary({"controller.kind": "pid", "network.delay": "20ms"}, rig)
    assert (np.degrees(result["rmse"]) < [2.5, 6]).all()
    assert result["saturated_ticks"] == 0


def test_a_plant_that_cannot_be_decoupled_is_refused():
    with pytest.raises(quietloop.InputError, match=r"set controller\.kp"):
        summary(IDEAL | {"plant.kyp": 0, "plant.kyy": 0}, "aero")
