"""Five real processes on a real broker."""

import json

import msgpack
import pytest

import quietloop
from support import Listener, summary

HARSH = {
    "network": {"delay": "7ms", "jitter": "6ms", "loss": "10%", "duplicate": "5%", "reorder": True},
    "plant.noise": 0.002,
    "sensor.retry_after": "30ms",
    "controller.retry_after": "30ms",
}
SHARED = {
    "loops": 3,
    "plant.nudge": 0.02,
    "controller.retry_after": "40ms",
    "channel": {"rate": "500kbit/s", "access": "priority", "background": "20%", "queue": 2},
    "timeline": [{"at": 0.3, "duration": 0.3, "loss": "30%", "burst": 3}],
}


def figures(result):
    return {key: value for key, value in result.items() if key not in ("clock", "telemetry_gaps", "folder")}


@pytest.mark.parametrize(
    "overrides", [{"duration": 3}, HARSH | {"duration": 2}, SHARED | {"duration": 1}, {"controller.k1": -30}]
)
def test_lockstep_equals_sim(overrides):
    assert figures(quietloop.run("adet", overrides, clock="lockstep").summary) == figures(summary(overrides))


def test_lockstep_equals_sim_without_mosquitto(monkeypatch):
    monkeypatch.setenv("QUIETLOOP_MOSQUITTO", "")
    overrides = {"duration": 1, "network": HARSH["network"]}
    assert figures(quietloop.run("adet", overrides, clock="lockstep").summary) == figures(summary(overrides))


def test_a_plain_subscriber_counts_what_the_summary_reports(broker):
    with Listener(broker, "ql/+/uplink/#", "ql/+/downlink/#") as listener:
        result = quietloop.run("adet", HARSH | {"duration": 3}, broker=broker.url).summary
    assert (result["status"], result["ticks"], result["telemetry_gaps"]) == ("ok", 600, 0)
    for name, link in result["links"].items():
        heard = [(topic, payload) for topic, payload, _ in listener.heard if f"/{name}/" in topic]
        sent = [(topic, payload) for topic, payload in heard if topic.endswith("/tx")]
        fired = [msgpack.unpackb(payload)[-2] for payload in listener.payloads(f"{name}/tx")]
        assert link["sent"] == len(sent) > 50
        assert link["delivered"] + link["duplicated"] == len(heard) - len(sent)
        assert link["bytes"] == sum(len(payload) + len(topic) + 4 for topic, payload in sent)
        assert link["triggers"] == [sum(mask >> i & 1 for mask in fired) for i in range(len(link["triggers"]))]


def test_two_runs_at_once_on_one_broker_do_not_disturb_each_other(broker, spawn):
    common = ["run", "--clock=lockstep", "--json", "--set=duration=2", "--set=network.loss=0.1", "--broker", broker.url]
    for seed, process in enumerate([spawn(*common, f"--set=seed={seed}") for seed in (0, 1)]):
        expected = summary({"duration": 2, "network.loss": 0.1, "seed": seed})
        assert figures(json.loads(process.communicate()[0])) == figures(expected)
