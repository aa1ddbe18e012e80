import numpy as np
import pytest
from scipy.integrate import solve_ivp

import quietloop
from support import sim, summary

SCENARIOS = ["aero", "aero2", "aero-clinc", "aero2-clinc"]


def test_the_plant_follows_its_equations():
    start = [0.3, -0.2, 0.1, 0.5, 9, -14]
    changes = {"plant.initial": start, "plant.thrust_curve": 0.5, "plant.yaw_bias": 0.002, "duration": 3}
    run = sim(changes | {"network.outage": True, "actuator.safe_input": [6, -4]}, "aero2")
    p, u = quietloop.load("aero2").plant, np.array([6, -4])

    def slope(t, x):
        thrust, push = x[4:] * (0.5 + 0.5 * abs(x[4:]) / 12), u - x[4:]
        pitch = thrust @ [p.kpp, p.kpy] + p.pitch_reaction * push[1] - p.pitch_stiffness * np.sin(x[0])
        yaw = thrust @ [p.kyp, p.kyy] + p.yaw_reaction * push[0] - p.yaw_friction * np.tanh(x[3] / 0.02) + 0.002
        torque = np.array([pitch - p.pitch_damping * x[2], yaw - p.yaw_damping * x[3]])
        return [*x[2:4], *torque / [p.pitch_inertia, p.yaw_inertia], *push / p.rotor_lag]

    expected = solve_ivp(slope, (0, 3), start, t_eval=run.t, rtol=1e-10, atol=1e-12).y
    np.testing.assert_allclose([run["pitch"], run["yaw"]], expected[:2], atol=1e-6)


@pytest.mark.parametrize(("rig", "counts"), [("aero", (2048, 4096)), ("aero2", (2880, 4096))])
def test_angles_are_measured_in_whole_counts(rig, counts):
    run = sim({"duration": 5}, rig)
    for axis, per_turn in zip(("pitch", "yaw"), counts, strict=True):
        step = 2 * np.pi / per_turn
        np.testing.assert_allclose(run[f"measured.{axis}"], step * np.round(run[axis] / step), atol=1e-12)


def test_a_controller_knows_the_gains_but_not_the_rotors():
    model = quietloop.load("aero2", {"plant.kpp": 0.002, "plant.model_error": 0.5}).plant.nominal()
    assert model.table()["kind"] == "aero-linear"
    assert (model.kpp, model.signals().sizes()["state"]) == (0.002, 4)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize(
    "trouble",
    [
        {},
        {"network.delay": "30ms"},
        {"plant.model_error": 0.6, "network.delay": "15ms"},
        {"plant.model_error": -0.3, "plant.pitch_bias": 0.001},
    ],
    ids=["none", "delay", "strong rotors", "weak rotors"],
)
def test_the_bundled_gains_are_gentle_and_have_margin(scenario, trouble):
    result = summary(trouble, scenario)
    assert result["status"] == "ok"
    assert result["unsafe_ticks"] == result["failsafe_ticks"] == 0
    assert result["saturated_ticks"] <= (result["ticks"] / 200 if trouble else 0)
    assert (np.degrees(result["rmse"]) < [3, 6]).all()
    assert result["links"]["downlink"]["sent"] < result["ticks"] / 4
