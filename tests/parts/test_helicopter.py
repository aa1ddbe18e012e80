import numpy as np
import pytest
from scipy.integrate import solve_ivp

import quietloop
from quietloop.parts.integrator import Integrator
from support import helicopter_slope


def flown(x, u, seconds, **plant):
    scenario = quietloop.load("adet", {"plant.model_error": 0} | {f"plant.{key}": plant[key] for key in plant})
    x = np.array(x, float)
    Integrator(scenario.plant, scenario.setup).advance(0.0, float(seconds), x, np.array(u, float))
    return x


def test_energy_and_yaw_momentum_are_conserved_without_friction():
    def invariants(p, _, dp, dy):
        a = 1.075 * 0.002**2
        yaw_inertia = 0.0237 + a * np.cos(p) ** 2
        energy = (0.0215 + a) * dp**2 / 2 + yaw_inertia * dy**2 / 2 + 1.075 * 9.8065 * 0.002 * np.sin(p)
        return energy, yaw_inertia * dy

    start = [0.3, 0, 0.5, 1]
    end = flown(start, [0, 0], 10, pitch_damping=0, yaw_damping=0, gravity=9.8065)
    assert invariants(*start) == pytest.approx((0.02077074, 0.02370392), abs=1e-8)
    assert invariants(*end) == pytest.approx(invariants(*start), abs=1e-10)


def test_the_hover_voltages_hold_it_level():
    assert flown([0, 0, 0, 0], [0.084325, 0.870082], 1, gravity=9.8065) == pytest.approx(0, abs=1e-6)


def test_it_agrees_with_solve_ivp_under_model_error_and_gusts():
    def slope(t, x):
        return helicopter_slope(x, [1.0, -0.5], 1.2) + 0.05 * np.array([0, 0, np.sin(1.7 * t), np.sin(2.3 * t + 1)])

    gusts = {"kind": "sine", "amplitude": 0.05, "frequency": [1.7, 2.3], "phase": [0, 1]}
    exact = solve_ivp(slope, (0, 5), [0.1, 0.2, 0.3, -0.4], "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
    assert flown([0.1, 0.2, 0.3, -0.4], [1, -0.5], 5, model_error=0.2, disturbance=gusts) == pytest.approx(
        exact, abs=1e-9
    )


def test_the_integrator_is_of_fourth_order():
    exact, coarse, fine = (flown([1, 0, 2, 3], [5, 1], 2, max_step=step) for step in (1e-4, 0.04, 0.02))
    assert np.log2(np.linalg.norm(coarse - exact) / np.linalg.norm(fine - exact)) == pytest.approx(4, abs=0.3)
