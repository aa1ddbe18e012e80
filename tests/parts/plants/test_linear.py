"""Linear loops, against python-control."""

import control
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import quietloop
from quietloop import InputError
from support import sim, summary

H = 0.01
PLANT = control.tf([2, 8], [1, 4, 3, 0])
LEAD = control.tf([3, 6], [0.2, 2])
LOOP = {"period": H, "duration": 4, "reference.value": 1, "plant": PLANT, "controller": LEAD}


def response(plant, law, ticks=0):
    loop = control.ss(plant).sample(H) * control.ss(law) * control.ss(control.tf(1, [1] + [0] * ticks, H))
    return control.step_response(control.feedback(loop), H * np.arange(400)).outputs


@pytest.mark.parametrize("ticks", [(0, 0), (0, 3), (2, 0), (4, 5)])
def test_a_loop_gives_the_sampled_data_response(ticks):
    delays = {"network.uplink.delay": ticks[0] * H, "network.downlink.delay": ticks[1] * H}
    wanted = response(PLANT, LEAD.sample(H, "tustin"), sum(ticks))
    np.testing.assert_allclose(sim(delays, LOOP)["error.x1"] + 1, wanted, atol=1e-10)


@pytest.mark.parametrize("share", [0.995, 1.005])
def test_a_loop_turns_unstable_at_its_delay_margin(share):
    _, phase, _, crossover = control.margin(PLANT * LEAD)
    margin = np.radians(phase) / crossover - H / 2  # Holding a command delays it by half a period.
    error = abs(sim({"network.downlink.delay": share * margin, "duration": 200}, LOOP)["error.x1"])
    growth = error[-2000:].max() / error[2000:4000].max()
    assert growth > 1.5 if share > 1 else growth < 1 / 1.5


@pytest.mark.filterwarnings("ignore:Badly conditioned")
@pytest.mark.parametrize(
    "plant",
    [
        control.ss(PLANT),
        control.zpk([-4], [0, -1, -3], 2),
        signal.lti([2, 8], [1, 4, 3, 0]),
        signal.lti([-4], [0, -1, -3], 2),
        signal.lti([2, 8], [1, 4, 3, 0]).to_ss(),
        {"kind": "linear", "numerator": [0, 4, 16], "denominator": [2, 8, 6, 0]},
        {"kind": "linear", "A": [[0, 1, 0], [0, 0, 1], [0, -3, -4]], "B": [0, 0, 1], "C": [8, 2, 0], "D": 0},
    ],
)
def test_every_form_of_a_system_runs_alike(plant):
    law = LEAD.sample(H, "zoh")
    run = sim({"plant.outputs": ["y (m)"]}, LOOP | {"plant": plant, "controller": law})
    np.testing.assert_allclose(run["error.y"] + 1, response(PLANT, law), atol=1e-10)
    assert run.units["error.y"] == "m"


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 5), st.sampled_from([0, 1, 2, 30])), min_size=4, max_size=4))
def test_a_matrix_of_transfer_functions_keeps_its_response(entries):
    gains, poles = np.array(entries).T.reshape(2, 2, 2)
    system = control.tf(gains[..., None].tolist(), [[[1, pole] for pole in row] for row in poles.tolist()])
    A, B, C, D = (np.array(quietloop.parts.systems.table_of(system)[key]) for key in "ABCD")
    np.testing.assert_allclose(control.ss(A, B, C, D)(0.7j), system(0.7j), atol=1e-9)
    assert len(A) == sum(np.linalg.matrix_rank(gains * (poles == pole)) for pole in np.unique(poles))


def test_a_direct_term_acts_on_the_input_before_the_sample():
    run = sim(None, LOOP | {"plant": control.ss(-1, 1, 1, 0.5), "controller": control.tf(0.4, 1)})
    np.testing.assert_allclose(run["measured.y1"][1:], run["x1"][1:] + 0.5 * run["u1"][:-1])


def test_a_stiff_plant_gets_short_steps():
    plant = PLANT * control.tf(1, [1e-4, 1])
    run = sim(None, LOOP | {"plant": plant})
    np.testing.assert_allclose(run["x1"], response(plant, LEAD.sample(H, "tustin")), atol=1e-8)


def test_lockstep_equals_sim():
    overrides = {"duration": 1, "network.delay": "13ms", "controller": {"kind": "observer"}}
    run = quietloop.run(LOOP, overrides, clock="lockstep")
    assert run.summary["digest"] == summary(overrides, LOOP)["digest"]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"plant": PLANT.sample(H)}, "a plant runs in continuous time"),
        ({"plant": control.tf([1, 0, 0], [1, 1])}, "plant.numerator.*degree"),
        ({"plant": "linear"}, "plant.A: is required"),
        ({"plant": {"kind": "linear", "A": [[0, 1], [0]], "B": 1}}, "plant.A.*rows of equal length"),
        ({"plant": {"kind": "linear", "A": [[0, 1], [0, 0]], "B": [[1, 0]]}}, "plant.B.*expected 2 rows, not 1 by 2"),
        ({"plant": control.rss(3, 2, 2)}, "it turns 1 errors into 1 commands"),
        ({"controller": LEAD.sample(0.1)}, "must equal the scenario's period"),
        ({"controller": "lqr"}, 'needs the whole state.*"observer"'),
        ({"controller": {"kind": "pid", "kp": 1, "kd": 1}}, "needs the whole state"),
    ],
)
def test_a_slip_is_explained(changes, problem):
    with pytest.raises(InputError, match=problem):
        quietloop.load(LOOP | changes)
