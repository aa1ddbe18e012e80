"""The real compose files on a Docker Engine. Everything but Grafana runs."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import quietloop
from quietloop.record.summary import UNFINISHED
from quietloop.runners.peers import NODES
from stack.compose import OWNER, WITHOUT_GRAFANA, Stack, dashboard_queries, output
from support import eventually

TRACKS = "max(signal:quietloop_tracking_error:rms5s) < 0.02"  # The references' amplitudes are 0.2 and 0.3 rad.
ON_SAFE_INPUT = "irate(quietloop_failsafe_ticks_total[5s]) > 0 and on () max(abs(quietloop_input)) == 0"
DRIVEN = 'quietloop_information_age_seconds{link="downlink"} < 0.3 and on () irate(quietloop_ticks_total[5s]) > 0'
IMPAIRED = (
    "max_over_time(quietloop_link_latency_seconds_sum[1m]) > 0.012"
    " and on (link) max_over_time(quietloop_dropped_messages_total[1m]) > 0"
    " and on () max_over_time(quietloop_network_changes_total[1m]) > 1"
)
ALL_UP = "sum(role:quietloop_node_up:max) == 6"


def wait_for(stack, *conditions):
    """The first of `conditions` that Prometheus finds true."""
    return eventually(lambda: time.sleep(0.2) or next(filter(stack.query, conditions), None), timeout=180)


def healths(stack):
    time.sleep(0.5)
    return {container["State"]["Health"]["Status"] for container in stack.inspect()}


def summary(record):
    return json.loads((record / "summary.json").read_text())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("project"))
    yield stack
    print(stack.compose("logs", "--tail=15", *NODES))
    stack.compose("down", "--volumes")
    output("docker", "rmi", "--no-prune", stack.name)  # Its layers make the next build quick.


class TestDefaultStack:
    @pytest.fixture(scope="class")
    @staticmethod
    def stack(project):
        project.compose("up", "--detach", *WITHOUT_GRAFANA)
        eventually(lambda: healths(project) == {"healthy"})
        return project

    def test_the_loop_tracks_and_every_target_is_up(self, stack):
        wait_for(stack, TRACKS)
        assert stack.query("up", "role") == {(role,): 1 for role in NODES}
        assert "Compiling" not in stack.compose("logs")

    def test_nothing_runs_as_root_or_listens_beyond_loopback(self, stack):
        for container in stack.inspect():
            with open(f"/proc/{container['State']['Pid']}/status") as lines:  # noqa: PTH123
                status = dict(line.split(":", 1) for line in lines)
            assert "0" not in status["Uid"].split()
            assert int(status["CapEff"], 16) == 0
            bindings = container["HostConfig"]["PortBindings"] or {}
            assert {port["HostIp"] for ports in bindings.values() for port in ports} <= {"127.0.0.1"}

    def test_every_query_of_the_dashboard_returns_data(self, stack):
        def shows_a_change():  # On a starved machine a run may diverge, and take the change with it.
            with suppress(quietloop.RunError):
                change = {"delay": "12ms", "loss": "10%", "duration": "1s"}
                quietloop.inject(change, broker=f"mqtt://127.0.0.1:{stack.port}")
            time.sleep(2)
            return stack.query(IMPAIRED)

        wait_for(stack, DRIVEN)
        eventually(shows_a_change, timeout=180)
        for query in dashboard_queries():
            series = stack.ask("query_range", query=query, start=time.time() - 300, end=time.time(), step=1)["result"]
            assert {value for one in series for _, value in one["values"]} - {"NaN"}, query
        assert {rule["health"] for group in stack.ask("rules")["groups"] for rule in group["rules"]} == {"ok"}

    def test_prometheus_and_the_record_count_the_same_triggers(self, stack):
        wait_for(stack, f"{DRIVEN} and on () min(quietloop_triggers_total) > 10")
        stack.docker("stop", "plant")
        record = stack.records()[-1]
        eventually(lambda: summary(record)["reason"] != UNFINISHED[1])
        recorded = {
            (link, channel): count
            for link, figures in summary(record)["links"].items()
            for channel, count in zip(figures["channels"], figures["triggers"], strict=True)
        }
        eventually(lambda: stack.query("quietloop_triggers_total", "link", "channel") == recorded, timeout=20)
        wait_for(stack, 'role:quietloop_node_up:max{role="plant"} == 0')
        stack.docker("start", "plant")
        wait_for(stack, f"{DRIVEN} and on () {ALL_UP}")

    @pytest.mark.parametrize("service", ["broker", "sensor", "controller", "network", "actuator"])
    def test_the_input_is_safe_without_a_service_and_driven_when_it_is_back(self, stack, service):
        for _ in range(5):  # On a starved machine a run may diverge before Prometheus has seen it fail safe.
            wait_for(stack, f"{DRIVEN} and on () {ALL_UP}")
            stack.docker("kill", service)
            was_safe = wait_for(stack, ON_SAFE_INPUT, "quietloop_ticks_total == 0") == ON_SAFE_INPUT
            stack.docker("start", service)
            wait_for(stack, f"{DRIVEN} and on () {ALL_UP}")
            if was_safe:
                return
        pytest.fail("the plant never had the safe input")

    @pytest.mark.parametrize("service", ["plant", "recorder"])
    def test_a_new_record_begins_after_a_crash(self, stack, service):
        before = stack.records()
        stack.docker("kill", service)
        stack.docker("start", service)
        eventually(lambda: (records := stack.records()) != before and summary(records[-1])["ticks"] > 100)
        wait_for(stack, f"{DRIVEN} and on () {ALL_UP}")

    def test_prometheus_keeps_its_history_across_a_restart(self, stack):
        before = time.time()
        stack.docker("restart", "prometheus")
        eventually(lambda: healths(stack) == {"healthy"})
        assert stack.ask("query", query="quietloop_ticks_total", time=before)["result"]
        wait_for(stack, TRACKS)

    def test_down_keeps_the_records_and_they_show_no_stale_command_in_force(self, stack):
        stack.compose("stop")
        assert stack.inspect("recorder")[0]["State"]["ExitCode"] == 0  # It did not have to be killed.
        stack.compose("down", "--volumes")
        assert summary(stack.records()[-1])["reason"] != UNFINISHED[1]
        for record in stack.records():
            assert {file.stat().st_uid for file in [record.parents[1], *record.rglob("*")]} == {OWNER}
            scenario, ticks = quietloop.load(record), quietloop.Run(record).arrow("plant")
            is_stale = ticks["command_age"].to_numpy() > 1e9 * (scenario.timeout + 0.3)
            for signal in scenario.signals.inputs:
                assert not ticks[signal.name].to_numpy()[is_stale].any()


def test_a_plant_on_the_host_joins_the_secured_stack_on_a_scenario_of_the_users(project, spawn, cli, monkeypatch):
    stack, secrets, scenario = project, project.folder / "broker/secrets", project.folder / "my lab.toml"
    stack.compose("down", "--volumes")
    scenario.write_text('extends = "adet"\n[channel]\nrate = 1e6\n')
    subprocess.run([sys.executable, stack.folder / "broker/secure.py", "lab-pc.local"], check=True)
    stack.files.append("docker-compose.secure.yml")
    stack.variables["QUIETLOOP_SCENARIO"] = scenario.name
    stack.compose("up", "--detach", "--scale", "plant=0", *WITHOUT_GRAFANA)

    def log_in(account):
        monkeypatch.setenv("QUIETLOOP_BROKER", f"mqtts://127.0.0.1:{stack.secure_port}")
        monkeypatch.setenv("QUIETLOOP_CA_FILE", str(secrets / "ca.crt"))
        monkeypatch.setenv("QUIETLOOP_USERNAME", account)
        monkeypatch.setenv("QUIETLOOP_PASSWORD_FILE", str(secrets / f"{account}.password"))

    log_in("plant")
    eventually(lambda: healths(stack) == {"healthy"})
    plants = []

    def tracks():
        if not plants or plants[-1].poll() == 1:  # On a starved machine a run may diverge.
            plants.append(spawn("node", "plant", scenario, "--set=duration=inf"))
        time.sleep(0.2)
        return stack.query(f"{TRACKS} and on () {ALL_UP}")

    eventually(tracks, timeout=300)
    assert stack.query("quietloop_channel_busy_seconds_total > 0")
    assert list(stack.query("quietloop_ticks_total", "role")) == [("recorder",)]
    log_in("operator")
    assert cli("inject", "--delay=5ms")[0] == 0

    assert stack.docker("exec", "sensor", "ls", "/project/broker") == ""
    processes = [output("docker", "top", container) for container in stack.containers()]
    visible = "".join([stack.compose("logs"), stack.docker("inspect"), *processes]).encode()
    visible += b"".join(file.read_bytes() for file in stack.folder.glob("runs/**/*.*"))
    assert not [file for file in secrets.glob("*.password") if file.read_bytes() in visible]
