import json
from pathlib import Path

import numpy as np
import pytest

import quietloop
from quietloop.record.folder import Writer
from quietloop.record.run import TABLES
from quietloop.runners.sim import Simulation
from support import mark_as_killed, sim


def test_the_record_has_every_signal_and_message_with_units():
    run = quietloop.Run(quietloop.run(clock="sim").folder)
    assert run.t == pytest.approx(np.arange(4000) * 0.005)
    assert {len(signal) for signal in run.signals.values()} == {4000}
    assert (run.units["pitch"], run.units["command.tail_voltage"], run.units["arrival"]) == ("rad", "V", "s")
    for name, link in run.summary["links"].items():
        assert run.messages["size"][run.messages["link"] == name].sum() == link["bytes"]
    assert np.sqrt(np.mean(run["error.yaw"][run.t >= 5] ** 2)) == pytest.approx(run.summary["rmse_settled"][1])


def test_the_recorded_scenario_repeats_the_run():
    first = quietloop.run("adet", {"network.loss": "10%", "seed": 4}, clock="sim")
    assert quietloop.run(first.folder, clock="sim").summary == first.summary


def test_nothing_is_overwritten():
    assert len({quietloop.run("adet", {"duration": 0.1}, clock="sim").folder for _ in range(3)}) == 3
    quietloop.run(clock="sim", out="résumé des essais")
    before = Path("résumé des essais/summary.json").read_bytes()
    with pytest.raises(quietloop.InputError, match="not empty"):
        quietloop.run("periodic", clock="sim", out="résumé des essais")
    assert Path("résumé des essais/summary.json").read_bytes() == before


def test_a_name_cannot_lead_out_of_the_runs_folder():
    assert quietloop.run("adet", {"name": "../../x"}, clock="sim").folder.parent == Path("runs")


def test_a_run_that_is_not_kept_leaves_no_folder():
    run = sim()
    assert not run.folder.exists()
    assert len(run["pitch"]) == 4000


@pytest.mark.parametrize("cut", [1, 9, 1000, 50_000])
def test_a_segment_that_was_cut_short_gives_its_whole_batches_only_if_the_run_was_killed(cut):
    whole = quietloop.run("adet", {"duration": 60}, clock="sim")
    pitch, (segment,) = whole["pitch"], (whole.folder / "plant").iterdir()
    segment.write_bytes(segment.read_bytes()[:-cut])
    if cut < 8:  # Only the end mark is hurt.
        assert np.array_equal(quietloop.Run(whole.folder)["pitch"], pitch)
    else:
        with pytest.raises(quietloop.InputError, match=f"{segment.name}: cannot be read whole"):
            quietloop.Run(whole.folder)["pitch"]
    mark_as_killed(whole.folder)
    rest = quietloop.Run(whole.folder)["pitch"]
    assert len(rest) >= 6000
    assert np.array_equal(rest, pitch[: len(rest)])


def test_stray_files_beside_the_segments_are_ignored():
    folder = quietloop.run(clock="sim").folder
    (folder / "plant/._000000.arrows").write_bytes(b"as macOS leaves on a memory stick")
    assert len(quietloop.Run(folder)["pitch"]) == 4000


def test_an_endless_run_drops_its_oldest_signals_and_keeps_its_totals(tmp_path):
    scenario = quietloop.load("adet", {"duration": "inf"})
    writer = Writer(tmp_path, scenario, keep=2**21)
    simulation = Simulation(scenario, writer.add)
    for _ in range(100):
        simulation.play(1000)
    writer.close(simulation.close("interrupted"))
    run = quietloop.Run(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.arrows")) < 1.5 * 2**21
    assert run.summary["ticks"] == run["tick"][-1] + 1 == 100_000
    assert run["tick"][0] > 50_000
    assert np.all(np.diff(run["tick"]) == 1)


def test_a_newer_format_or_another_folder_is_refused_clearly(tmp_path):
    with pytest.raises(quietloop.InputError, match="not the folder of a run"):
        quietloop.Run(tmp_path)
    (tmp_path / "summary.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(quietloop.InputError, match="upgrade quietloop"):
        quietloop.Run(tmp_path)


def test_a_folder_of_format_1_opens_whole_and_its_scenario_still_runs():
    """The fixture is what release 0.1 wrote. Never write it again: users' folders will not change either."""
    run = quietloop.Run(Path(__file__).with_name("format-1"), loop=1)
    rows = {table: run.arrow(table).num_rows for table in TABLES}
    assert (run.summary["format"], rows["plant"], len(run.t)) == (1, 80, 40)
    assert all(rows.values())
    assert rows["messages"] == sum(link["sent"] for link in run.summary["links"].values())
    assert np.sqrt(np.mean(run["error.yaw"] ** 2)) == pytest.approx(run.summary["loops"][1]["rmse"][1])
    assert quietloop.run(run.folder, clock="sim").summary["rmse"] == pytest.approx(run.summary["rmse"], rel=1e-6)
