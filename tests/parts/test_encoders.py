import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from quietloop.parts.encoders import Encoders


def read_all(times, counts):
    encoders, measurements = Encoders(np.array([2880]), 50, 0.8), np.zeros((len(times), 2))
    for t, count, row in zip(times, counts, measurements, strict=True):
        encoders.read(t, np.array([count], float), row)
    return measurements.T


def test_the_rate_is_that_of_the_second_order_filter():
    times = np.arange(0, 1, 0.002)
    angle, rate = read_all(times, np.round(300 * np.sin(9 * times)))
    _, expected, _ = signal.lsim(([50**2, 0], [1, 2 * 0.8 * 50, 50**2]), angle, times)
    np.testing.assert_allclose(rate, expected, atol=0.002 * np.abs(expected).max())


def test_a_rig_that_starts_away_from_zero_starts_at_rest():
    angle, rate = read_all([5.0, 5.01, 5.02], [720] * 3)
    assert angle == pytest.approx(np.pi / 2)
    assert not rate.any()


@given(st.lists(st.floats(0, 0.2), max_size=10))
def test_a_steady_rate_is_found_however_uneven_the_readings(gaps):
    times = np.cumsum([0, *gaps, *[0.01] * 50, *gaps])
    assert read_all(times, 2880 * times)[1, -1] == pytest.approx(2 * np.pi, rel=1e-5)
