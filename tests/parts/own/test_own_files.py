"""Parts in the user's files, named from a scenario."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import quietloop
from quietloop import InputError, RunError
from support import sim

PARTS = """\
import quietloop
from physics import drag


class Cart(quietloop.Plant):
    mass: float = 2
    limit: float = 50

    def signals(self):
        return quietloop.Signals.named(["position (m)", "speed (m/s)"], ["force (N)"])

    def derivative(self, state, t, x, u, dx):
        dx[0] = x[1]
        dx[1] = (u[0] - drag(x[1])) / self.mass


class Pd(quietloop.Controller):
    gains: quietloop.Vector = (30, 10)

    def init(self, setup):
        return quietloop.State(ticks=0)

    def output(self, state, t, x, r, v):
        v[0] = self.gains[0] * (r[0, 0] - x[0]) - self.gains[1] * x[1]

    def update(self, state, dt, x, r, sent):
        state.ticks += 1


class Relay(quietloop.Trigger):
    def check(self, state, offer, fire, threshold):
        fire[0] = abs(offer.value[0] - offer.held[0]) > 0.25
"""
SCENARIO = """
duration = 1
plant = { kind = "parts.py:Cart", initial = [1, 0] }
controller = { kind = "parts.py:Pd", trigger = "parts.py:Relay" }
"""
LAB = "lab/cart.toml"


@pytest.fixture(autouse=True)
def _lab(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    Path("lab").mkdir()
    Path("lab/parts.py").write_text(PARTS)
    Path("lab/physics.py").write_text("def drag(speed):\n    return 0.5 * speed\n")
    Path(LAB).write_text(SCENARIO)


def edit(old, new, file="lab/parts.py"):
    """Return the place of the edit, as an error would name it."""
    text = Path(file).read_text()
    Path(file).write_text(text.replace(old, new, 1))
    return f"{file}:{text[: text.index(old)].count(chr(10)) + 1}:"


def compile_parts():
    Path("lab/parts.py").write_text(PARTS + "\nCart.compiled = Pd.compiled = Relay.compiled = True\n")


def plain_loop(drag=0.5):
    from scipy.linalg import expm

    step = expm(0.005 * np.array([[0, 1, 0], [0, -drag / 2, 0.5], [0, 0, 0]]))
    x, held, positions = np.array([1.0, 0.0]), np.inf, []
    for _ in range(200):
        demand = -30 * x[0] - 10 * x[1]
        held = demand if abs(demand - held) > 0.25 else held
        positions.append(x[0])
        x = (step @ [*x, held])[:2]
    return positions


@pytest.mark.parametrize("compiled", [False, True])
def test_a_loop_of_own_parts_is_right_and_follows_edits(compiled):
    if compiled:
        compile_parts()
    scenario = quietloop.load(LAB)
    assert scenario.plant.compiled == compiled
    np.testing.assert_allclose(sim(None, scenario)["position"], plain_loop(), atol=1e-9)
    edit("0.5", "0.9", "lab/physics.py")  # The same length, perhaps within the same second.
    np.testing.assert_allclose(sim(None, scenario)["position"], plain_loop(0.9), atol=1e-9)
    edit("drag(x[1])", "drag(0.00)")
    np.testing.assert_allclose(sim(None, LAB)["position"], plain_loop(0), atol=1e-9)


def test_lockstep_equals_sim():
    edit("    mass:", "    compiled = True\n    mass:")
    summary = quietloop.run(LAB, clock="lockstep").summary
    assert (summary["status"], summary["digest"]) == ("ok", sim(None, LAB).summary["digest"])


def test_the_hash_follows_the_content_and_not_the_path():
    shutil.copytree("lab", "copy")
    first = quietloop.load(LAB).hash()
    assert quietloop.load("copy/cart.toml").hash() == first
    edit("0.5", "0.6", "copy/physics.py")
    assert quietloop.load("copy/cart.toml").hash() != first == quietloop.load(LAB).hash()
    assert sim(None, "copy/cart.toml").summary["digest"] != sim(None, LAB).summary["digest"]


def test_a_record_runs_again_from_elsewhere(monkeypatch):
    run = quietloop.run(LAB, clock="sim", out=Path("run").resolve())
    monkeypatch.chdir("lab")
    assert sim(None, run.folder).summary["digest"] == run.summary["digest"]


def test_an_imported_class_is_used_as_it_is_until_its_file_changes(monkeypatch):
    monkeypatch.syspath_prepend(Path("lab").resolve())
    for name in ("parts", "physics"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    from parts import Cart

    overrides = {"plant": Cart(initial=[1, 0])}
    assert type(quietloop.load(LAB, overrides).plant) is Cart
    edit("0.5", "0.9", "lab/physics.py")
    np.testing.assert_allclose(sim(overrides, LAB)["position"], plain_loop(0.9), atol=1e-9)


@pytest.mark.parametrize("name", ["signal.py", "scipy.py", "my parts.v2.py", "package/inner.py"])
def test_a_file_may_have_any_name(name):
    Path("lab/package").mkdir()
    Path("lab/package/__init__.py").touch()
    shutil.copy("lab/physics.py", "lab/package")
    Path("lab", name).write_text(PARTS.replace("physics", ".physics") if "/" in name else PARTS)
    libraries = [sys.modules.get(name) for name in ("signal", "scipy")]
    run = sim({"plant": f"lab/{name}:Cart", "plant.initial": [1, 0]}, LAB)
    assert libraries == [sys.modules.get(name) for name in ("signal", "scipy")]
    Path("lab", name).unlink()
    np.testing.assert_allclose(run["position"], plain_loop(), atol=1e-9)


def test_an_entry_point_or_a_module_gives_a_kind(monkeypatch):
    Path("lab/carts-1.dist-info").mkdir()
    Path("lab/carts-1.dist-info/METADATA").write_text("Name: carts\nVersion: 1\n")
    Path("lab/carts-1.dist-info/entry_points.txt").write_text("[quietloop.plants]\ncart = carts:Cart\n")
    shutil.copy("lab/parts.py", "lab/carts.py")
    monkeypatch.syspath_prepend(Path("lab").resolve())
    for kind in ("cart", "carts:Cart"):
        np.testing.assert_allclose(
            sim({"plant": kind, "plant.initial": [1, 0]}, LAB)["position"], plain_loop(), 0, 1e-9
        )
    with pytest.raises(InputError, match='did you mean "cart"'):
        quietloop.load(LAB, {"plant.kind": "carrt"})


def test_a_plain_part_may_keep_or_change_what_it_is_given():
    edit("dx[0] = x[1]", "x, kept = x.copy(), x; kept[:] = 99; dx[0] = x[1]")
    np.testing.assert_allclose(sim(None, LAB)["position"], plain_loop(), atol=1e-9)


def test_a_part_cannot_change_its_parameters():
    edit("state.ticks += 1", "self.gain = 1")
    with pytest.raises(RunError, match="parameters cannot change"):
        sim(None, LAB)


def test_an_overflow_is_a_divergence():
    edit("dx[0] = x[1]", "dx[0] = 10.0 ** (1000 * float(x[0]))")
    assert sim(None, LAB).summary["status"] == "diverged"


WHILE_RUNNING = {
    "index": ("dx[0] = x[1]", "dx[0] = x[2 if t > 0.5 else 1]", "IndexError: index 2 is out of bounds"),
    "too many": ("dx[0] = x[1]", "dx[:] = x[1], 0.0, 0.0", "ValueError: could not broadcast"),
    "raise": ("state.ticks += 1", "state.ticks += 1; assert state.ticks < 9, 'worn out'", "AssertionError: worn out"),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("fault", WHILE_RUNNING)
def test_an_error_while_running_names_the_line(fault, compiled):
    if compiled:
        compile_parts()
    old, new, problem = WHILE_RUNNING[fault]
    place = edit(old, new)
    with pytest.raises(RunError) as raised:
        sim(None, LAB)
    assert str(raised.value).startswith(f"{place} {problem}") and str(raised.value).endswith(new)


@pytest.mark.parametrize("compiled", [False, True])
def test_an_entry_that_is_not_written_is_an_error(compiled):
    if compiled:
        compile_parts()
    edit("dx[1] =", "unused =")
    with pytest.raises(RunError, match=r"parts.py:12: Cart.derivative did not write dx\[1\]; .* of size 2"):
        sim(None, LAB)


@pytest.mark.parametrize(("clock", "fault"), [("lockstep", "index"), ("realtime", "raise")])
def test_an_error_in_a_node_names_the_line(cli, clock, fault):
    old, new, problem = WHILE_RUNNING[fault]
    place = edit(old, new)
    status, _, error = cli("run", LAB, "--clock", clock, "--set", "duration=60")
    assert status == 1 and f"{place} {problem}" in error and "Traceback" not in error


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("import quietloop", "import quietloop as", "SyntaxError"),
        ("from physics", "from fysics", "ModuleNotFoundError"),
        ("State(ticks=0)", "State(ticks=int('x'))", "ValueError"),
        ('["force (N)"]', "[force]", "NameError"),
        ('["force (N)"]', "[float('x')]", "ValueError"),
        ("fire[0] =", "fire =", "this does not write into fire"),
        ("def derivative(self, state, t, x, u, dx)", "def derivative(self, t, x, u)", "Cart.derivative must take"),
        ("def signals(self):", "def signals(self):\n        return 2", "Cart.signals must return Signals"),
        ("def init(self, setup):", "def init(self, setup):\n        return {}", "Pd.init must return a State"),
    ],
)
def test_an_error_before_the_run_names_the_line(cli, old, new, problem):
    place = edit(old, new)
    status, _, error = cli("run", LAB, "--clock", "sim")
    assert status == 2 and f"{place} {problem}" in error and not Path("runs").exists()


def test_what_cannot_be_compiled_is_named():
    compile_parts()
    place = edit("return 0.5 * speed", "return len(open('drag.txt').read())", "lab/physics.py")
    with pytest.raises(InputError, match=f"{place} this cannot be compiled.*open"):
        sim(None, LAB)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("class Cart", "class Kart", 'parts.py has no class Cart; did you mean "Kart"'),
        ("Cart(quietloop.Plant)", "Cart", "a class that derives from quietloop.Plant"),
        ("mass: float", "mass", "the parameter mass needs a type"),
        ("limit: float", "limit", "the parameter limit needs a type"),
        ("def derivative", "def derivate", "Cart needs a method derivative"),
        ("mass: float = 2", "mass: object = print", "plant.mass: a parameter must be a number"),
        ('["force (N)"]', '["force"], ["speed"]', "names speed, which are not the first states"),
        ("force (N)", "speed", 'cannot be called "speed", since two signals'),
        ("speed (m/s)", "time", 'cannot be called "time", since the record has a column'),
        ("speed (m/s)", "error.position", 'cannot be called "error.position"'),
        ("    def update", "    def commands(self, setup): return ()\n    def update", "must give 1 signals"),
    ],
)
def test_a_slip_is_explained(old, new, problem):
    edit(old, new)
    with pytest.raises(InputError, match=problem):
        sim(None, LAB)
