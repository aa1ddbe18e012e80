import csv
from pathlib import Path

import numpy as np
import psutil
import pytest
from pyarrow.parquet import read_table
from scipy.io import loadmat

import quietloop

FORMULA = '=HYPERLINK("x", "θ")'


@pytest.fixture
def run():
    overrides = {"name": FORMULA, "duration": 1, "loops": 2, "plant.nudge": 0.1, "network.delay": "7ms"}
    return quietloop.run("adet", overrides | {"network.loss": "10%"}, clock="sim", out="run")


def rows(name):
    with Path(f"run/export/{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read(to):
    if to == "csv":
        table = rows("signals")
        return {name: np.array([float(row[name] or "nan") for row in table]) for name in table[0]}
    if to == "mat":
        return loadmat("run/export/run.mat", simplify_cells=True)["signals"]
    table = read_table("run/export/signals.parquet")
    return {name: table[name].to_numpy() for name in table.column_names}


@pytest.mark.parametrize("to", ["csv", "mat", "parquet"])
def test_every_signal_of_every_loop_comes_back_exactly(cli, run, to):
    status, listed, _ = cli("export", "run", "--to", to.upper())
    assert status == 0 and all(Path(line).is_file() for line in listed.splitlines())
    exported = read(to)
    for loop in (0, 1):
        signals = dict(run.of_loop(loop).signals)
        np.testing.assert_allclose(exported["time"][exported["loop"] == loop], signals.pop("time"))
        for name, signal in signals.items():
            column = exported[name.replace(".", "_") if to == "mat" else name]
            np.testing.assert_array_equal(column[exported["loop"] == loop], signal)


@pytest.mark.parametrize("to", ["csv", "parquet"])
def test_the_size_of_the_blocks_changes_no_table(run, monkeypatch, to):
    def tables(out):
        return [path.read_bytes() if to == "csv" else read_table(path) for path in quietloop.export(run, to, out)]

    whole = tables("whole")
    monkeypatch.setattr("quietloop.analysis.export.BLOCK_CELLS", 1000)
    assert tables("blocks") == whole


def test_a_formula_stays_text_in_csv(run):
    quietloop.export(run)
    assert {"key": "scenario", "value": f"'{FORMULA}"} in rows("summary")
    assert {"column": "pitch", "unit": "rad"} in rows("units")
    assert len(rows("messages")) == sum(link["sent"] for link in run.summary["links"].values())


def test_matlab_gets_the_summary_and_labelled_codes(run):
    mat = loadmat(*quietloop.export(run, "mat"), simplify_cells=True)
    assert mat["summary"]["scenario"] == FORMULA and list(mat["summary"]["rmse"]) == run.summary["rmse"]
    fates = mat["labels"]["messages"]["fate"][mat["messages"]["fate"].astype(int) - 1]
    assert list(fates) == list(run.of_loop(None).messages["fate"])


def test_files_in_a_chosen_folder_are_not_overwritten(cli, run):
    Path("signals.csv").write_text("mine")
    status, _, error = cli("export", "run", "--out", ".")
    assert status == 2 and "signals.csv: exists" in error and Path("signals.csv").read_text() == "mine"
    assert "choose from csv, mat, parquet" in cli("export", "run", "--to", "xlsx")[2]


@pytest.mark.parametrize("command", [["export", "run", "--to=csv"], ["report", "run"]])
def test_a_record_that_cannot_fit_in_memory_is_refused_before_it_is_read(run, cli, command):
    with Path("run/plant/999999.arrows").open("wb") as sparse:
        sparse.truncate(psutil.virtual_memory().total)
    status, _, error = cli(*command)
    assert status == 2
    assert "GB of memory, and this machine has" in error
