import json

import numpy as np
import pytest

import quietloop
from quietloop.runners.hardware import check
from quietloop.runners.hardware.diagnosis import judge_response
from quietloop.runners.hardware.settings import RigSettings, load_rig
from runners.hardware.doubles import Airframe
from runners.hardware.lab import rig_file

SWAP = ((0, 1), (1, 0))
UNLIKE = {"plant.model_error": 0.3, "plant.rotor_lag": 0.12, "plant.yaw_friction": 0.006}
"""No rig is quite its model."""


def judged(name, overrides=UNLIKE, **wiring):
    airframe, times = Airframe(name, overrides, **wiring), np.arange(360) / 100
    volts = np.repeat([(6, 0), (-6, 0), (0, 0), (0, 6), (0, -6), (0, 0)], 60, axis=0).astype(float)
    angles = []
    for time, before in zip(times, [volts[0], *volts], strict=False):
        airframe.advance(time, before)
        angles.append((airframe.counts() - 1234) / airframe.per_radian)
    findings = judge_response(load_rig(name), quietloop.load(name), times, volts, np.array(angles))
    return " ".join(f"{finding.found}. {finding.advice}" for finding in findings if not finding.ok)


@pytest.mark.parametrize("name", ["aero", "aero2"])
@pytest.mark.parametrize(
    ("wiring", "words"),
    [
        ({"motors": np.diag([-1, 1])}, "Set motor_signs = [-1, 1] in"),
        ({"motors": np.diag([1, -1])}, "Set motor_signs = [1, -1] in"),
        ({"encoders": np.diag([-1, 1])}, "Set encoder_signs = [-1, 1] in"),
        ({"encoders": np.diag([1, -1])}, "Set encoder_signs = [1, -1] in"),
        ({"motors": SWAP}, "the motors are swapped"),
        ({"encoders": SWAP}, "the encoders are swapped"),
        ({"motors": np.diag([1, 0])}, "tail rotor has no effect"),
        ({"motors": np.zeros((2, 2))}, "amplifier's power"),
        ({"encoders": np.diag([1, 0])}, "yaw did not move"),
        ({"encoders": np.diag([4, 1])}, "counts_per_turn"),
    ],
)
def test_each_miswiring_is_named(name, wiring, words):
    assert words in judged(name, **wiring)


@pytest.mark.parametrize("name", ["aero", "aero2"])
def test_a_sound_rig_passes_though_it_is_not_its_model(name):
    assert judged(name) == ""


def findings(cli, *arguments):
    status, out, _ = cli("rig", "check", *arguments, "--json")
    found = {finding["name"]: finding for finding in json.loads(out)["findings"]}
    assert status == (not all(finding["ok"] for finding in found.values()))
    return found


def test_the_armed_check_applies_the_signs_and_finds_the_one_that_is_left(cli, card, tmp_path):
    card.airframe = Airframe(motors=np.diag([-1, 1]), encoders=np.diag([1, -1]))
    found = findings(cli, rig_file(tmp_path, card, motor_signs=[-1, 1]), "--arm")
    assert "Set encoder_signs = [1, -1] in" in found["wiring"]["advice"]
    assert max(abs(value) for _, volts in card.history for value in volts) == 6
    assert card.enabled == (0, 0)


def test_the_unarmed_check_follows_a_hand(card):
    card.airframe = Airframe(encoders=np.diag([1, -1]))
    rates = iter((2, 3))

    def push(_):
        with card.lock:
            card.airframe.x[next(rates)] = 0.8

    settings = RigSettings(device="aero2", identifier=card.address)
    *_, pitch, yaw = check.check(settings, quietloop.load("aero2"), False, push, check.Event())
    assert (pitch.ok, yaw.advice) == (True, "Set encoder_signs = [1, -1].")
    assert card.history == []


@pytest.mark.parametrize(
    ("lateness", "work", "age", "words"),
    [(1e-4, 1e-3, 0.01, ""), (0.02, 1e-3, 0, "Close other"), (0, 6e-3, 0, "too slow"), (0, 0, 0.06, "latency timer")],
)
def test_timing_advice(lateness, work, age, words):
    finding = check.judge_timing([check.Tick(0, lateness, work, age, (0, 0), (0, 0))] * 9, 0.01, load_rig("aero"))
    assert finding.ok == (not words)
    assert words in finding.advice
