import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import quietloop
from quietloop.analysis.compare import compare
from quietloop.analysis.compare.schemes import periodic
from quietloop.runners.sim import simulate
from support import sim, summary

BAD = {"network.delay": "100ms", "network.loss": "10%"}
SHORT = {"duration": "20s"}


def rmse(result):
    assert result["status"] == "ok"
    return np.sqrt(np.mean(np.square(result["rmse_settled"])))


def rate(result, key="sent"):
    return sum(link[key] for link in result["links"].values()) / result["duration"]


def test_on_an_ideal_network_it_is_nearly_silent():
    result = summary({}, "predictive")
    assert rmse(result) <= 0.002 and rate(result) <= 5 and result["failsafe_ticks"] == 0


@pytest.mark.parametrize("more", [{}, {"network.jitter": "20ms"}, {"network.jitter": "50ms", "network.reorder": True}])
def test_it_survives_200_ms_of_round_trip_with_loss(more):
    for seed in range(3):
        result = summary(BAD | more | {"seed": seed}, "predictive")
        assert rmse(result) <= 0.01 and rate(result) <= 10
        assert result["links"]["uplink"]["by_type"]["retry"] > 0


@settings(max_examples=12)
@given(
    model_error=st.floats(-0.5, 1),
    frequency=st.floats(0.2, 2),
    pitch=st.floats(-0.5, 0.5),
    gain=st.floats(0.7, 1.4),
    delay=st.floats(0, 0.1),
)
def test_it_holds_on_other_plants_references_and_delays(model_error, frequency, pitch, gain, delay):
    changes = {
        "plant.model_error": model_error,
        "plant.initial": [pitch, -pitch, 0, 0],
        "reference.frequency": frequency,
        "controller.model": {"kind": "helicopter", "kpy": 0.0221 * gain, "kyp": -0.0227 / gain},
        "network.delay": delay,
    }
    result = summary(SHORT | changes, "predictive")
    assert rmse(result) <= 0.01 and rate(result) <= 10


def test_learning_is_what_copes_with_a_wrong_motor_gain():
    wrong = SHORT | BAD | {"controller.model": {"kind": "helicopter", "kpy": 0.016, "kyp": -0.016}}
    unlearned = summary(wrong | {"controller.uncertainty": 0}, "predictive")
    assert rmse(summary(wrong, "predictive")) <= 0.01
    assert unlearned["status"] == "diverged" or rmse(unlearned) > 0.05


def test_it_measures_the_round_trip_and_follows_a_change():
    run = sim(SHORT | {"network.delay": "10ms", "timeline": [{"at": "8s", "delay": "60ms"}]}, "predictive")
    round_trip = run["sample.round_trip"] * 0.005
    assert round_trip[run.t < 8][-1] == pytest.approx(0.02) and round_trip[-1] == pytest.approx(0.12)
    assert rmse(run.summary) <= 0.005


def test_the_motors_wait_for_a_plan_that_allows_for_the_delay():
    run = sim({"duration": "1s", "network.delay": "100ms"}, "predictive")
    assert run.t[run["tail_voltage"] != 0][0] == pytest.approx(0.44, abs=0.05)
    assert run.summary["failsafe_ticks"] == 0


@pytest.mark.parametrize("link", ["uplink", "downlink"])
def test_it_fails_safe_when_the_plan_runs_out_and_recovers(link):
    outage = {"at": "6s", "duration": "2.2s", "link": link, "outage": True}
    run = sim(SHORT | {"settle": "12s", "timeline": [outage]}, "predictive")
    messages, safe = run.messages, run["failsafe"] > 0
    last = messages["time"][(messages["link"] == "downlink") & (messages["time"] < 6)][-1]
    assert run.t[safe][0] == pytest.approx(last + 2, abs=0.006)
    assert not run["front_voltage"][safe].any() and not run["tail_voltage"][safe].any()
    assert run.t[safe][-1] < 8.4 and rmse(run.summary) <= 0.002


def test_each_sample_gets_one_plan_and_silence_gets_none():
    links = summary(SHORT | {"network.uplink.loss": "30%"}, "predictive")["links"]
    assert links["downlink"]["sent"] == links["uplink"]["delivered"]


@pytest.mark.parametrize(("name", "period"), [("predictive-aero2", 0.18), ("predictive-gyro", 0.006)])
def test_other_plants_need_under_half_the_traffic_of_a_period_that_tracks_worse(name, period):
    own, held = summary({}, name), simulate(periodic(quietloop.load(name), period))
    assert rmse(own) < rmse(held)
    assert (
        rate(own) < rate(held) / 2 and rate(own, "bytes") + 40 * rate(own) < (rate(held, "bytes") + 40 * rate(held)) / 2
    )


def test_it_finds_out_that_the_sensor_is_noisier_than_it_was_told():
    result = summary(SHORT | BAD | {"plant.noise": 0.003}, "predictive")
    assert rmse(result) <= 0.01 and rate(result) <= 10


@pytest.mark.parametrize("measured", ["states", "outputs"])
def test_it_balances_an_unstable_plant_past_the_delay_that_its_controller_bears(measured):
    feedback = {"kind": "state-feedback", "poles": ["-6+2j", "-6-2j"]}
    inner = feedback if measured == "states" else {"kind": "observer", "feedback": feedback}
    plant = {"kind": "linear", "A": [[0, 1], [4, 0]], "B": [0, 1], "initial": [0.1, 0.1], "measured": measured}
    loop = {"plant": plant, "network": {"delay": "80ms"}, "reference": {"kind": "sine"}}
    sensor = {"trigger": "model-based", "keep_alive": 1}
    result = summary({}, loop | {"sensor": sensor, "controller": {"kind": "predictive", "inner": inner}})
    held = summary({}, loop | {"controller": inner})
    assert rmse(result) <= 0.005 and rate(result) <= 5
    assert held["status"] == "diverged" or rmse(held) > 0.05


def test_lockstep_equals_sim():
    changes = BAD | {"duration": "2s", "network.jitter": "20ms"}
    over_mqtt = quietloop.run("predictive", changes, clock="lockstep", keep=False).summary
    alone = summary(changes, "predictive")
    assert over_mqtt["digest"] == alone["digest"] and over_mqtt["links"] == alone["links"]


def test_compare_holds_the_inner_controllers_commands_and_adds_periodic_plans():
    result = compare("predictive", {"duration": "5s", "settle": "2s"}, seeds=1, workers=1)
    assert result.scenarios["matched_periodic"].controller.law == quietloop.load("predictive").planner.inner
    plans = simulate(result.scenarios["periodic_plans"])
    own = result.summary["schemes"]["scenario"]["mean"]["rmse_settled"]
    assert result.scenarios["periodic_plans"].planner and (np.array(plans["rmse_settled"]) <= own).all()
    assert result.summary["saving"]["vs_matched_periodic"]["messages"] > 0.5
    assert result.summary["saving"]["vs_periodic_plans"]["messages"] is not None


def test_a_printed_scenario_loads_again(tmp_path):
    scenario = quietloop.load("predictive-aero2")
    (tmp_path / "copy.toml").write_text(scenario.toml())
    assert quietloop.load(tmp_path / "copy.toml").hash() == scenario.hash()


@pytest.mark.parametrize(
    ("scenario", "changes", "message"),
    [
        ("adet", {"sensor.trigger.kind": "model-based"}, "only for the sensor of"),
        ("adet", {"controller.kind": "predictive"}, 'sensor.trigger.kind.*needs "model-based"'),
        ("predictive", {"controller.trigger.kind": "adet"}, "controller.trigger: each sample gets a plan"),
        ("predictive", {"controller.inner.kind": "predictive"}, "inner.kind.*not plans"),
        ("predictive", {"controller.inner.k1": [1, 2, 3]}, "controller.inner.k1.*one per output"),
        ("predictive", {"controller.horizon": "1s"}, "horizon.*longest silence"),
        ("predictive", {"controller.horizon": "1h"}, "horizon.*20,000"),
        ("predictive", {"controller.knots": 20}, "knots.*81 numbers"),
        ("predictive", {"controller.model.kind": "gyro"}, "model.*plant's inputs"),
        ("predictive", {"controller.quantizer.step": [1, 2, 3]}, "quantizer.step.*or 2"),
        ("predictive", {"actuator.timeout": "350ms"}, "timeout.*motors would stop"),
        ("predictive", {"actuator.on_miss": "zero"}, "on_miss"),
    ],
)
def test_settings_that_cannot_work_are_refused(scenario, changes, message):
    with pytest.raises(quietloop.InputError, match=message):
        quietloop.load(scenario, changes)
