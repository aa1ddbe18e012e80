import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quietloop
from quietloop.analysis.identify.flight import Flight, read_flight
from quietloop.analysis.identify.windows import STEP, Windows

TRUTH = {"kpp": 0.0014, "kyy": 0.001, "rotor_lag": 0.12, "thrust_curve": 0.7, "yaw_friction": 0.005}
LIVELY = {"duration": 30, "reference.amplitude": ["20deg", "45deg"], "reference.bandwidth": 3, "reference.hold": 3}
HEADER = "t_s,Vp_V,pitch_ref_rad,pitch_rad,Vy_V,yaw_rad"
SIGNALS = ("time", "front_voltage", "reference.pitch", "measured.pitch", "tail_voltage", "measured.yaw")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    changes = LIVELY | {f"plant.{name}": value for name, value in TRUTH.items()}
    return quietloop.run("aero2", changes, clock="sim", out=tmp_path_factory.mktemp("flight"))


@pytest.fixture(scope="module")
def fitted(run):
    return quietloop.identify(run.folder)


@pytest.fixture
def rows(run):
    return np.column_stack([run[name] for name in SIGNALS])


def write(rows, header=HEADER, separator=","):
    np.savetxt("flight.csv", rows, "%.10g", separator, header=header, comments="")
    return Path("flight.csv")


def test_known_parameters_are_recovered(run, fitted):
    plant = quietloop.load(run.folder).plant
    assert not fitted.undetermined
    for name, value in fitted.values.items():
        assert value == pytest.approx(
            getattr(plant, name), rel=0.1 if "damping" in name else 0.02, abs=1e-5 + 1e-4 * ("bias" in name)
        )
    assert np.hypot(*fitted.holdout_rmse()) < np.hypot(*fitted.holdout_rmse("nominal")) / 10


@pytest.mark.parametrize(
    ("option", "problem"),
    [({"flip": ["time"]}, "--flip time: unknown signal"), ({"units": {"pitch": "deg"}}, "names its own columns")],
)
def test_an_option_that_would_change_nothing_is_refused(run, option, problem):
    with pytest.raises(quietloop.InputError, match=problem):
        quietloop.identify(run.folder, **option)


def test_the_fit_never_sees_the_second_half(rows):
    before = quietloop.identify(write(rows))
    rows[len(rows) // 2 + 1 :, [3, 5]] *= -1
    after = quietloop.identify(write(rows), rig=before.rig)
    assert after.values == before.values
    assert after.warning and not before.warning


def test_what_a_flight_leaves_open_is_named():
    front_only = {"controller.kind": "pid", "controller.kp": [40, 0], "controller.kd": [10, 0]}
    run = quietloop.run("aero", LIVELY | front_only, clock="sim")
    table = write(np.column_stack([run[name] for name in SIGNALS]))
    result = quietloop.identify(table)
    assert result.rig == "aero"
    assert {"kpy", "kyy", "pitch_reaction"} <= set(result.undetermined)
    assert not {"kpp", "pitch_stiffness"} & set(result.undetermined)
    assert result.values["kyy"] == pytest.approx(result.vendor.kyy)


def test_the_command_writes_a_scenario_that_flies(rows, fitted, cli):
    Path("flight.csv.gz").write_bytes(gzip.compress(write(rows).read_bytes()))
    status, out, _ = cli("identify", "flight.csv.gz", "--json", "--out", "fit")
    result = json.loads(out)
    assert status == 0
    assert result["holdout_rmse"] == pytest.approx(fitted.holdout_rmse(), rel=1e-3)
    assert result["nominal_holdout_rmse"] == pytest.approx(fitted.holdout_rmse("nominal"), rel=1e-3)
    assert quietloop.load(result["scenario"]).plant.kpp == pytest.approx(fitted.scenario.plant.kpp, rel=1e-3)
    assert Path("fit/report.html").read_text(encoding="utf-8").count("<figure") == 4
    assert cli("run", result["scenario"], "--clock", "sim")[0] == 0


@pytest.mark.parametrize(("signal", "column"), [("pitch", 3), ("tail", 4)])
def test_a_reversed_signal_is_named_and_never_reaches_a_scenario(rows, cli, signal, column):
    rows[:, column] *= -1
    status, _, error = cli("identify", write(rows))
    assert (status, error.split("try ")[-1].strip(), Path("runs").exists()) == (2, f"--flip {signal}", False)
    status, out, _ = cli("identify", "flight.csv", "--flip", signal)
    assert status == 0 and "Fitted model" in out


@pytest.mark.parametrize(
    ("header", "columns", "units"),
    [
        ("Time (ms);Front motor [V];Pitch reference (deg);Pitch angle (deg);Tail voltage;YAW (°)", {}, {}),
        (
            "millis;a;b;theta;c_V;psi_deg",
            {"front": "A", "tail": "5"},
            {"front": "V", "pitch": "deg"},
        ),
    ],
)
def test_other_names_and_units_give_the_same_flight(rows, header, columns, units):
    expected = read_flight(write(rows), {}, {}, ())
    scaled = rows * [1000, 1, 180 / np.pi, 180 / np.pi, 1, 180 / np.pi] + [5000, 0, 0, 0, 0, 0]
    flight = read_flight(write(scaled, header, ";"), columns, units, ())
    for field in ("times", "angles", "volts"):
        np.testing.assert_allclose(getattr(flight, field), getattr(expected, field), atol=1e-8)


def test_windows_with_a_gap_or_a_jump_are_left_out(rows):
    rows[2000:, 5] += 0.5
    flight = read_flight(write(np.delete(rows, slice(1000, 1030), axis=0)), {}, {}, ())
    assert Windows(flight, np.array([5.0, 9.0, 11.0, 12.0, 19.0])).starts.tolist() == [5, 12]


@given(st.lists(st.tuples(st.floats(0.001, 0.3), st.floats(-24, 24)), min_size=1, max_size=6))
def test_resampling_keeps_the_impulse_of_each_voltage(pulses):
    widths, levels = np.array(pulses).T
    times, volts = np.arange(0, 5, 0.02), np.outer([*levels, 0], [1, -1])
    flight = Flight(times, np.zeros((len(times), 2)), 1 + np.cumsum([0, *widths]), volts)
    impulse = Windows(flight, np.array([1.0])).volts.sum(axis=(0, 1)) * STEP
    assert impulse == pytest.approx([widths @ levels, -widths @ levels], abs=1e-9)


@pytest.mark.parametrize(
    ("change", "header", "message"),
    [
        (lambda rows: rows, HEADER.replace("yaw_rad", "yaw"), "has no unit; set --unit yaw="),
        (lambda rows: rows, HEADER.replace("Vy_V", "pwm"), "tail rotor's voltage; set --column tail="),
        (lambda rows: rows[:500], HEADER, "covers 4.99 s"),
        (lambda rows: rows[::10], HEADER, "at least 20 a second"),
        (lambda rows: rows[::-1], HEADER, "line 3: .* does not advance"),
        (lambda rows: rows * [1, 1, 1, 57, 1, 1], HEADER, "pitch passes 90 degrees"),
        (lambda rows: rows * [1, 1, 1, 0, 1, 0], HEADER, "do not move"),
    ],
)
def test_a_log_that_cannot_be_fitted_is_refused_with_the_cause(rows, change, header, message):
    with pytest.raises(quietloop.InputError, match=message):
        quietloop.identify(write(change(rows), header))


def test_a_run_of_the_papers_helicopter_is_not_taken_for_a_rig():
    with pytest.raises(quietloop.InputError, match='its plant is "helicopter"'):
        quietloop.identify(quietloop.run("adet", clock="sim").folder)


def test_a_measured_angle_is_preferred_to_a_simulated_one(rows):
    header = HEADER.replace("pitch_rad", "measured.pitch (rad)").replace("pitch_ref", "pitch")
    np.testing.assert_allclose(read_flight(write(rows, header), {}, {}, ()).angles[:, 0], rows[:, 3])
