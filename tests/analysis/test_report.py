import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import quietloop
from browser import check_page
from quietloop import InputError
from quietloop.record.folder import Writer
from quietloop.runners.sim import simulate
from support import mark_as_killed, sim

NAME = '<img src=x onerror="alert(1)"></title></script>=SUM(A1)'


def figure(path, name):
    return json.loads(re.search(f'data-name="{name}">.*?json">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def curves(path, name):
    """The (name, times, values) of each curve of a figure, read back from the page."""
    return [
        (trace["name"], *(np.frombuffer(base64.b64decode(trace[a]["bdata"]), trace[a]["dtype"]) for a in "xy"))
        for trace in figure(path, name)["data"]
    ]


def record(overrides):
    return quietloop.run("adet", overrides, clock="sim", out="run")


def test_a_report_opens_offline_with_every_section_and_its_name_as_text(cli):
    faults = {"network.delay": "4ms", "network.loss": "5%", "channel.rate": "1Mbit/s"}
    record({"name": NAME, "duration": 2, "settle": 1, "loops": 2, **faults})
    assert cli("report", "run", "--loop", 1)[:2] == (0, f"{Path('run/report.html')}\n")
    text = check_page("run/report.html")
    wanted = [NAME, "time (s)", "pitch error (rad)", "front_voltage (V)", "applied", "time between events", "lost"]
    wanted += ["threshold", "loop latency", "weight_norm", "wait (ms)", "show loop 1", "settled RMSE of yaw (rad)"]
    assert [words for words in wanted if words not in text] == []


def test_the_curves_are_the_chosen_loop_and_time():
    run = record({"loops": 2, "plant.nudge": 0.1, "duration": 3}).of_loop(1)
    _, t, pitch = curves(quietloop.report("run", "part.html", loop=1, start=1, end=2), "tracking")[0]
    np.testing.assert_allclose(t, run.t[200:401])
    np.testing.assert_allclose(pitch, run["pitch"][200:401], rtol=1e-6)


def test_an_hour_takes_under_ten_megabytes_and_keeps_its_peaks():
    run = record({"duration": "1h", "network.jitter": "2ms", "network.delay": "2ms", "network.loss": "2%"})
    path = quietloop.report(run)
    assert run.summary["ticks"] == 720_000 and path.stat().st_size < 10e6
    _, t, error = curves(path, "error")[0]
    assert (error.min(), error.max()) == pytest.approx((run["error.pitch"].min(), run["error.pitch"].max()))
    assert t[-1] == pytest.approx(run.t[-1])
    shutil.rmtree("run")


def test_a_predictive_run_shows_each_surprise_on_the_scale_of_its_threshold():
    run = sim({"duration": 5}, "predictive")
    drawn = curves(path := quietloop.report(run, "out"), "surprise")
    assert [name for name, _, _ in drawn] == ["surprise", "threshold"] * 2
    np.testing.assert_allclose(drawn[2][2], abs(run["surprise.yaw"]), rtol=1e-6)
    assert figure(path, "surprise")["layout"]["yaxis2"]["range"] == [0, 2 * run["sample_threshold.yaw"][0]]


def test_a_state_that_was_not_measured_has_no_panel():
    scenario = quietloop.load("aero2", {"duration": 1})
    writer = Writer(Path(), scenario)

    def as_a_rig(chunk):
        if chunk.table == "plant":
            chunk.values[:, 4:6] = np.nan
        writer.add(chunk)

    writer.close(simulate(scenario, as_a_rig))
    layout = figure(quietloop.report("."), "states")["layout"]
    titles = [axis["title"]["text"] for key, axis in layout.items() if key.startswith("yaxis")]
    assert titles == ["pitch_rate (rad/s)", "yaw_rate (rad/s)"]


def test_a_diverged_run_says_so():
    run = sim({"controller.k2": -50, "plant.limit": "inf"})
    assert "Diverged at" in quietloop.report(run, "out").read_text("utf-8")
    assert curves("out/report.html", "error")[0][1][-1] == pytest.approx(run.t[-1])


@pytest.mark.parametrize("missing", ["plant", "inputs", "sensor", "controller", "messages", "*"])
def test_a_killed_run_shows_what_it_has(missing):
    record({"duration": 1})
    mark_as_killed(Path("run"))
    for segment in Path("run").glob(f"{missing}/*.arrows"):
        segment.write_bytes(segment.read_bytes()[:100])
    assert ("nothing to draw" in quietloop.report("run").read_text("utf-8")) == (missing in ("plant", "*"))
    assert all(quietloop.export("run", to) for to in ("csv", "mat", "parquet"))


def test_an_endless_run_begins_where_its_record_does(monkeypatch):
    monkeypatch.setattr("quietloop.record.folder.SEGMENT_BYTES", 50_000)
    record({"duration": 60})
    min(Path("run/plant").iterdir()).unlink()
    assert "The record begins at" in (path := quietloop.report("run")).read_text("utf-8")
    assert curves(path, "events")[0][1][0] >= quietloop.Run("run").t[0] > 0


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["nowhere"], "not the folder of a run"),
        (["run", "--loop", 3], "has no loop 3"),
        (["run", "--from", "5s"], "the record runs from 0 s to 1 s"),
        (["run", "--to", "soon"], "--to soon: expected a number"),
        (["run", "--out", "run/scenario.toml"], "end its name in .html"),
    ],
)
def test_bad_input_is_named(cli, arguments, problem):
    record({"duration": 1})
    status, _, error = cli("report", *arguments)
    assert status == 2 and problem in error


def test_a_study_has_its_report_already():
    quietloop.sweep("adet", {"duration": 1}, out="sweep")
    quietloop.compare("adet", {"duration": 0.2, "settle": 0}, seeds=1, out="comparison")
    assert [quietloop.report(name) for name in ("sweep", "comparison")] == [*sorted(Path().glob("*/*.html"))[::-1]]


def test_a_run_in_memory_needs_a_destination():
    with pytest.raises(InputError, match="out="):
        quietloop.report(sim({"duration": 1}))
