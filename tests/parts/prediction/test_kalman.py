import numpy as np
import pytest

import quietloop
from quietloop.parts.integrator import Integrator
from quietloop.parts.prediction.belief import Dynamics, lay_out
from quietloop.parts.prediction.kalman import Kalman

SETUP = quietloop.load("adet").setup
LAYOUT = lay_out(SETUP.model, SETUP, learns=True)
NAMES = [signal.name for signal in LAYOUT.signals(SETUP.model.signals().measurements)]


def learn(changes, knock=0.0):
    """The belief after 20 s of watching a helicopter that differs from the model, under a rich input."""
    plant = Integrator(SETUP.model.model_copy(update=changes), SETUP)
    kalman = Kalman(Dynamics(LAYOUT, SETUP), np.full(4, 1e-3), 14.0, 0.3)
    x, random = np.zeros(4), np.random.default_rng(0)
    for tick in range(4000):
        if tick % 30 == 0:
            u = random.normal(size=2) + np.array([x[1] + x[3], 0.9 - 2 * (x[0] + x[2])])
        if tick % 1000 == 900:
            x[2] += knock
        kalman.correct(x + 1e-3 * random.normal(size=4))
        plant.advance(0.0, SETUP.period, x, u)
        kalman.predict(0.0, u)
    return dict(zip(NAMES, kalman.belief, strict=True))


def test_the_terms_are_those_of_the_model():
    gyro = quietloop.load("gyro").setup
    assert lay_out(gyro.model, gyro, learns=True).terms == [(i, i + j) for i in range(3) for j in (0, 3, 6)]
    assert lay_out(gyro.model, gyro, learns=False).terms == []


@pytest.mark.parametrize("knock", [0.0, 0.5])
def test_it_learns_each_motor_gain_and_knocks_teach_it_nothing(knock):
    belief = learn({"kpp": 0.022 * 1.3, "kyp": -0.0227 * 0.8}, knock)
    assert belief["factor.pitch_rate.front_voltage"] == pytest.approx(0.3, abs=0.03)
    assert belief["factor.pitch_rate.tail_voltage"] == pytest.approx(0, abs=0.03)
    assert belief["factor.yaw_rate.front_voltage"] == pytest.approx(-0.2, abs=0.03)


def test_a_dead_motor_is_never_taken_to_have_no_effect():
    assert learn({"kpp": 0.0})["factor.pitch_rate.front_voltage"] == pytest.approx(1 / 2.5 - 1, abs=0.01)


def test_a_factor_scales_its_term_and_a_gust_adds_to_it():
    belief, u = np.zeros(len(NAMES)), np.array([1.0, 2.0])
    belief[NAMES.index("factor.yaw_rate.yaw_rate")], belief[NAMES.index("gust.pitch_rate")] = 0.5, 0.1
    belief[3], x = 1.0, np.array([0, 0, 0, 1.0])
    gust = quietloop.load("adet", {"reference": {"kind": "sine", "amplitude": 0, "offset": [0.1, 0]}}).reference
    plant = Integrator(SETUP.model.model_copy(update={"yaw_damping": 0.033, "disturbance": gust}), SETUP)
    dynamics = Dynamics(LAYOUT, SETUP)
    for _ in range(100):
        dynamics.advance(0.0, belief, u)
        plant.advance(0.0, SETUP.period, x, u)
    assert belief[:4] == pytest.approx(x, abs=2e-3)
