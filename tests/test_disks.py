"""Disks that are really full or really read-only. Mounting them takes root on Linux."""

import json
import math
import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import quietloop
from quietloop.record.folder import Writer
from quietloop.runners.sim import simulate
from runners.hardware.doubles import SDK, Airframe, Card
from runners.hardware.lab import rig_file
from support import eventually, sim, ticks_recorded

ROOT = Path(__file__).parents[1]
STORE = Path(os.environ["NUMBA_CACHE_DIR"])
FULL = "No space left on device"


@pytest.fixture
def mount(tmp_path):
    """Mounts a new folder, which outlives the test's processes if this fixture comes before `spawn`."""

    def mounted(name, *how):
        (folder := tmp_path / name).mkdir()
        if not shutil.which("mount") or subprocess.run(["mount", *how, folder], capture_output=True).returncode:
            pytest.skip("mounting is not allowed here")
        stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        return folder

    with ExitStack() as stack:
        yield mounted


def small_disk(mount, kilobytes):
    return mount("disk", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs")


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("kilobytes", [24, 36, 100, 1500])
def test_a_simulation_that_fills_the_disk_fails_and_keeps_its_rows(mount, cli, kilobytes):
    folder = small_disk(mount, kilobytes) / "run"
    status, _, error = cli("run", "--clock=sim", "--set=duration=60s", "--out", folder)
    assert (status, error) == (1, f"error: cannot write the record in {folder}: {FULL}\n")
    run = quietloop.Run(folder)
    assert (run.summary["status"], FULL in run.summary["reason"]) == ("failed", True)
    assert len(run.t) > 0 or kilobytes < 1500
    assert np.array_equal(run.signals.get("pitch", []), sim({"duration": 60})["pitch"][: len(run.t)])


def test_a_disk_without_room_for_a_record_refuses_the_run_and_takes_it_later(mount, cli):
    fill(disk := small_disk(mount, 1000))
    command = "run", "--clock=sim", "--set=duration=1s", "--out", disk / "run"
    status, _, error = cli(*command)
    assert (status, FULL in error) == (1, True)
    (disk / "ballast").unlink()
    assert cli(*command)[0] == 0


def test_a_disk_that_another_program_fills_ends_a_real_time_run_and_all_its_nodes(mount, spawn):
    disk = small_disk(mount, 20_000)
    process = spawn("run", "aero", "--set=duration=inf", "--out", disk / "run")
    eventually(lambda: ticks_recorded(disk) > 50 or process.poll() is not None)
    rows, children = len(quietloop.Run(disk / "run").t), psutil.Process(process.pid).children(recursive=True)
    fill(disk)
    error = process.communicate(timeout=60)[1]
    assert (process.returncode, FULL in error, "Traceback" in error) == (1, True, False)
    assert len(children) >= 6
    eventually(lambda: all(map(has_ended, children)), timeout=30)
    run = quietloop.Run(disk / "run")
    assert (run.summary["status"], FULL in run.summary["reason"]) == ("failed", True)
    assert len(run.t) >= rows > 0


def test_a_recorder_by_itself_says_that_the_disk_is_full_and_the_loop_goes_on(mount, broker, spawn):
    disk, loop = small_disk(mount, 20_000), ("aero", "--set=duration=inf", "--broker", broker.url)
    plant = spawn("node", "plant", *loop, "--expect=recorder")
    recorder = spawn("node", "recorder", *loop, "--out", disk)
    eventually(lambda: ticks_recorded(disk) > 50)
    (folder,) = disk.iterdir()
    fill(disk)
    error = recorder.communicate(timeout=60)[1]
    assert (recorder.returncode, FULL in error, "Traceback" in error, plant.poll()) == (1, True, False, None)
    run = quietloop.Run(folder)
    assert (run.summary["status"], len(run.t) > 50) == ("failed", True)


def test_a_full_disk_cuts_a_rigs_motors(mount, spawn, tmp_path):
    disk = small_disk(mount, 20_000)
    with Card(Airframe(), tmp_path / "card") as card:
        options = "--arm", "--set=duration=10min", "--set=actuator.timeout=2s", "--out", disk / "run"
        flight = spawn("rig", "fly", rig_file(tmp_path, card), *options, env=os.environ | {"PYTHONPATH": str(SDK)})
        eventually(lambda: any(card.volts) or flight.poll() is not None)
        fill(disk)
        assert FULL in flight.communicate(timeout=60)[1]
        assert (card.volts, card.enabled, card.expired) == ((0, 0), (0, 0), False)


def test_a_run_that_lost_rows_is_not_ok_even_if_room_comes_back(mount):
    disk, scenario = small_disk(mount, 2000), quietloop.load("adet", {"duration": 1})
    chunks, writer = [], Writer(disk, scenario)
    summary = simulate(scenario, chunks.append)
    fill(disk)
    with pytest.raises(quietloop.RunError, match=FULL):
        writer.add(chunks[0])
    (disk / "ballast").unlink()
    with pytest.raises(quietloop.RunError, match=FULL):
        writer.add(chunks[1])
    writer.close(summary)
    assert (summary["status"], quietloop.Run(disk).summary["status"]) == ("ok", "failed")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leave_room(disk, kilobytes):
    fill(disk)
    os.truncate(disk / "ballast", (disk / "ballast").stat().st_size - 1024 * kilobytes)


@pytest.mark.parametrize("is_repeat", [False, True])
@pytest.mark.parametrize("command", ["report", "export --to=csv", "export --to=mat", "export --to=parquet"])
def test_a_report_or_an_export_that_does_not_fit_fails_and_changes_no_file(mount, cli, command, is_repeat):
    disk = small_disk(mount, 12_000)
    run = quietloop.run(clock="sim", out=disk / "run")
    if is_repeat:
        assert cli(*command.split(), run.folder)[0] == 0
    before = contents(run.folder)
    leave_room(disk, 100)
    status, _, error = cli(*command.split(), run.folder)
    assert (status, error.startswith("error: "), error.endswith(f": {FULL}\n")) == (1, True, True)
    assert contents(run.folder) == before


def test_an_export_whose_last_file_does_not_fit_leaves_none(mount, cli):
    disk, run = small_disk(mount, 8000), quietloop.run(clock="sim")
    leave_room(disk, sum(4 * math.ceil(path.stat().st_size / 4096) for path in quietloop.export(run)) - 4)
    assert (cli("export", run.folder, "--out", disk / "export")[0], contents(disk / "export")) == (1, {})


@pytest.mark.parametrize("kilobytes", [0, 4, 8])
@pytest.mark.parametrize("command", ["sweep", "compare"])
def test_a_study_without_room_for_its_first_files_is_taken_later(mount, cli, command, kilobytes):
    leave_room(disk := small_disk(mount, 8000), kilobytes)
    arguments = command, "--set=duration=0.1s", "--set=settle=0s", "--seeds=2", "--workers=1", "--out", disk / "study"
    status, _, error = cli(*arguments)
    assert (status, FULL in error) == (1, True)
    (disk / "ballast").unlink()
    assert cli(*arguments)[0] == 0


def test_a_sweep_that_fills_the_disk_resumes_when_there_is_room(mount):
    disk = small_disk(mount, 8000)
    sweep = {"overrides": {"duration": 0.1}, "vary": {"network.loss": [0, 0.1]}, "seeds": 40, "workers": 1}
    with pytest.raises(quietloop.RunError, match=FULL):
        quietloop.sweep(**sweep, out=disk / "sweep", watch=lambda *_: (disk / "ballast").exists() or fill(disk))
    (disk / "ballast").unlink()
    assert quietloop.sweep(**sweep, out=disk / "sweep").table() == quietloop.sweep(**sweep, out="whole").table()


def test_a_full_store_of_compiled_code_costs_only_time(mount, spawn):
    sim()  # Into the usual store, from which the full one borrows, so that only the new part is compiled.
    disk = small_disk(mount, 8000)
    for path in STORE.iterdir():
        (disk / path.name).symlink_to(path)
    fill(disk)
    Path("mine.py").write_text(
        "import quietloop\n"
        "class Zero(quietloop.Reference):\n"
        "    compiled = True\n"
        "    def at(self, state, t, r):\n"
        "        r.fill(0.0)\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(disk)}
    process = spawn("run", "--clock=sim", "--set=reference.kind=mine.py:Zero", "--json", env=environment)
    out, error = process.communicate(timeout=300)
    assert (process.returncode, "Compiling" in error) == (0, True), error
    assert json.loads(out)["digest"] == sim({"reference.kind": "constant"}).summary["digest"]


@pytest.mark.parametrize(("clock", "home"), [("sim", "."), ("realtime", "missing")])
def test_a_read_only_install_runs_without_a_home_from_a_folder_with_accents(mount, spawn, tmp_path, clock, home):
    sim(None, "aero")  # Into the store, which is then read-only too.
    shutil.copytree(ROOT / "nodes/quietloop", "site/quietloop")
    shutil.copytree(ROOT / "scenarios", "site/quietloop/bundled")
    install = mount("programmes installés", "--bind", "-o", "ro", tmp_path / "site")
    store = mount("store", "--bind", "-o", "ro", STORE)
    assert not os.access(install, os.W_OK)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    environment |= {"PYTHONPATH": str(install), "HOME": str(install / home), "NUMBA_CACHE_DIR": str(store)}
    (folder := Path("données d'été")).mkdir()
    (folder / "essai à vide.toml").write_text('extends = "aero"\nduration = "1s"')
    process = spawn("run", "essai à vide.toml", "--clock", clock, "--json", cwd=folder, env=environment)
    out, error = process.communicate(timeout=300)
    assert process.returncode == 0, error
    assert len(quietloop.Run(folder / json.loads(out)["folder"]).t) == 100
