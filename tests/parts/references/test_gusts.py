import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quietloop


def gusts(seed, times):
    scenario = quietloop.load("adet", {"seed": seed, "reference": {"kind": "gusts", "every": 4, "length": 1}})
    reference, r = scenario.setup.start(scenario.reference), np.zeros((len(times), 3, 2))
    for t, row in zip(times, r, strict=True):
        reference.at(t, row)
    return r


@given(st.integers(0, 1000), st.integers(0, 5000))
def test_each_stretch_has_one_smooth_gust_within_the_amplitude(seed, stretch):
    times = 4 * stretch + np.arange(0, 4, 0.01)
    r = gusts(seed, times)
    blowing = np.flatnonzero(r[:, 0, 0])
    assert np.ptp(blowing) + 1 == len(blowing) == pytest.approx(100, abs=1)
    assert np.abs(r[:, 0]).max() <= 1
    assert np.gradient(r[:, 0], times, axis=0) == pytest.approx(r[:, 1], abs=0.1)


def test_gusts_depend_on_the_seed_and_the_time_alone():
    times = np.arange(0, 20, 0.1)
    assert (gusts(1, times) == gusts(1, times[::-1])[::-1]).all()
    assert (gusts(1, times) != gusts(2, times)).any()
