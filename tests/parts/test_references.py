import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import quietloop


def reference(table):
    scenario = quietloop.load("adet", {"reference": table})
    started = scenario.setup.start(scenario.reference)

    def at(t):
        started.at(float(t), r := np.zeros((3, 2)))
        return r

    return at


@pytest.mark.parametrize(
    "table",
    [
        {"kind": "sine", "amplitude": [1, 2], "frequency": [1, "0.5Hz"], "phase": [0, 1], "offset": 3},
        {"kind": "steps", "amplitude": [1, -2], "hold": 3},
        {"kind": "constant", "value": ["10deg", 1]},
    ],
)
@given(t=st.floats(0.01, 100).filter(lambda t: 0.01 < t % 3 < 2.99))
def test_rate_and_acceleration_are_the_derivatives(table, t):
    at = reference(table)
    assert (at(t + 1e-5) - at(t - 1e-5))[:2] / 2e-5 == pytest.approx(at(t)[1:], abs=1e-5)


def test_steps_are_the_pattern_through_the_filter():
    at = reference({"kind": "steps", "amplitude": 2, "hold": 1, "pattern": [1, 0, -0.5], "bandwidth": 3})
    t = np.arange(800) / 100
    steps = 2 * np.array([1, 0, -0.5])[np.arange(800) // 100 % 3]
    _, filtered, _ = signal.lsim(([9], [1, 6, 9]), steps, t, interp=False)
    assert [at(time)[0, 0] for time in t] == pytest.approx(filtered, abs=1e-9)
