"""The loop's behaviour in time, and under loss."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from support import helicopter_slope, sim, summary

LOSSY = {"network.delay": "10ms", "network.loss": "10%"}


def outage(at, duration, **more):
    return {"timeline": [{"at": at, "duration": duration, "outage": True, **more}]}


def rms(run, start, end):
    during = (run.t >= start) & (run.t < end)
    return np.sqrt(np.mean(run["error.pitch"][during] ** 2 + run["error.yaw"][during] ** 2))


def test_a_command_acts_when_it_arrives_between_ticks():
    run = sim({"duration": "0.1s", "network.uplink.delay": "1.3ms", "network.downlink.delay": "6ms"}, "periodic")
    inputs = run.table("inputs")
    assert inputs["time"] == pytest.approx(0.0073 + 0.005 * np.arange(19))
    assert run.summary["loop_latency_ms"]["p50"] == 7.3
    assert run.summary["links"]["downlink"]["sent"] == 20

    x, edges = [0.05, 0.2, 0, 0], [0, *inputs["time"][:18], run.t[-1]]
    voltages = [(0, 0), *zip(inputs["front_voltage"], inputs["tail_voltage"], strict=True)]
    for start, end, u in zip(edges, edges[1:], voltages, strict=False):
        x = solve_ivp(lambda _, x, u=u: helicopter_slope(x, u, 1.2), (start, end), x, rtol=1e-12, atol=1e-14).y[:, -1]
    assert (run["pitch"][-1], run["yaw_rate"][-1]) == pytest.approx((x[0], x[3]), abs=1e-10)


def test_a_seed_repeats_a_run_and_another_changes_the_losses():
    def lost(seed):
        messages = sim(LOSSY | {"seed": seed, "duration": "5s"}, "periodic").messages
        return list(messages["seq"][(messages["link"] == "uplink") & (messages["fate"] == "random")])

    assert summary(LOSSY) == summary(LOSSY)
    assert lost(0) == lost(0) != lost(1)


def test_one_fault_does_not_shift_the_draws_of_another():
    def fates(more):
        messages = sim(LOSSY | {"duration": "2s"} | more, "periodic").messages
        return list(messages["fate"][messages["link"] == "uplink"] == "random")

    assert fates({}) == fates({"network.jitter": "2ms", "network.duplicate": 0.3, "plant.noise": 0.001})


def test_noise_has_the_asked_deviation_and_leaves_the_true_error_alone():
    run = sim({"plant.noise": [0.002, 0, 0, 0]})
    assert np.std(run["measured.pitch"] - run["pitch"]) == pytest.approx(0.002, rel=0.05)
    assert np.array_equal(run["measured.yaw"], run["yaw"])
    assert run.summary["rmse"][0] == pytest.approx(np.sqrt(np.mean((run["pitch"] - run["reference.pitch"]) ** 2)))


def test_a_coarser_quantizer_sends_fewer_bytes():
    quantizers = [{"kind": "none"}, {"step": 1e-5}, {"step": 0.02}]
    sizes = [summary({"sensor.quantizer": table}, "periodic")["links"]["uplink"]["bytes"] for table in quantizers]
    assert sizes[0] > sizes[1] > sizes[2]


def test_a_diverging_loop_ends_as_diverged_with_finite_figures():
    result = summary({"controller.k1": -5})
    assert result["status"] == "diverged"
    assert 0 < result["ticks"] < 4000
    assert np.isfinite(result["rmse"]).all()


def test_a_controller_that_overflows_sends_nothing_and_counts_as_diverged():
    run = sim({"controller.composite_gain": 1e300, "plant.bound": 1e6})
    assert run.summary["status"] == "diverged"
    assert np.isfinite(run["front_voltage"]).all()
    assert run["failsafe"][-1]


def test_the_actuator_saturates():
    run = sim({"plant.limit": [3, 4]})
    assert (np.abs(run["front_voltage"]).max(), np.abs(run["tail_voltage"]).max()) == (3, 4)


@pytest.mark.parametrize(("link", "latest"), [("downlink", 1.005), ("uplink", 1.205)])
def test_the_actuator_fails_safe_when_either_link_dies(link, latest):
    run = sim(outage(5, 3, link=link) | {"actuator.safe_input": [0.1, 0.9], "plant.bound": 1e6})
    safe = run.t[run["failsafe"] == 1]
    assert 5.7 < safe[0] <= 5 + latest
    assert 8 - 0.005 <= safe[-1] < 8.2
    assert set(run["tail_voltage"][run["failsafe"] == 1]) == {0.9}


@pytest.mark.parametrize("start", [5, 6.3, 7.7, 9.1])
def test_commands_made_blind_are_taken_back_when_the_sensor_proves_dead(start):
    run = sim(outage(start, 6, link="uplink") | {"duration": 30})
    held = (run.t > start + 0.26) & (run.t < start + 1)
    last_sample = np.flatnonzero((run["sample_age"] == 0) & (run.t < start))[-1]
    assert set(run["tail_voltage"][held]) == {run["tail_voltage"][last_sample]}
    assert run.summary["status"] == "ok"
    assert rms(run, 25, 30) < 0.005


def test_an_older_command_is_ignored():
    run = sim({"network.downlink": {"delay": "10ms", "jitter": "10ms", "reorder": True}}, "periodic")
    assert np.all(np.diff(run.table("inputs")["tick"]) > 0)
    assert run.summary["links"]["downlink"]["ignored"]["late"] > 100


def test_a_duplicate_is_counted_and_changes_nothing():
    doubled = summary({"network.duplicate": "50%"})
    assert doubled["digest"] == summary()["digest"]
    for link in doubled["links"].values():
        assert link["ignored"]["duplicate"] == link["duplicated"] == pytest.approx(link["sent"] / 2, rel=0.15)


def test_the_actuator_can_zero_on_a_miss():
    faults = {"network.downlink.loss": "20%"}
    held, zeroed = (sim(faults | {"actuator.on_miss": policy}, "periodic") for policy in ("hold", "zero"))
    messages = zeroed.messages
    missed = messages["tick"][(messages["link"] == "downlink") & (messages["fate"] == "random")]
    assert np.array_equal(np.flatnonzero(zeroed["front_voltage"] == 0), missed)
    assert np.all(held["front_voltage"][10:] != 0)


def test_adet_tracks_under_delay_and_loss_on_every_seed():
    assert max(max(summary(LOSSY | {"seed": seed})["rmse_settled"]) for seed in range(20)) < 0.01


@pytest.mark.parametrize("start", [10, 11.3, 12.9, 14.4])
def test_the_error_is_back_within_ten_seconds_of_an_outage(start):
    run = sim(LOSSY | outage(start, 2) | {"duration": "40s"})
    assert run.summary["status"] == "ok"
    assert rms(run, start, start + 3) > 0.05
    assert rms(run, start + 12, start + 17) < 1.25 * rms(run, start - 5, start)


@pytest.mark.parametrize(("retry_after", "bound"), [("off", 0.2), ("30ms", 0.03)])
@pytest.mark.parametrize(("link", "node"), [("uplink", "sensor"), ("downlink", "controller")])
def test_losing_the_last_event_before_a_silence_is_repaired_in_time(link, node, retry_after, bound):
    hover = {"reference.kind": "constant", "sensor.quantizer.step": 0.03, f"{node}.retry_after": retry_after}
    hover |= {"controller.trigger.floor": 3 if link == "downlink" else 0.1}

    def traffic(more):
        messages = sim(hover | more).messages
        rows = (messages["link"] == link) & (messages["kind"] != "ack")
        return messages["time"][rows], messages["kind"][rows], messages["fate"][rows]

    times, kinds, _ = traffic({})
    last = times[:-1][(kinds[:-1] == "event") & (kinds[1:] == "keep_alive")][-1]
    times, kinds, fates = traffic(outage(last, "1us", link=link))
    (dropped,) = np.flatnonzero(fates == "outage")
    assert (times[dropped], kinds[dropped], fates[dropped + 1]) == (last, "event", "delivered")
    assert times[dropped + 1] - last <= bound + 1e-9


def test_acknowledgements_are_impaired_and_counted_with_their_link():
    run = sim({"controller.retry_after": "30ms", "network.downlink.loss": "20%"})
    link, messages = run.summary["links"]["downlink"], run.messages
    assert link["sent"] == sum(link["by_type"].values())
    assert link["by_type"]["retry"] > 0
    assert np.mean(messages["fate"][messages["kind"] == "ack"] == "random") == pytest.approx(0.2, abs=0.06)
    assert run.summary["links"]["uplink"]["by_type"]["ack"] == 0


def test_with_nothing_lost_each_event_gets_one_acknowledgement_and_no_retry():
    counts = summary({"controller.retry_after": "30ms"})["links"]["downlink"]["by_type"]
    assert (counts["ack"], counts["retry"]) == (counts["event"], 0)
