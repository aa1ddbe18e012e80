"""Helpers for testing a plant or a reference by itself."""

import numpy as np

from quietloop.parts.integrator import Integrator


def coast(scenario, x, u, seconds=10):
    """The plant's states under the constant input `u`, a column every 100 ms."""
    integrator, x, u = Integrator(scenario.plant, scenario.setup), np.array(x, float), np.array(u, float)
    path = [x.copy()]
    for step in range(10 * seconds):
        integrator.advance(step / 10, 0.1, x, u)
        path.append(x.copy())
    return np.array(path).T


def slope(scenario, x, u):
    dx = np.zeros(len(x))
    scenario.setup.start(scenario.plant).derivative(0.0, np.array(x, float), np.array(u, float), dx)
    return dx


def reference_at(scenario, t):
    r = np.zeros((3, scenario.setup.sizes["output"]))
    scenario.setup.start(scenario.reference).at(t, r)
    return r


def assert_derivatives_match(scenario, t, h=1e-5):
    differences = (reference_at(scenario, t + h) - reference_at(scenario, t - h)) / (2 * h)
    np.testing.assert_allclose(reference_at(scenario, t)[1:], differences[:2], atol=1e-6)


def assert_within_factor(figures, expected, factor):
    ratio = np.divide(figures, expected)
    assert (ratio < factor).all() and (ratio > 1 / factor).all(), f"{figures} against {expected}"
