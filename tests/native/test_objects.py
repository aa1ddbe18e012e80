import subprocess
import sys

import numpy as np
import psutil
import pytest
from numba.core.errors import TypingError

import quietloop
from quietloop.native import Compiled, Vector, bind, contract
from quietloop.parts import State
from quietloop.parts.controllers.clinc import Clinc
from quietloop.runners.sim import simulate


class Gain:
    @contract
    def apply(self, state: State, x: Vector) -> float: ...


class Doubler(Gain):
    def __init__(self):
        self.factor = 2.0

    def apply(self, state, x):
        if x[0] < 0:
            raise ValueError("negative")
        state.calls += 1
        x[0] *= self.factor
        return x[0]


class Repeater(Compiled):
    def __init__(self, gain, start):
        self.gain, self.x, self.whole = gain, np.array([start]), 0

    def repeat(self, times: int) -> float:
        last = 0.0
        for _ in range(times):
            last = self.gain.apply(self.x)
        return last

    def truncate(self) -> None:
        self.whole = 0.5


@pytest.mark.parametrize("compiled", [True, False])
def test_compiled_code_calls_a_part_whether_or_not_that_is_compiled(compiled):
    gain = bind(Gain, Doubler(), State(calls=0), compiled=compiled)
    repeater = Repeater(gain, 1.0)
    assert repeater.repeat(10) == repeater.x[0] == 1024
    assert gain.apply(np.array([3.0])) == 6


@pytest.mark.parametrize("compiled", [True, False])
def test_an_exception_in_a_part_reaches_python(compiled):
    with pytest.raises(ValueError, match="negative"):
        Repeater(bind(Gain, Doubler(), State(calls=0), compiled=compiled), -1.0).repeat(1)


def test_a_real_number_is_not_truncated_into_an_integer():
    with pytest.raises(TypingError, match="whole gets a real number"):
        Repeater(bind(Gain, Doubler(), State(calls=0)), 1.0).truncate()


def test_stored_code_is_reused_until_a_function_that_it_calls_is_edited(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "store"))
    (tmp_path / "main.py").write_text(
        "import logging, helper\n"
        "from quietloop.native import Compiled\n"
        "logging.basicConfig(level=logging.INFO)\n"
        "class A(Compiled):\n"
        "    def value(self) -> int:\n"
        "        return helper.value()\n"
        "print(A().value())\n"
    )

    def run(constant):
        (tmp_path / "helper.py").write_text(f"CONSTANT = {constant}\ndef value():\n    return CONSTANT\n")
        done = subprocess.run([sys.executable, "main.py"], capture_output=True, text=True, check=True)
        return int(done.stdout), "Compiling" in done.stderr

    assert [run(1), run(1), run(22)] == [(1, True), (1, False), (22, True)]


class Wasteful(Clinc):
    compiled = True

    def grow(self, state, x):
        return np.ones(1000)


def test_an_array_that_a_users_method_returns_to_one_of_ours_is_freed():
    scenario = quietloop.load("adet", {"controller.kind": Wasteful, "duration": 200})
    simulate(scenario.but(duration=1))
    before = psutil.Process().memory_info().rss
    simulate(scenario)  # 320 MB of arrays.
    assert psutil.Process().memory_info().rss < before + 50e6
