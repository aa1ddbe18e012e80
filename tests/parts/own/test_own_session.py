"""Parts whose classes exist only in a script or a notebook."""

import csv
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import quietloop
from quietloop import InputError
from quietloop.parts import catalog
from quietloop.parts.own import parcel
from support import sim

CELL = """
import quietloop

RATE = 1.0

def decay(x):
    return -RATE * x

class Tank(quietloop.Plant):
    def signals(self):
        return quietloop.Signals.named(["level (m)"], ["flow"])

    def derivative(self, state, t, x, u, dx):
        dx[0] = decay(x[0]) + u[0]

scenario = {"duration": 1, "plant": Tank(initial=1), "controller": {"kind": "pid", "kp": 0}}
"""


def notebook(cell=CELL):
    exec(compile(cell, "<cell 1>", "exec"), variables := {"__name__": "__main__"})
    return variables


@pytest.mark.parametrize("compiled", [False, True])
def test_a_changed_variable_takes_effect(compiled):
    variables = notebook(CELL.replace("Plant):", f"Plant):\n    compiled = {compiled}"))
    scenario = quietloop.load(variables["scenario"])
    for variables["RATE"] in (1.0, 3.0):
        assert sim(None, scenario)["level"][100] == pytest.approx(2.718281828 ** (-0.5 * variables["RATE"]))


def test_nodes_run_the_class_as_the_session_has_it():
    variables = notebook()
    variables["RATE"] = 2.0
    summary = quietloop.run(variables["scenario"], clock="lockstep").summary
    assert (summary["status"], summary["digest"]) == ("ok", sim(None, variables["scenario"]).summary["digest"])


def test_the_same_script_gives_the_same_hash():
    Path("script.py").write_text(CELL + "print(quietloop.load(scenario).hash())")
    first, second = (subprocess.check_output([sys.executable, "script.py"]) for _ in range(2))
    assert first == second


def test_a_class_that_cannot_be_copied_runs_only_in_sim():
    variables = notebook(CELL.replace("return -RATE", "with LOCK: return -RATE"))
    variables["LOCK"] = threading.Lock()
    assert sim(None, variables["scenario"]).summary["status"] == "ok"
    with pytest.raises(InputError, match=r"Tank cannot be copied to other processes \(.*lock"):
        quietloop.run(variables["scenario"], clock="lockstep")


def test_workers_run_the_class():
    scenario = notebook()["scenario"]
    rows = quietloop.sweep(scenario, vary={"controller.kp": [0, 2]}, out="sweep", workers=2).table().to_pylist()
    assert [row["digest"] for row in rows] == [sim({"controller.kp": kp}, scenario).summary["digest"] for kp in (0, 2)]


def test_an_edit_during_a_sweep_does_not_reach_it(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("tank.py").write_text(CELL)
    table = {"duration": 1, "plant": "tank.py:Tank", "plant.initial": 1, "controller": {"kind": "pid", "kp": 0}}

    def edit(done, total):
        Path("tank.py").write_text(CELL.replace("1.0", f"{done + 2}.0"))

    rows = (
        quietloop.sweep(table, vary={"settle": [0, 0.1, 0.2]}, out="sweep", workers=1, watch=edit).table().to_pylist()
    )
    assert len({row["digest"] for row in rows}) == 1 and sim(None, table).summary["digest"] != rows[0]["digest"]


def test_a_parcel_carries_a_file_and_what_it_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("laws").mkdir()
    Path("laws/decay.py").write_text("RATE = 2.0")
    Path("tank.py").write_text(CELL.replace("RATE = 1.0", "from laws.decay import RATE"))
    table = {"duration": 1, "plant": "tank.py:Tank", "plant.initial": 1, "controller": {"kind": "pid", "kp": 0}}
    scenario = quietloop.load(table)
    digest, (kind,) = sim(None, scenario).summary["digest"], catalog.own_kinds(scenario.table())
    packed = parcel.pack(kind)
    Path("tank.py").unlink()
    Path("laws/decay.py").unlink()
    assert sim(None, table | {"plant": parcel.unpack(kind, packed)}).summary["digest"] == digest


def test_the_tutorial_reaches_its_frontier():
    script = Path(__file__).parents[3] / "examples" / "pendulum.py"
    assert len(script.read_text().splitlines()) < 40
    reports = subprocess.check_output([sys.executable, script], text=True).splitlines()
    assert len(reports) == 2 and all(Path(report).is_file() for report in reports)
    with Path("frontier/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    points = sorted((int(row["messages"]), float(row["rmse_settled.cart"])) for row in rows if row["status"] == "ok")
    assert points[-1][0] == 8000 and points[-1][1] < 1e-3 and points[0][0] < 400 and points[0][1] > 1e-2
    assert {row["status"] for row in rows} == {"ok", "diverged"}
