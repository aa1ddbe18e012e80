"""What is refused before a motor turns."""

from pathlib import Path

import pytest

import quietloop
from quietloop.runners.hardware.rehearsal import prepare
from runners.hardware.lab import rig_file

PAPER_GAINS = ["aero2-clinc", "--set=controller.k1=5", "--set=controller.k2=15"]


@pytest.mark.parametrize("name", ["aero", "aero2", "aero-clinc", "aero2-clinc"])
@pytest.mark.parametrize("duration", [{}, {"duration": "5min"}])
def test_the_bundled_scenarios_pass_with_room_to_spare(name, duration):
    rig, peaks = prepare(name.removesuffix("-clinc"), quietloop.load(name, duration), arm=True)
    assert 0.1 < peaks["pitch"] < rig.limits.pitch / 2
    assert 0.4 < peaks["yaw"] < rig.limits.yaw / 2


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["adet"], 2, "no model of a rig"),
        (["aero"], 2, "is not an aero2"),
        (["--set=loops=2"], 2, "a rig is one loop"),
        (["--set=period=0.5s"], 2, "must be at most"),
        (["--set=reference.amplitude=[45deg,0]"], 1, "past limits.pitch = 40.0 deg"),
        (["--set=reference.amplitude=[0,170deg]", "--set=plant.limit=24"], 1, "not armed"),
        (["--set=plant.model_error=-2"], 1, "diverged"),
        (["--set=network.loss=100%"], 1, "command_age"),
        (PAPER_GAINS, 1, "not armed"),
    ],
)
def test_a_refused_scenario_touches_neither_the_card_nor_the_disk(cli, card, tmp_path, arguments, status, words):
    found, out, error = cli("rig", "fly", rig_file(tmp_path, card), *arguments, "--arm")
    assert (found, out, card.calls) == (status, "", [])
    assert words in error
    assert not Path("runs").exists()


def test_a_swinging_rig_is_not_armed(cli, card, broker, tmp_path):
    card.airframe.x[2] = 0.2
    rig = rig_file(tmp_path, card)
    status, _, error = cli("node", "plant", "aero2", "--rig", rig, "--arm", "--broker", broker.url)
    assert (status, card.history) == (1, [])
    assert "come to rest" in error


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "device: is required"),
        ('device = "aero3"', "'aero', 'aero2' or 'serial'"),
        ('device = "serial"\nport = "none"', "counts_per_turn: is required"),
        ('device = "aero"\nport = "none"', "does not apply"),
        ('device = "aero"\nmotor_signs = [1, 2]', "motor_signs.1 = 2"),
        ('device = "aero"\nlimits.voltage = "30V"', "24"),
        ('device = "aero"\nlimits.yaw = 90', 'write "90deg"'),
        ('device = "aero"\nlimits.yaw = "90"', 'write "90deg"'),
        ('device = "aero"\nlimits.yaw_rate = 200', "limits.yaw_rate = 200"),
        ('device = "aero"\nlimits.watchdog = "off"', "limits.watchdog"),
        ('device = "aero"\nlimits.pich = 0.5', 'did you mean "pitch"'),
    ],
)
def test_a_bad_rig_file_is_named(cli, text, words):
    Path("bench.toml").write_text(text)
    status, _, error = cli("rig", "check", "bench.toml")
    assert status == 2
    assert error.startswith("error: bench.toml: ")
    assert words in error


@pytest.mark.parametrize(
    "arguments", [["plant", "--arm"], ["sensor", "--rig=aero"], ["plant", "--rig=a", "--clock=lockstep"]]
)
def test_only_a_real_time_plant_is_a_rig(cli, arguments):
    status, _, error = cli("node", *arguments)
    assert (status, "a rig is the plant" in error) == (2, True)
