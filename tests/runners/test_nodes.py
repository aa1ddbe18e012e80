"""Nodes that are started by hand, as on several hosts."""

import json
import signal

import msgpack
import numpy as np
import pytest

import quietloop
from support import Listener, eventually, ticks_recorded

FOLLOWERS = ("sensor", "controller", "actuator", "network", "recorder")
ENDLESS = ("--set=duration=inf", "--set=plant.bound=1e6")


def newest(listener, tail):
    payloads = listener.payloads(tail)
    return msgpack.unpackb(payloads[-1]) if payloads else None


def is_driven(listener):
    latest = newest(listener, "input")
    return latest is not None and latest[2] == 0


@pytest.fixture
def loop(broker, spawn, tmp_path):
    """An endless loop that is under way: its nodes, a way to start another, and a listener."""

    def start(role, *more):
        return spawn("node", role, *ENDLESS, "--broker", broker.url, *more)

    with Listener(broker, "ql/main/input", "ql/main/manifest", "ql/main/uplink/tx") as listener:
        nodes = {"plant": start("plant", f"--expect={','.join(FOLLOWERS)}")} | {r: start(r) for r in FOLLOWERS[::-1]}
        eventually(lambda: is_driven(listener) and ticks_recorded(tmp_path / "runs"))
        yield nodes, start, listener


def finish(nodes, tmp_path):
    nodes["plant"].terminate()
    assert nodes["plant"].wait() == 0
    folder = sorted((tmp_path / "runs").iterdir())[-1]
    eventually(lambda: quietloop.Run(folder).summary["reason"] == "")
    return quietloop.Run(folder)


def test_the_loop_refuses_intruders_and_outlives_its_controller_and_broker(loop, broker, tmp_path):
    nodes, start, listener = loop
    second, stranger = start("plant"), start("sensor", "--set=seed=1")
    assert "already has a plant" in second.communicate()[1]
    assert "runs another scenario" in stranger.communicate()[1]
    assert (second.returncode, stranger.returncode) == (1, 2)
    with pytest.raises(quietloop.RunError, match="already has a plant"):
        quietloop.run("adet", {"duration": "inf", "plant.bound": 1e6}, broker=broker.url, loop="main")

    nodes["controller"].kill()
    eventually(lambda: not is_driven(listener))
    assert newest(listener, "input")[-2:] == [pytest.approx(1.5e6, abs=0.5e6), [0, 0]]
    start("controller")
    eventually(lambda: is_driven(listener))

    broker.stop()
    listener.heard.clear()
    broker.start()
    eventually(lambda: is_driven(listener))
    run = finish(nodes, tmp_path)
    assert len(list((tmp_path / "runs").iterdir())) == 1
    assert run.summary["failsafe_ticks"] > 0


def test_bad_messages_are_counted_and_never_reach_the_plant(loop, tmp_path):
    nodes, _, listener = loop
    run, tick = newest(listener, "manifest")["run"], newest(listener, "input")[4]
    command = lambda run=run, tick=tick, values=(27.25, 27.25): msgpack.packb([1, run, 0, 0, tick, 0, 3, values])  # noqa: E731
    bad = [b"", b"\xc1", b"{}", bytes(500_000), command(values=[np.nan, 0]), command(values=[27.25])]
    for topic in ("downlink/tx", "downlink/rx"):
        for payload in [*bad, command(run=run ^ 1), command(tick=0), command(tick=10**9)]:
            listener.client.publish(f"ql/main/{topic}", payload, qos=1).wait_for_publish()
    others = ["state", "input", "uplink/rx", "manifest", "inject", "status/plant", "clock/sensor", "telemetry/plant"]
    junk = b"\xc1", msgpack.packb({"run": run, "heads": 3}), msgpack.packb([[run]] * 5)
    for topic in others:
        for payload in junk:
            listener.client.publish(f"ql/main/{topic}", payload, qos=1).wait_for_publish()
    eventually(lambda: (last := listener.payloads("input")[-1]) not in junk and msgpack.unpackb(last)[4] > tick + 400)

    assert all(node.poll() is None for node in nodes.values())
    record = finish(nodes, tmp_path)
    ignored = record.summary["links"]["downlink"]["ignored"]
    assert (ignored["malformed"], ignored["other_run"], ignored["early"]) == (12, 2, 2)
    assert ignored["late"] >= 2
    assert record.summary["ignored"]["malformed"] == 12 + 9
    assert 27.25 not in record.table("inputs")["front_voltage"]


def test_the_plant_fails_safe_when_the_actuator_freezes(loop, tmp_path):
    nodes, _, listener = loop
    nodes["actuator"].send_signal(signal.SIGSTOP)
    frozen_at = ticks_recorded(tmp_path / "runs")
    eventually(lambda: ticks_recorded(tmp_path / "runs") > frozen_at + 600)
    listener.heard.clear()
    nodes["actuator"].send_signal(signal.SIGCONT)
    eventually(lambda: is_driven(listener))
    run = finish(nodes, tmp_path)
    assert run["failsafe"].sum() > 200
    assert run.summary["links"]["downlink"]["ignored"]["late"] > 0


@pytest.mark.parametrize(("role", "missing"), [("plant", "sensor, controller, actuator, network"), ("sensor", "plant")])
def test_a_wait_ends_by_naming_who_is_missing(broker, spawn, role, missing):
    process = spawn("node", role, "--broker", broker.url, "--wait=1s")
    assert f'no word from the {missing} of loop "main"' in process.communicate()[1]
    assert process.returncode == 1


def test_injected_changes_take_effect_and_sim_replays_them(spawn, cli, tmp_path):
    process = spawn("run", "--clock=lockstep", "--set=duration=inf", "--out=out", "--json")
    eventually(lambda: ticks_recorded(tmp_path / "out"))
    status, out, _ = cli("inject", "--delay", "4 ms", "--loss", "20%", "--link", "uplink", "--json")
    faults = json.loads(out)
    assert (status, faults["uplink"]["delay"], faults["uplink"]["loss"], faults["downlink"]["loss"]) == (
        0,
        0.004,
        0.2,
        0,
    )
    eventually(lambda: ticks_recorded(tmp_path / "out") > faults["at"] / 0.005 + 200)
    assert "20 %" in cli("inject")[1]
    assert "20 %" not in cli("inject", "--clear")[1]
    process.terminate()
    process.communicate()

    live = quietloop.Run("out")
    replay = quietloop.run("out", {"duration": live.summary["duration"]}, clock="sim")
    assert live.summary["links"]["uplink"]["lost"] > 0
    assert np.array_equal(replay["pitch"], live["pitch"])


def test_a_restarted_network_keeps_the_injected_faults_that_the_record_names(loop, broker, tmp_path):
    nodes, start, listener = loop
    quietloop.inject({"delay": "3ms", "link": "uplink"}, broker=broker.url)
    eventually(lambda: quietloop.load(next((tmp_path / "runs").iterdir())).timeline)
    nodes["network"].kill()
    eventually(lambda: not is_driven(listener))
    start("network")
    eventually(lambda: is_driven(listener))
    assert quietloop.inject({}, broker=broker.url)["uplink"]["delay"] == 0.003
    run = finish(nodes, tmp_path)
    delivered = (run.messages["link"] == "uplink") & (run.messages["fate"] == "delivered")
    assert run.messages["asked_delay"][delivered][-1] == 0.003
    assert len(quietloop.load(run.folder).timeline) == 1


def test_inject_says_when_no_loop_answers(broker, cli):
    status, _, err = cli("inject", "--loss", "5%", "--broker", broker.url)
    assert (status, err) == (1, f"error: no loop answers at {broker.url}\n")
