"""A rig flies plans."""

import json

import pytest

import quietloop
from quietloop.runners.hardware.rehearsal import prepare
from runners.hardware.lab import PATIENT, rig_file
from support import eventually


def test_by_default_a_rig_does_not_arm_for_silences_as_long_as_a_plans():
    with pytest.raises(quietloop.RunError, match=r"past limits\.command_age"):
        prepare("aero2", quietloop.load("predictive-aero2"), arm=True)


def test_a_rig_that_allows_them_plays_plans_toward_the_reference(spawn, card, tmp_path):
    rig = rig_file(tmp_path, card, PATIENT | {"command_age": 2.5})
    flight = spawn("rig", "fly", rig, "predictive-aero2", "--arm", "--set=duration=5s", "--json")
    out, error = flight.communicate(timeout=300)
    assert flight.returncode == 0, error
    run = quietloop.Run(json.loads(out)["folder"])
    assert run["pitch"].max() > 0.05 and run["yaw"].max() > 0.1  # How closely it tracks depends on the machine's load.
    assert len(card.history) > run.summary["links"]["downlink"]["sent"]
    assert eventually(card.off_since)
