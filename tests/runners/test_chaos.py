"""Kills and freezes at seeded random moments. CHAOS_ROUNDS=100 makes it the long version."""

import os
import random
import resource
import signal
import time

import msgpack
import numpy as np
import pytest

import quietloop
from quietloop.roles.plant import INPUT_SILENCE
from quietloop.runners.peers import NODES
from support import Listener, eventually, ticks_recorded

ROUNDS = int(os.environ.get("CHAOS_ROUNDS", 4))
SETTINGS = ("--set=duration=inf", "--set=plant.bound=1e6", "--set=period=10ms", "--wait=10min")
TIMEOUT = 1.0


def test_the_loop_is_safe_in_time_and_resumes_whatever_is_killed_or_frozen(broker, spawn, tmp_path):
    def start(role):
        return spawn("node", role, *SETTINGS, "--broker", broker.url)

    def is_flying():
        """A fresh command drives the plant, and the record grows."""
        recorded = ticks_recorded(tmp_path / "runs")
        listener.heard.clear()
        time.sleep(0.5)
        inputs = [msgpack.unpackb(payload) for payload in listener.payloads("input")]
        is_driven = any(kind == 0 and age < 100_000 for _, _, kind, _, _, _, age, _ in inputs)
        return is_driven and ticks_recorded(tmp_path / "runs") > recorded

    chance = random.Random(1)
    faults = [(victim, how) for victim in (*NODES, "broker") for how in ("kill", "freeze")] * (ROUNDS // 14 + 1)
    with Listener(broker, "ql/main/input") as listener:
        nodes = {role: start(role) for role in NODES}
        for victim, how in chance.sample(faults, ROUNDS):
            eventually(is_flying)
            time.sleep(chance.uniform(0, 0.3))
            process = broker.process if victim == "broker" else nodes[victim]
            os.killpg(process.pid, signal.SIGKILL if how == "kill" else signal.SIGSTOP)
            time.sleep(chance.uniform(0.2, 2))
            if how == "freeze":
                os.killpg(process.pid, signal.SIGCONT)
            elif victim == "broker":
                broker.stop()
                broker.start()
            else:
                nodes[victim] = start(victim)
        eventually(is_flying)
    assert all(node.poll() is None for node in nodes.values())

    runs = [quietloop.Run(folder) for folder in (tmp_path / "runs").iterdir()]
    assert {run.summary["status"] for run in runs} <= {"failed", "interrupted"}
    ticks = [table for run in runs if (table := run.table("plant"))]
    oldest = np.nanmax(np.concatenate([table["command_age"][table["failsafe"] == 0] for table in ticks]))
    print(f"{len(runs)} records; the oldest command that was ever applied was {oldest:.3f} s old")
    assert oldest <= TIMEOUT + 2 * INPUT_SILENCE + 0.01


@pytest.mark.parametrize("clock", ["sim", "lockstep"])
def test_when_the_disk_takes_no_more_the_run_fails_clearly_and_its_record_opens(spawn, clock):
    quietloop.run("adet", {"duration": 0.01}, clock="sim", keep=False)  # Compiled code is stored before the limit.

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20 if clock == "sim" else 2**17,) * 2)

    process = spawn("run", f"--clock={clock}", "--set=duration=inf", "--out=out", preexec_fn=limit_files)
    error = process.communicate()[1]
    assert process.returncode == 1
    assert "cannot write the record in out" in error
    assert "Traceback" not in error
    assert quietloop.Run("out").summary["status"] == "failed"
    assert len(quietloop.Run("out")["pitch"]) > 100
