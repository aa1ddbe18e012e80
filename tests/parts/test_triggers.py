import numpy as np
import pytest

from support import sim, summary

KINDS = ["periodic", "on-change", "send-on-delta", "relative", "det", "adet"]
COMMANDS = ("front_voltage", "tail_voltage")


def commands(run, what):
    return np.array([run[f"{what}.{name}"] for name in COMMANDS])


def event_times(run, link, channel):
    messages = run.messages
    return messages["time"][(messages["link"] == link) & (messages["fired"] >> channel & 1 == 1)]


@pytest.mark.parametrize("node", ["sensor", "controller"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_trigger_tracks_on_either_link_with_its_defaults(node, kind):
    result = summary({f"{node}.trigger.kind": kind})
    assert max(result["rmse_settled"]) < 0.02


@pytest.mark.parametrize("kind", ["send-on-delta", "relative", "det", "adet"])
def test_each_held_value_stays_within_its_threshold(kind):
    run = sim({"controller.trigger.kind": kind})
    deviation = np.abs(commands(run, "demand") - commands(run, "command"))
    assert np.all(deviation <= commands(run, "command_threshold"))
    assert deviation.max() > 0.3


def test_a_joint_trigger_bounds_the_norm_and_fires_all_channels_together():
    run = sim({"controller.trigger": {"kind": "send-on-delta", "delta": 0.5, "per_channel": False}})
    assert 0.49 < np.hypot(*(commands(run, "demand") - commands(run, "command"))).max() <= 0.5
    assert len(set(run.summary["links"]["downlink"]["triggers"])) == 1


def test_on_change_loses_nothing_against_sending_every_tick():
    sparse, dense = summary(), summary({"sensor.trigger.kind": "periodic"})
    assert sparse["digest"] == dense["digest"]
    assert sparse["links"]["uplink"]["sent"] < dense["links"]["uplink"]["sent"] / 2


def test_the_least_and_greatest_interval_hold_on_each_channel():
    run = sim({"controller.trigger.min_interval": "20ms", "controller.trigger.max_interval": "60ms"})
    for channel in range(2):
        gaps = np.diff(event_times(run, "downlink", channel))
        assert (gaps.min(), gaps.max()) == pytest.approx((0.02, 0.06))


def test_periodic_links_are_in_phase():
    run = sim({"sensor.trigger.interval": "50ms", "controller.trigger.interval": "50ms"}, "periodic")
    for link in ("uplink", "downlink"):
        assert event_times(run, link, 0) == pytest.approx(np.arange(400) * 0.05)


def test_adet_meets_its_error_and_rate_and_keeps_that_rate_for_an_hour():
    usual, minute, hour = (summary({"duration": seconds}) for seconds in (20, 60, 3600))
    assert max(usual["rmse_settled"]) <= 0.003
    assert usual["links"]["downlink"]["sent"] / 20 <= 30
    assert hour["links"]["downlink"]["sent"] / 3600 <= 1.5 * minute["links"]["downlink"]["sent"] / 60
    assert max(hour["rmse_settled"]) <= 0.003


def test_without_its_floor_adet_ends_up_firing_on_most_ticks():
    run = sim({"period": "5ms", "duration": "200s", "controller.trigger.per_channel": False}, "adet-printed")
    times = run.messages["time"][run.messages["link"] == "downlink"]
    assert np.sum(times < 20) / 20 < 15
    assert np.sum(times >= 180) / 20 > 150
