import json
import signal
from collections import Counter

import psutil
import pytest

import quietloop
from quietloop.roles.messages import ROLES
from support import eventually, ticks_recorded

OWN_REFERENCE = """
import quietloop

class Level(quietloop.Reference):
    def at(self, state, t, r):
        r[:] = 0
"""
NO_FORKS = """
import quietloop.runners.supervisor
quietloop.runners.supervisor.CAN_FORK = False
"""
BUSY_PARTS = """
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import quietloop
from quietloop.parts.plants.helicopter import Helicopter

POOL = ThreadPoolExecutor(1)
POOL.submit(int).result()
TIMES = open(f"times-{os.getpid()}.txt", "w")

class Threaded(quietloop.Controller):
    def output(self, state, t, x, r, v):
        v[:] = POOL.submit(float).result(timeout=30)
        print(t, file=TIMES)
        print("chatter\\n" * 10, end="")

class Breaking(Helicopter):
    def derivative(self, state, t, x, u, dx):
        if t > 0.5:
            sys.exit("snapped")
        dx[:] = 0
"""


@pytest.fixture
def running(spawn, tmp_path, request):
    """A real-time run that is under way, and all its processes by role."""
    how = getattr(request, "param", "bundled")
    (tmp_path / "own.py").write_text(OWN_REFERENCE + NO_FORKS * (how == "apart"))  # The command imports this file.
    own = [] if how == "bundled" else ["--set=reference.kind=own.py:Level"]
    process = spawn("run", "--set=duration=600", "--out=out", "--json", *own)
    eventually(lambda: ticks_recorded(tmp_path / "out") > 100)
    children = psutil.Process(process.pid).children(recursive=True)
    yield process, {role: child for child in children for role in (*child.cmdline(), child.name().removeprefix("ql-"))}
    for child in psutil.wait_procs(children, timeout=20)[1]:
        assert child.status() == psutil.STATUS_ZOMBIE, f"{child.cmdline()} was left behind"


@pytest.mark.parametrize(
    ("running", "number"),
    [("bundled", signal.SIGINT), ("own", signal.SIGTERM), ("apart", signal.SIGTERM)],
    indirect=["running"],
)
def test_a_signal_ends_the_run_and_keeps_all_of_it(running, number):
    process, _ = running
    process.send_signal(number)
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (1, "interrupted")
    assert "Traceback" not in err
    assert len(quietloop.Run("out")["pitch"]) == json.loads(out)["ticks"] > 100


@pytest.mark.parametrize("running", ["bundled", "own", "apart"], indirect=True)
def test_a_killed_run_keeps_its_record_whether_its_nodes_are_forked_or_not(running, tmp_path, request):
    process, children = running
    assert {children[role].ppid() == process.pid for role in ROLES} == {request.node.name.endswith("[apart]")}
    before = ticks_recorded(tmp_path / "out")
    process.kill()
    run = quietloop.Run("out")
    assert run.summary["status"] == "interrupted"
    assert len(run["pitch"]) >= before


@pytest.mark.parametrize(
    ("running", "victim", "name"),
    [
        ("bundled", "controller", "controller"),
        ("bundled", "plant", "plant"),
        ("bundled", "quietloop.runners.broker", "broker"),
        ("own", "controller", "controller"),
        ("apart", "controller", "controller"),
    ],
    indirect=["running"],
)
def test_a_crash_fails_the_run_and_is_named(running, victim, name):
    process, children = running
    children[victim].kill()
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (1, "failed")
    assert f"the {name} stopped: killed by SIGKILL" in err
    assert len(quietloop.Run("out")["pitch"]) > 100


@pytest.mark.parametrize("can_fork", [True, False])
def test_a_part_may_use_threads_and_files_and_what_it_prints_is_shown(can_fork, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("quietloop.runners.supervisor.CAN_FORK", can_fork)
    (tmp_path / "busy.py").write_text(BUSY_PARTS)
    run = quietloop.run("periodic", {"duration": 0.1, "controller.kind": "busy.py:Threaded"}, clock="lockstep")
    assert (run.summary["status"], caplog.messages.count("controller: chatter")) == ("ok", 200)
    assert max(len(path.read_text().split()) for path in tmp_path.glob("times-*")) == 20


@pytest.mark.parametrize("can_fork", [True, False])
def test_one_nodes_error_is_not_lost_in_what_another_prints(can_fork, monkeypatch, tmp_path):
    monkeypatch.setattr("quietloop.runners.supervisor.CAN_FORK", can_fork)
    (tmp_path / "busy.py").write_text(BUSY_PARTS)
    summary = quietloop.run(
        "periodic", {"plant.kind": "busy.py:Breaking", "controller.kind": "busy.py:Threaded"}
    ).summary
    assert summary["status"] == "failed"
    assert "SystemExit: snapped" in summary["reason"].splitlines()[0]


@pytest.mark.parametrize("running", ["own"], indirect=True)
def test_a_users_part_keeps_all_cores(running):
    process, children = running
    assert children["controller"].cpu_affinity() == psutil.Process().cpu_affinity()
    process.terminate()


def test_a_node_that_is_asked_to_stop_alone_is_named(running):
    process, children = running
    children["sensor"].terminate()
    assert "the sensor stopped: ended by a signal" in process.communicate()[1]


def test_a_late_node_counts_each_missed_tick_once(running, tmp_path):
    process, children = running
    children["sensor"].suspend()
    frozen_at = ticks_recorded(tmp_path / "out")
    eventually(lambda: ticks_recorded(tmp_path / "out") > frozen_at + 100)
    children["sensor"].resume()
    eventually(lambda: ticks_recorded(tmp_path / "out") > frozen_at + 300)
    process.send_signal(signal.SIGINT)
    process.communicate()
    incidents = quietloop.Run("out").table("incidents")
    missed = Counter(incidents["time"][incidents["incident"] == "missed_tick"])
    assert 1 <= max(missed.values()) <= len(ROLES)


def test_ctrl_c_ends_an_endless_simulation(spawn, tmp_path):
    process = spawn("run", "--clock=sim", "--set=duration=inf", "--out=out", "--json")
    eventually(lambda: ticks_recorded(tmp_path / "out"))
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate()[0])
    assert result["status"] == "interrupted"
    assert quietloop.Run("out")["tick"][-1] + 1 == result["ticks"]
