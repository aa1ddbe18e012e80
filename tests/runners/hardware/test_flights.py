"""The three ways in, each closing the loop with the real nodes."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest

import quietloop
from quietloop.runners.node import warm_up
from runners.hardware.doubles import Airframe, Board
from runners.hardware.lab import PEERS, rig_file
from support import Listener, eventually, sim

EXAMPLE = Path(__file__).parents[3] / "examples/mqtt_rig.py"
SHORT = {"duration": "4s", "actuator.timeout": "2s"}
SETS = [f"--set={key}={value}" for key, value in SHORT.items()]


def fly(spawn, rig, *options):
    out, error = (flight := spawn("rig", "fly", rig, "aero2", *options, "--json")).communicate(timeout=300)
    assert flight.returncode == 0, error
    return quietloop.Run(json.loads(out)["folder"])


def assert_as_rehearsed(run, device):
    rehearsal = sim(SHORT, "aero2")
    for axis in ("pitch", "yaw"):
        assert abs(run[axis] - rehearsal[axis][run["tick"]]).mean() < 0.25 * rehearsal[axis].max()
    assert run.summary["duration"] == pytest.approx(run.t[-1] + 0.01)
    assert eventually(device.off_since)


def test_the_quanser_driver_flies_the_model(spawn, card, tmp_path):
    run = fly(spawn, rig_file(tmp_path, card), "--arm", *SETS)
    assert_as_rehearsed(run, card)
    assert {volts[0] for _, volts in card.history} <= set(run.table("inputs")["front_voltage"])
    assert np.isnan(run["front_speed"]).all()


def test_the_serial_driver_flies_it_through_damaged_and_split_frames(spawn, tmp_path):
    with Board(Airframe(encoders=np.diag([-1, 1])), noise=0.2) as board:
        assert_as_rehearsed(fly(spawn, rig_file(tmp_path, board, encoder_signs=[-1, 1]), "--arm", *SETS), board)
    assert board.damaged > 50


def test_unarmed_the_loop_runs_and_the_motors_stay_off(spawn, card, tmp_path):
    run = fly(spawn, rig_file(tmp_path, card), "--set=duration=1s")
    assert np.nanmax(run["command.front_voltage"]) > 0
    assert not run["front_voltage"].any()
    assert (card.history, "watchdog_reload" in card.calls) == ([], False)


def test_the_stand_alone_example_closes_the_loop(spawn, broker):
    patient = EXAMPLE.read_text().replace("0.01, 0.5, 18", "0.01, 5, 18")  # MAX_AGE, for a busy machine.
    assert not re.search("(import|from) quietloop", patient)
    Path("mine.toml").write_text(
        'extends = "aero"\nduration = "off"\nreference = { kind = "constant", value = [0.1, 0.3] }'
    )
    warm_up(quietloop.load("mine.toml"))
    nodes = [spawn("node", role, "mine.toml", "--broker", broker.url) for role in PEERS]
    with Listener(broker, "ql/main/state", "ql/main/manifest") as listener:
        example = subprocess.Popen([sys.executable, "-c", patient, "127.0.0.1", str(broker.port), "120"])

        def has_arrived():
            assert example.poll() is None
            for node in nodes:
                assert node.poll() is None, node.communicate()
            states = [msgpack.unpackb(payload)[-1] for payload in listener.payloads("state")[-30:]]
            return states and np.allclose(np.array(states)[:, :2], [0.1, 0.3], atol=0.03)

        try:
            eventually(has_arrived)
        finally:
            example.send_signal(signal.SIGINT)
            example.wait()
        assert eventually(lambda: msgpack.unpackb(listener.payloads("manifest")[-1])["status"]) == "failed"
