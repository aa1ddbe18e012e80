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
FORKED_AND_APART = pytest.mark.parametrize("running", ["forked", "apart"], indirect=True)


@pytest.fixture
def running(spawn, tmp_path, request):
    """A real-time run that is under way, and all its processes by role."""
    (tmp_path / "own.py").write_text(OWN_REFERENCE)
    own = ["--set=reference.kind=own.py:Level"] if getattr(request, "param", None) == "apart" else []
    process = spawn("run", "--set=duration=600", "--out=out", "--json", *own)
    eventually(lambda: ticks_recorded(tmp_path / "out") > 100)
    children = psutil.Process(process.pid).children(recursive=True)
    yield process, {role: child for child in children for role in (*child.cmdline(), child.name().removeprefix("ql-"))}
    for child in psutil.wait_procs(children, timeout=20)[1]:
        assert child.status() == psutil.STATUS_ZOMBIE, f"{child.cmdline()} was left behind"


@pytest.mark.parametrize(
    ("running", "number"), [("forked", signal.SIGINT), ("apart", signal.SIGTERM)], indirect=["running"]
)
def test_a_signal_ends_the_run_and_keeps_all_of_it(running, number):
    process, _ = running
    process.send_signal(number)
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (1, "interrupted")
    assert "Traceback" not in err
    assert len(quietloop.Run("out")["pitch"]) == json.loads(out)["ticks"] > 100


@FORKED_AND_APART
def test_a_killed_run_keeps_its_record_and_only_bundled_parts_are_forked(running, tmp_path, request):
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
        ("forked", "controller", "controller"),
        ("forked", "plant", "plant"),
        ("forked", "quietloop.runners.broker", "broker"),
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
