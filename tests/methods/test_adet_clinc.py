"""CLINC and ADET against the figures of a separate implementation."""

import pytest
from pytest import approx

from motion import assert_within_factor
from support import summary


def every(interval):
    return {"controller.trigger": {"kind": "periodic", "interval": interval}}


@pytest.mark.parametrize(
    ("scenario", "changes", "rmse", "messages"),
    [
        ("adet-printed", {}, (0.01, 0.004), 174),
        ("adet-printed", {"controller.composite": False}, (0.012, 0.004), 162),
        ("adet-printed", {"controller.growth": False}, (0.013, 0.004), 162),
        ("adet-printed", {"controller.trigger.per_channel": False}, (0.013, 0.002), 74),
        ("adet-printed", every("80ms"), (0.0004, 0.0004), 125),
        ("adet", {}, (0.002, 0.0018), 500),
        ("periodic", {}, (0.0007, 0.0004), 4000),
        ("periodic", every("80ms"), (0.0014, 0.0016), 250),
    ],
)
def test_the_figures_agree_with_a_separate_implementation(scenario, changes, rmse, messages):
    run = summary(changes, scenario)
    assert_within_factor(run["rmse_settled"], rmse, 2)
    assert run["links"]["downlink"]["sent"] == approx(messages, rel=0.3)


@pytest.mark.parametrize(
    ("scenario", "changes", "holds"),
    [
        ("adet-printed", every("90ms"), False),
        ("periodic", every("75ms") | {"sensor.trigger.interval": "75ms"}, True),
        ("periodic", every("80ms") | {"sensor.trigger.interval": "80ms"}, False),
        ("adet", {"network.delay": "20ms"}, True),
        ("adet", {"network.delay": "30ms"}, False),
    ],
)
def test_where_the_loop_starts_to_oscillate(scenario, changes, holds):
    worst = max(summary(changes, scenario)["rmse_settled"])
    assert worst < 0.004 if holds else worst > 0.02
