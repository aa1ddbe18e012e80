import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quietloop
from quietloop.analysis.reproduce import PAPERS
from quietloop.analysis.reproduce.findings import agrees, below, lower, lower_across_seeds

QUICK = {"adet-clinc": {"period": "5ms"}}
EXPECTED = {
    "adet-clinc": {
        "The helicopter tracks its reference": "holds",
        "ADET lightens the communication load": "holds",
        "ADET's weight saves triggers": "does not hold",
        "Composite learning saves triggers": "does not hold",
        "Composite learning lowers the error if every tick is sent": "holds",
        "ADET sends less than periodic sending that tracks as well": "does not hold",
        "The saving lasts, as printed": "does not hold",
        "The saving lasts, with our floor": "holds",
    },
    "quantized-tracker": {
        "It tracks despite quantization, with the simulation gains": "holds",
        "Adaptation makes up for the unknown dynamics, with the experimental gains": "holds",
        "The compensator improves tracking when the input saturates": "not shown",
        "The compensator's state phi stays bounded": "does not hold",
        "The error stays small for good": "does not hold",
        "With our cap on B, the error stays small for good": "holds",
    },
    "gyro": {
        "The gyro tracks under all three disturbances": "holds",
        "The observer finds the disturbance without a model": "does not hold",
        "The observer finds the disturbance if it has the model": "holds",
        "The observer's error goes to zero": "does not hold",
        "The barrier keeps the error within its bound": "holds",
    },
    "quadrotor": {
        "BEL is faster than PID": "does not hold",
        "BEL climbs more precisely than PID": "holds",
        "BEL is more robust than PID with doubled gains": "does not hold",
    },
    "flexible-arm": {
        "One tuning tracks with and without gravity": "holds",
        "In orbit the error converges to zero": "does not hold",
        "The fast term suppresses the joints' vibration": "holds",
        "It vibrates less than PD": "does not hold",
    },
}


def verdicts(name, overrides=None):
    return {claim.statement: claim.verdict for claim in quietloop.reproduce(name, overrides).claims}


@pytest.mark.parametrize("name", PAPERS)
def test_the_verdicts(name):
    assert EXPECTED[name].items() <= verdicts(name, QUICK.get(name)).items()


def test_a_verdict_follows_the_runs():
    like_pid = verdicts("quadrotor", {"controller.reward": 1})
    assert like_pid["BEL is faster than PID"] == like_pid["BEL climbs more precisely than PID"] == "not shown"


@pytest.mark.parametrize(("name", "bound"), [*zip(PAPERS, ([0.3, 4, 99, 99], 0.1, 0.5, 0.1, 3), strict=True)])
def test_no_claim_holds_for_a_loop_that_diverges(name, bound):
    result = quietloop.reproduce(name, {"plant.bound": bound})
    assert "holds" not in {claim.verdict for claim in result.claims}
    assert "nan" not in json.dumps(result.summary, allow_nan=False)


@given(st.floats(1e-6, 1e6), st.floats(1e-6, 1e6))
def test_two_figures_are_never_each_lower_than_the_other(a, b):
    assert (lower("", a, b).verdict, lower("", b, a).verdict) != ("holds", "holds")
    assert lower("", a, a).verdict == "not shown"


def test_the_rules():
    assert [below("", [1, figure], 2, "").verdict for figure in (1.9, 2, np.inf)] == ["holds", *["does not hold"] * 2]
    assert [agrees("", figure, 1).verdict for figure in (0.6, 3, 0.09)] == ["holds", "not shown", "does not hold"]
    assert lower("", [1, 1], [2, 1]).verdict == "not shown"
    assert lower("", 1, np.inf).verdict == "holds"


@pytest.mark.parametrize(
    ("mean", "scatter", "verdict"), [(0.6, 0.05, "holds"), (0.9, 0.4, "not shown"), (0.95, 0.01, "does not hold")]
)
def test_across_seeds_a_gain_must_be_both_clear_and_near_the_papers(mean, scatter, verdict):
    ours = mean + scatter * np.array([[1.0], [-1.0]] * 5)
    assert lower_across_seeds("", ours, np.ones((10, 1)), -0.4).verdict == verdict
