import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quietloop
from quietloop.parts.quantizers import Quantizer

VALUES = st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=30)
DELTA = (1 - 0.8) / (1 + 0.8)


def quantized(values, **table):
    started = quietloop.load().setup.where(sizes={"channel": 1}).start(Quantizer.model_validate(table))
    results = []
    for value in values:
        started.encode(np.array([value], float), levels := np.zeros(1))
        assert levels[0] == int(levels[0])
        started.decode(levels, result := np.zeros(1))
        results.append(result[0])
    return np.array(results)


@given(VALUES, st.floats(1e-3, 10))
def test_the_uniform_error_is_at_most_half_a_step(values, step):
    assert np.abs(quantized(values, kind="uniform", step=step) - values).max() <= step / 2 + 1e-9


def test_halves_round_up():
    assert list(quantized([0.5, -0.5], kind="uniform", step=1)) == [1, 0]


@pytest.mark.parametrize("kind", ["logarithmic", "hysteretic"])
@given(values=VALUES)
def test_the_error_is_within_the_sector_or_the_dead_zone(kind, values):
    errors = np.abs(quantized(values, kind=kind, smallest=0.01, density=0.8) - values)
    assert np.all((errors <= DELTA * np.abs(values) * (1 + 1e-9)) | (np.maximum(np.abs(values), errors) < 0.01))


@given(st.integers(0, 30))
def test_hysteresis_stops_the_chatter_at_a_boundary(n):
    hovering = 0.01 / 0.8**n / (1 - DELTA) * (1 + 1e-3 * (-1) ** np.arange(20))

    def changes(kind):
        return np.count_nonzero(np.diff(quantized(hovering, kind=kind, smallest=0.01, density=0.8)))

    assert changes("logarithmic") == 19
    assert changes("hysteretic") <= 1
