import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import quietloop
from browser import opened
from quietloop.analysis.frontier import pareto
from quietloop.analysis.sweep.values import parse_vary
from quietloop.scenario.loading import Variants
from support import eventually, summary

SHORT = {"duration": 2, "settle": 1}
SHORT_ARGUMENTS = ("--set", "duration=2s", "--set", "settle=1s")
DELAYS = {"network.delay": ["0ms", "10ms", "20ms"]}
TRIGGERS = """
import quietloop

class Relay(quietloop.Trigger):
    def check(self, state, offer, fire, threshold):
        fire[:] = abs(offer.value - offer.held) > 0.5

class Faulty(quietloop.Trigger):
    def check(self, state, offer, fire, threshold):
        fire[0] = 1 / (offer.t < 1) > 0
"""


def rows(folder):
    with Path(folder, "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def written(folder):
    return Path(folder, "results.csv").read_bytes()


def test_each_row_is_the_run_that_it_names(cli):
    vary = ("--vary", "network.delay=0ms,10ms", "--vary", "controller.trigger=periodic,{kind=adet,floor=2V}")
    status, out, _ = cli("sweep", *SHORT_ARGUMENTS, *vary, "--seeds", 2, "--out", "here", "--json")
    assert (status, json.loads(out)["ok"]) == (0, 8)
    assert len({row["digest"] for row in rows("here")}) == 8
    for row in rows("here"):
        sets = [f"{key}={row[key]}" for key in ("network.delay", "controller.trigger", "seed")]
        sets += ["plant.nudge=0.001"] * (row["seed"] != "0")
        alone = summary(SHORT | quietloop.scenario.loading.parse_overrides(sets))
        assert row["digest"] == alone["digest"]
        assert float(row["rmse_settled.yaw"]) == alone["rmse_settled"][1]
        assert int(row["messages"]) == sum(link["sent"] for link in alone["links"].values())


def test_a_diverged_run_and_an_invalid_combination_are_rows():
    vary = {"plant.bound": [0.25, 100], "controller.trigger.min_interval": [0.03, 0.01]}
    result = quietloop.sweep("adet", SHORT, vary=vary | {"controller.trigger.max_interval": [0.02, 1]}, out="here")
    statuses = [status for outcome in ("diverged", "ok") for status in ("invalid", *[outcome] * 3)]
    assert result.table()["status"].to_pylist() == statuses
    assert "must not exceed max_interval" in rows("here")[0]["reason"]


def test_a_part_that_raises_is_a_row_too_but_fails_the_command(cli):
    Path("mine.py").write_text(TRIGGERS)
    status, _, _ = cli("sweep", *SHORT_ARGUMENTS, "--vary", "controller.trigger=mine.py:Faulty,adet", "--out", "here")
    assert (status, [row["status"] for row in rows("here")]) == (1, ["failed", "ok"])
    assert "division by zero" in rows("here")[0]["reason"]
    assert rows("here")[0]["controller.trigger"].endswith("mine.py:Faulty")


@pytest.mark.parametrize(
    "overrides",
    [{"plant": "aero2"}, {"controller.trigger.floor": "1V", "network.uplink.loss": "5%"}, {"period": "10ms"}],
)
def test_a_variant_is_the_scenario_that_its_overrides_load(overrides):
    assert Variants(quietloop.load("adet").table()).load(overrides) == quietloop.load("adet", overrides)


def test_joined_keys_take_each_value_together():
    vary = {"sensor.trigger.interval+controller.trigger.interval": np.array([0.01, 0.05])}
    table = quietloop.sweep("periodic", SHORT, vary=vary, out="here").table()
    assert table["uplink.sent"].to_pylist() == table["downlink.sent"].to_pylist() == [200, 40]


@settings(max_examples=12)
@given(st.floats(0, 1))
def test_a_sweep_resumes_from_wherever_its_file_was_cut(share):
    def sweep():
        return quietloop.sweep("adet", {"duration": 0.1}, vary=DELAYS, seeds=2, out="here").summary

    sweep()
    whole = written("here")
    Path("here/results.csv").write_bytes(kept := whole[: round(share * len(whole))])
    assert sweep()["resumed_from"] == max(0, kept.count(b"\n") - 1)
    assert written("here") == whole


def test_an_interrupted_sweep_on_two_cores_resumes_to_the_same_rows(spawn):
    def sweep_up_to(count, out):
        def watch(done, total):
            if done == count:
                signal.raise_signal(signal.SIGINT)

        return quietloop.sweep("adet", seeds=10**6, out=out, workers=1, watch=watch).summary

    process = spawn("sweep", "--seeds", 10**6, "--workers", 2, "--out", "stopped", "--json")
    eventually(lambda: Path("stopped/results.csv").exists() and rows("stopped"), timeout=300)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=90)
    assert (process.returncode, json.loads(out)["status"], "Traceback" in err) == (1, "interrupted", False)
    done = len(rows("stopped"))
    assert sweep_up_to(done + 5, "stopped")["resumed_from"] == done
    sweep_up_to(done + 5, "whole")
    assert written("stopped") == written("whole")


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and its two workers."""
    distributed = pytest.importorskip("distributed")
    (tmp_path / "elsewhere").mkdir()
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **local) as scheduler:
        command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path / "elsewhere", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=90)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_rows_of_a_local_sweep(cluster):
    address, workers = cluster
    Path("mine.py").write_text(TRIGGERS)
    Path("delays.csv").write_text("time (s),delay (ms)\n0,4\n1,9\n2,3\n")
    traced = SHORT | {"network.model": {"kind": "trace", "file": "delays.csv", "holds": "one-way"}}
    sweep = {"vary": DELAYS | {"controller.trigger": ["adet", "mine.py:Relay"]}, "seeds": 20}
    killed_at = []

    def kill_one(done, total):
        if done > total / 4 and not killed_at:
            workers[0].kill()
            killed_at.append(done)

    quietloop.sweep("adet", traced, **sweep, out="cluster", scheduler=address, watch=kill_one)
    assert quietloop.sweep("adet", traced, **sweep, out="local").summary["ok"] == 120
    assert killed_at[0] < 60
    assert written("cluster") == written("local")


def test_the_report_maps_where_the_loop_holds_and_keeps_names_as_text():
    names = ["=1+1", "<img src=x onerror=alert(1)></script>"]
    vary = {"name": names, "network.delay": ["40ms", "0ms"], "network.loss": ["0%", "5%", "90%"]}
    quietloop.sweep("adet", {"duration": 6, "settle": 4, "name": names[1]}, vary=vary, out="here")
    assert {row["name"] for row in rows("here")} == {"'=1+1", names[1]}
    with opened("here/report.html") as tab:
        maps = tab.evaluate("[...document.querySelectorAll('.plot')].map(plot => plot.data[0].z).filter(z => z)")
        assert maps == [[[100, 0], [100, 0], [0, 0]]] * 2
        assert tab.texts("h1") == [f"Sweep of {names[1]}"]
        assert f"name = {names[1]}" in tab.texts("svg text")
        assert (tab.errors, tab.requests) == ([], [])


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, unique=True))
def test_the_frontier_is_the_points_that_no_other_beats(points):
    unbeaten = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    assert [points[i] for i in pareto(*np.array(points, float).T)] == sorted(unbeaten)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0ms, 10 ms", ["0ms", "10 ms"]),
        ("[1,2],[3deg,4]", [[1, 2], ["3deg", 4]]),
        ("0..10ms:3,1s", ["0ms", "5ms", "10ms", "1s"]),
        ("1..3:3", [1, 2, 3]),
        ("-0.1..0.1:3", [-0.1, 0, 0.1]),
        ("../a.csv,true", ["../a.csv", True]),
    ],
)
def test_values_are_read_as_written(text, values):
    assert parse_vary([f"key={text}"]) == {"key": values}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--vary", "network.los=0,0.1"), '--vary: network.los: unknown key; did you mean "loss"?'),
        (("--vary", "network.loss=0,120%"), '"120%"'),
        (("--vary", "network.loss"), "expected KEY=V1,V2"),
        (("--vary", "network.loss=0,,1"), "expected KEY=V1,V2"),
        (("--vary", "network.delay=1ms..2s:3"), "in one unit"),
        (("--vary", "seed=1", "--vary", "seed=2"), "given twice"),
        (("--vary", "duration=1s,off"), "endless"),
        (("--seeds", 0), "--seeds 0"),
        (("--seeds", 10**9), "past the limit"),
        (("--workers", 0), "--workers 0"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, arguments, cause):
    status, out, err = cli("sweep", *arguments, "--out", "here")
    assert (status, out, Path("here").exists()) == (2, "", False)
    assert cause in err


def test_rows_are_never_overwritten_or_mixed():
    def sweep(overrides=SHORT, **options):
        quietloop.sweep("adet", overrides, vary=DELAYS, out="here", **options)

    def again(done, total):
        with pytest.raises(quietloop.InputError, match="already running"):
            sweep()

    sweep(watch=again)
    with pytest.raises(quietloop.InputError, match="another scenario"):
        sweep(SHORT | {"controller.k1": 4})
    header, *lines = written("here").splitlines(keepends=True)
    Path("here/results.csv").write_bytes(edited := b"".join([header, *reversed(lines)]))
    with pytest.raises(quietloop.InputError, match="line 2 has been edited"):
        sweep()
    assert written("here") == edited
