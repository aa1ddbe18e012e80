import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import quietloop
from motion import assert_derivatives_match, coast, reference_at, slope
from quietloop.analysis.reproduce.bench import rms, signals
from quietloop.analysis.reproduce.flexible_arm import states, tip_error, uncertainty
from quietloop.parts.plants.flexible_arm import Links
from support import sim, summary

ARM = "flexible-arm"
PD = {"controller.learning": False}
PD_G = PD | {"controller.assumed_gravity": 9.81}
CORNER = (-2.103158, 2.414204)
HOLD = {"reference": {"kind": "constant", "value": CORNER}, "duration": 60}


def tip_errors(changes):
    return tip_error(quietloop.load(ARM), sim(changes, ARM))


def links_at(x):
    links = Links(quietloop.load(ARM).plant, 9.81)
    links.evaluate(np.array(x, float))
    return links


def test_the_inertia_the_weight_and_the_elastic_modes_at_full_stretch():
    links, weightless = links_at(np.zeros(8)), quietloop.load(ARM, {"plant.gravity": 0})
    assert links.M.ravel() == approx([81.405, 25.439, 25.439, 10.176], abs=1e-3)
    assert list(links.G) == approx([133.097, 33.274], abs=1e-3)
    A = np.array([slope(weightless, 1e-7 * x, (0, 0)) / 1e-7 for x in np.eye(8)])
    assert np.sort(np.linalg.eigvals(A).imag)[-2:] == approx([22.485, 27.334], abs=1e-3)


def test_the_unpowered_arm_keeps_its_energy():
    def energy(x):
        q, dq, th, dth = x.reshape(4, 2)
        height = 1.5075 * (6.75 * np.sin(q[0]) + 2.25 * np.sin(q.sum()))
        return dq @ links_at(x).M @ dq / 2 + dth @ dth / 2 + 250 * (th - q) @ (th - q) + 9.81 * height

    energies = list(map(energy, coast(quietloop.load(ARM), (0.3, 0.8, 0, 0, 0.35, 0.75, 0, 0), (0, 0)).T))
    assert energies[0] == approx(60.40397, abs=1e-5) and np.ptp(energies) < 1e-5


def test_the_path_starts_on_the_first_corner_and_goes_round_anticlockwise():
    arm = quietloop.load(ARM)
    assert reference_at(arm, 0.0)[0] == approx(CORNER, abs=1e-6)
    tips = [arm.plant.tip(*reference_at(arm, t)[0]) for t in (0.0, 2.5, 5.0, 10.0, 15.0, 20.0)]
    assert np.array(tips) == approx(np.array([(2, -2.5), (4.5, -2.5), (7, -2.5), (7, 2.5), (2, 2.5), (2, -2.5)]))


@given(st.integers(0, 7), st.floats(0.01, 4.99), st.booleans())
def test_the_path_has_its_own_derivatives(side, t, smooth):
    assert_derivatives_match(quietloop.load(ARM, {"reference.smooth": smooth}), 5 * side + t)


def test_a_square_out_of_reach_is_refused():
    with pytest.raises(quietloop.InputError, match=r"10\.3 m from the base"):
        summary({"reference.side": 7, "reference.bottom": -5}, ARM)


def test_pd_sags_until_its_feedback_carries_the_weight():
    run = sim(HOLD | PD, ARM)
    links, z1 = links_at(states(run)[:, -1]), signals(run, "error.")[:, -1]
    assert tip_error(quietloop.load(ARM), run)[-1] == approx(160.2, abs=0.1)
    assert (1 + 2.5 * 30) * (links.M + np.eye(2)) @ z1 == approx(-links.G, rel=1e-4)


def test_the_network_learns_the_weight():
    held = quietloop.load(ARM, HOLD | {"controller.robust_gain": 0})
    run = sim(None, held)
    x, N = states(run)[:, -1], signals(run, "controller.network_")[:, -1]
    assert tip_error(held, run)[-1] < 0.1
    assert x[4:6] - x[:2] == approx([-0.038, 0.0634], abs=1e-4)
    assert list(N) == approx([0.536, -2.776], abs=2e-3)
    assert uncertainty(held, run)[:, -1] == approx(N, abs=5e-3)


def test_without_the_fast_term_or_with_a_long_period_it_diverges():
    undamped = summary({"controller.fast_gain": 0}, ARM)
    assert undamped["status"] == "diverged" and undamped["duration"] < 2
    assert summary({"period": "30ms"}, ARM)["status"] == "diverged"
    assert all(rms(tip_errors({"period": "20ms", "plant.gravity": gravity})) < 80 for gravity in (0, 9.81))


@pytest.mark.parametrize(
    ("smooth", "gravity", "expected"),
    [
        (False, 0, [(37, 113), (26, 110), (146, 244)]),
        (False, 9.81, [(65, 180), (150, 268), (27, 113)]),
        (True, 0, [(8.7, 20), (11.7, 22), (145, 186)]),
        (True, 9.81, [(57, 155), (150, 192), (17, 89)]),
    ],
)
def test_the_tip_errors_agree_with_a_separate_implementation(smooth, gravity, expected):
    for law, figures in zip(({}, PD, PD_G), expected, strict=True):
        errors = tip_errors(law | {"reference.smooth": smooth, "plant.gravity": gravity})
        assert (rms(errors), errors.max()) == approx(figures, rel=0.1)


@pytest.mark.parametrize(("gravity", "signal", "misfit"), [(9.81, (1.76, 1.58), (0.6, 1.02)), (0, 0.28, (0.38, 0.42))])
def test_how_far_the_network_is_from_the_uncertainty(gravity, signal, misfit):
    scenario = quietloop.load(ARM, {"plant.gravity": gravity})
    run = sim(None, scenario)
    truth = uncertainty(scenario, run)
    assert rms(truth) == approx(signal, rel=0.1)
    assert rms(signals(run, "controller.network_") - truth) == approx(misfit, rel=0.1)
