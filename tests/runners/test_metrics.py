"""What Prometheus would read, over HTTP."""

import http.client
import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

import quietloop
from quietloop.record import families
from quietloop.record.tally import Durations
from quietloop.roles.messages import ROLES
from quietloop.runners.broker import free_port
from quietloop.runners.metrics import View, serving
from quietloop.runners.sim import Simulation
from quietloop.scenario.loading import bundled
from stack.compose import CHECKOUT
from support import eventually

FAULTS = {
    "duration": "10s",
    "network.delay": "4ms",
    "channel.rate": 1e6,
    "timeline": [{"at": 2, "duration": 3, "loss": 0.2}, {"at": 8, "delay": "6ms"}, {"at": 30, "loss": 1}],
}


def get(port, path="/metrics"):
    """The status and the text; 0 if nothing listens yet."""
    with suppress(ConnectionError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as web:
        web.request("GET", path)
        answer = web.getresponse()
        return answer.status, answer.read().decode()
    return 0, ""


def values(text, name, **labels):
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return [it.value for it in samples if it.name == f"quietloop_{name}" and labels.items() <= it.labels.items()]


def scrape(overrides, scenario="adet"):
    """The metrics and the summary at the end of a simulated run."""
    simulation, port = Simulation(quietloop.load(scenario, overrides)), free_port()
    while simulation.play(2**16):
        pass
    summary = simulation.close()
    with serving(port, lambda: View(simulation.scenario, simulation.tally, ROLES, {"plant": True})):
        return get(port)[1], summary


@pytest.fixture(scope="module")
def faulty():
    return scrape(FAULTS)


def test_the_metrics_agree_with_the_summary(faulty):
    text, summary = faulty
    (ticks,) = values(text, "ticks_total")
    squares = values(text, "tracking_squared_error_total")
    assert [math.sqrt(total / ticks) for total in squares] == pytest.approx(summary["rmse"])
    assert values(text, "saturated_ticks_total") == [summary["saturated_ticks"]]
    assert sum(values(text, "channel_busy_seconds_total")) / 10 == pytest.approx(summary["channel"]["utilisation"])
    for link, figures in summary["links"].items():
        assert values(text, "triggers_total", link=link) == figures["triggers"]
        assert sum(values(text, "messages_total", link=link)) == figures["sent"]
        assert values(text, "sent_bytes_total", link=link) == [figures["bytes"]]
        assert values(text, "dropped_messages_total", link=link, cause="random") == [figures["lost"]] != [0]
        assert values(text, "link_latency_seconds_count", link=link) == [figures["delivered"]]
        (total,) = values(text, "link_latency_seconds_sum", link=link)
        assert 1e3 * total / figures["delivered"] == pytest.approx(figures["delay_ms"]["mean"])


def test_a_change_counts_when_it_starts_and_when_it_ends(faulty):
    assert values(faulty[0], "network_changes_total") == [3]


def test_the_manual_lists_exactly_the_metrics_that_exist(faulty):
    manual = (CHECKOUT / "docs/monitoring.md").read_text(encoding="utf-8")
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (`[a-z].*?) \|", manual, re.MULTILINE)))
    assert set(listed) == set(re.findall(r"^# TYPE quietloop_(\w+)", faulty[0], re.MULTILINE))


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
def test_promtool_passes_the_metrics(faulty):
    done = subprocess.run(["promtool", "check", "metrics"], input=faulty[0], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("name", bundled())
def test_any_scenario_gives_unique_series_named_after_its_signals(name):
    text, summary = scrape({"duration": 20 * quietloop.load(name).period}, name)
    series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(set(series)) == len(series)
    for output in summary["outputs"]:
        assert len(values(text, "tracking_error", signal=output["name"])) == 1


def test_a_diverged_run_says_so():
    text, summary = scrape({"plant.bound": 0.25})
    assert (summary["status"], values(text, "diverged")) == ("diverged", [1])


@given(st.lists(st.integers(0, 10**10) | st.sampled_from([round(1e9 * bound) for bound in families.BUCKETS])))
def test_a_bucket_counts_the_times_up_to_its_bound_within_two_percent(times):
    durations = Durations()
    for nanoseconds in times:
        durations.add(nanoseconds)
    for bucket in families.histogram("x", "", durations).samples:
        if bound := 1e9 * float(bucket.labels.get("le", 0)):
            assert sum(t <= bound / 1.02 for t in times) <= bucket.value <= sum(t <= bound * 1.02 for t in times)


def test_a_bare_port_listens_on_loopback_only(monkeypatch):
    bound, bind = [], socket.socket.bind
    port = free_port()
    monkeypatch.setattr(socket.socket, "bind", lambda self, address: bound.append(address) or bind(self, address))
    with serving(port, lambda: None):
        assert bound == [("127.0.0.1", port)]
    assert get(port) == (0, "")


@pytest.mark.parametrize("address", ["", "0", "http", "70000", "localhost:", "http://localhost:9464", "a..b:9464"])
def test_a_bad_address_is_refused_before_anything_is_recorded(cli, tmp_path, address):
    status, _, err = cli("run", "--clock=sim", f"--metrics={address}")
    assert (status, "expected a port" in err, (tmp_path / "runs").exists()) == (2, True, False)


def test_a_port_in_use_is_refused(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli("run", "--clock=sim", f"--metrics={taken.getsockname()[1]}")
    assert (status, "cannot listen there" in err) == (2, True)


def test_a_run_serves_the_figures_of_all_its_nodes(spawn):
    port = free_port()
    run = spawn("run", "--set=duration=inf", f"--metrics={port}", "--json")
    text = eventually(lambda: sum(values(text := get(port)[1], "triggers_total")) > 50 and text)
    eventually(lambda: values(get(port)[1], "node_up") == [1] * 6)
    run.terminate()
    links = json.loads(run.communicate()[0])["links"].values()
    assert sum(values(text, "triggers_total")) <= sum(sum(link["triggers"]) for link in links)


def test_a_node_is_healthy_while_it_has_its_broker(spawn, broker):
    port = free_port()
    spawn("node", "actuator", f"--broker={broker.url}", f"--metrics={port}")
    eventually(lambda: get(port, "/health")[0] == 200)
    broker.stop()
    eventually(lambda: get(port, "/health")[0] == 503)
    assert values(get(port)[1], "node_up", role="actuator") == [0]
    broker.start()
    eventually(lambda: get(port, "/health")[0] == 200)
