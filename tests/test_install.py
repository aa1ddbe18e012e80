"""The product as a new user gets it, outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")


def uv(*arguments):
    # Keep uv's own cache, which the tests' private XDG_CACHE_HOME would hide.
    environment = {key: value for key, value in os.environ.items() if key != "XDG_CACHE_HOME"}
    environment |= {"QUIETLOOP_MOSQUITTO": ""}
    done = subprocess.run(["uv", *map(str, arguments)], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_built_wheel_runs_the_loop_in_real_time_without_mosquitto(tmp_path):
    uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    out = uv("tool", "run", "--compile-bytecode", "--from", wheel, "quietloop", "run", "--set", "duration=1s")
    assert "adet: ok (1 s, 200 ticks, realtime)" in out
    assert "saving against every tick" in out
