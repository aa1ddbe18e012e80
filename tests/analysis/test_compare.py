import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import quietloop
from browser import check_page
from quietloop.analysis.compare import figures, words
from quietloop.analysis.compare.schemes import periodic
from quietloop.analysis.compare.search import HOLDS, delayed, slowest_period
from quietloop.analysis.compare.trials import Trials, settled_error
from quietloop.roles.conditions import epochs
from support import summary

SHORT = {"duration": "8s", "settle": "4s"}
SHORT_ARGUMENTS = ("--set", "duration=3s", "--set", "settle=2s", "--seeds", 2)
CART = """
import quietloop

class Cart(quietloop.Plant):
    def signals(self):
        return quietloop.Signals.named(["position (m)", "speed (m/s)"], ["force (N)"], outputs=["position"])

    def derivative(self, state, t, x, u, dx):
        dx[:] = x[1], u[0]
"""


@pytest.fixture(scope="module")
def compared():
    return quietloop.compare("adet", SHORT, seeds=3)


def every(period):
    trigger = {"kind": "periodic", "interval": period}
    return {"sensor.trigger": trigger, "controller.trigger": trigger}


def test_the_matched_period_run_by_itself_tracks_at_least_as_well(compared):
    matched = summary(SHORT | every(compared.summary["matched_periodic"]["period"]))
    assert (settled_error(matched) <= settled_error(summary(SHORT))).all()
    schemes = compared.summary["schemes"]
    assert matched["digest"] == schemes["matched_periodic"]["runs"][0]["digest"]
    assert np.less_equal(*(schemes[key]["mean"]["rmse_settled"] for key in ("matched_periodic", "scenario"))).all()


def test_no_slower_period_tracks_as_well(compared):
    own = compared.summary["schemes"]["scenario"]
    for ticks in range(round(compared.summary["matched_periodic"]["period"] / 0.005) + 1, 60):
        slower = periodic(compared.scenarios["scenario"], ticks * 0.005)
        if (settled_error(Trials(1).run(slower)) <= own["runs"][0]["rmse_settled"]).all():
            errors = np.mean([settled_error(run) for run in Trials(3).run_all(slower)], 0)
            assert (errors > own["mean"]["rmse_settled"]).any()


class Landscape(Trials):
    """Stands in for a loop that tracks well at the given numbers of ticks, and badly at all others."""

    def __init__(self, good, lucky):
        super().__init__(2)
        self.good, self.lucky = good, lucky

    def run(self, period, trial=0):
        ticks = round(period / 0.005)
        is_good = ticks in self.good or (ticks in self.lucky and trial == 0)
        return {"status": "ok", "rmse_settled": [0.5, 0.5 if is_good else 9]}


@given(st.sets(st.integers(1, 30)), st.sets(st.integers(1, 30)))
def test_the_search_looks_past_periods_that_fail_and_is_not_fooled_by_one_seed(good, lucky):
    own = [{"status": "ok", "rmse_settled": [1, 1], "links": {"downlink": {"sent": 400}}}] * 2
    match = slowest_period(lambda period: period, quietloop.load("adet"), own, Landscape(good, lucky))
    assert match.period == (pytest.approx(0.005 * max(good)) if good else None)


def test_the_counts_equal_those_of_a_lockstep_run_over_the_broker(compared, broker):
    links = quietloop.run(compared.scenarios["scenario"], clock="lockstep", broker=broker.url).summary["links"]
    reported = compared.summary["schemes"]["scenario"]["runs"][0]
    for name, link in links.items():
        assert (reported["messages"][name], reported["bytes"][name]) == (link["sent"], link["bytes"])
        assert reported["bytes_with_headers"][name] == link["bytes"] + 40 * link["sent"]


def test_savings_are_fractions_of_both_links(compared):
    schemes = compared.summary["schemes"]
    assert {"every_tick", "matched_periodic", "printed_adet", "send_on_delta"} < set(schemes)
    assert schemes["every_tick"]["mean"]["messages"] == {"uplink": 1600, "downlink": 1600, "total": 3200}
    for key in ("every_tick", "matched_periodic"):
        for what in ("messages", "bytes"):
            expected = 1 - schemes["scenario"]["mean"][what]["total"] / schemes[key]["mean"][what]["total"]
            assert compared.summary["saving"][f"vs_{key}"][what] == pytest.approx(expected, rel=1e-3)


def test_each_seed_nudges_every_scheme_alike(compared):
    # The yaw error is largest at the start, so its peak is the initial yaw.
    peaks = {tuple(run["peak_error"][1] for run in it["runs"]) for it in compared.summary["schemes"].values()}
    assert len(peaks) == 1
    assert len(set(*peaks)) == 3


def test_the_loop_holds_at_the_delay_margin_and_fails_beyond_it(compared):
    own = compared.summary["schemes"]["scenario"]
    limit = HOLDS * np.array(own["runs"][0]["rmse_settled"])
    for factor, holds in ((1, True), (1.3, False)):
        errors = settled_error(summary(SHORT | {"network.delay": factor * own["delay_margin"] / 2}))
        assert (errors <= limit).all() == holds
    assert compared.summary["schemes"]["matched_periodic"]["delay_margin"] < own["delay_margin"]


def test_extra_delay_adds_to_every_delay_that_is_set():
    changes = {"network.uplink.delay": 0.004, "timeline": [{"at": 1, "delay": 0.02, "link": "downlink"}]}
    later = delayed(quietloop.load("adet", changes), 0.002)
    delays = [link["delay"] for _, links in epochs(later.network, later.timeline) for link in links]
    assert delays == pytest.approx([0.005, 0.001, 0.005, 0.021])


@given(st.lists(st.floats(-1e3, 1e3).map(lambda value: round(value, 3)), min_size=2, max_size=30))
def test_intervals_are_students(values):
    expected = stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / math.sqrt(len(values))
    assert figures.half_width(values) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("share", "spread", "expected"),
    [
        (0.4, 0.1, ", and 40 % fewer messages than sending every"),
        (-0.3, 0.1, ", but 30 % more messages than sending every"),
        (-3.4, 0.1, ", but 4.4 times as many messages as sending every"),
        (0.05, 0.1, ", but about as many messages as sending every"),
    ],
)
def test_the_verdict_is_plain_whatever_the_saving(compared, share, spread, expected):
    saving = compared.summary["saving"] | {"vs_matched_periodic": {"messages": share, "ci95": {"messages": spread}}}
    assert expected in words.verdict(compared.summary | {"saving": saving})


def test_the_command_ends_with_the_verdict_and_saves_schemes_that_run(cli, tmp_path):
    status, out, _ = cli("compare", *SHORT_ARGUMENTS, "--out", "here")
    saved = json.loads((tmp_path / "here/comparison.json").read_text())
    assert (status, out.splitlines()[-1]) == (0, saved["verdict"])
    for key, scheme in saved["schemes"].items():
        assert summary(scenario=f"here/{key}.toml")["digest"] == scheme["runs"][0]["digest"]


def test_a_scenario_that_diverges_claims_no_saving(cli):
    status, out, _ = cli("compare", *SHORT_ARGUMENTS, "--set", "plant.bound=0.25", "--json")
    result = json.loads(out)
    assert (status, result["saving"]["vs_every_tick"]["messages"]) == (1, None)
    assert "diverged in 2 of 2 runs" in result["verdict"]


def test_several_loops_are_counted_together():
    result = quietloop.compare("adet", {"duration": 2, "settle": 1, "loops": 3}, seeds=1).summary
    assert result["schemes"]["every_tick"]["mean"]["messages"]["total"] == 3 * 2 * 400
    assert result["matched_periodic"]["period"] > 0.005


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--set", "duration=off"), "endless"),
        (("--set", "duration=5s"), "settle"),
        (("--seeds", 0), "--seeds 0"),
        (("--out", "."), "not empty"),
    ],
)
def test_bad_input_is_refused_before_any_run(cli, tmp_path, arguments, cause):
    (tmp_path / "mine.txt").touch()
    status, out, err = cli("compare", *arguments)
    assert (status, out) == (2, "")
    assert cause in err


def test_the_report_works_offline_and_keeps_a_name_as_text(tmp_path):
    name = "=1+1 <img src=x onerror=alert(1)></script>"
    result = quietloop.compare("adet", {"duration": 2, "settle": 1, "name": name}, seeds=2, out="here")
    text = check_page(tmp_path / "here/report.html")
    assert name in str(result)
    assert str(result) in text
    assert "settled RMSE, pitch (rad)" in text


@given(st.integers(20, 200))
def test_tables_are_cut_to_fit_and_lose_nothing(compared, width):
    for whole in words.tables(compared.summary):
        pieces = whole.within(width)
        assert [cell for piece in pieces for cell in piece.rows[0][1:]] == whole.rows[0][1:]
        assert all(len(piece.header) == 1 or len("   ".join(piece.rows[0])) <= width for piece in pieces)


def test_in_the_bundled_hover_no_period_with_as_few_messages_tracks_as_well():
    hover = quietloop.load("hover", {"duration": "40s"})
    own = Trials(1).run(hover)
    for ticks in range(7, 30):
        slower = Trials(1).run(periodic(hover, ticks * hover.period))
        if (settled_error(slower) <= settled_error(own)).all():
            assert figures.measure(slower)["messages"]["total"] > 1.5 * figures.measure(own)["messages"]["total"]
    assert (settled_error(own) < 0.005).all()


def test_a_users_plant_compares_alike_in_one_process_and_in_several(tmp_path):
    (tmp_path / "cart.py").write_text(CART)
    scenario = {"duration": 2, "settle": 1, "period": "20ms", "plant": {"kind": "cart.py:Cart", "initial": [1, 0]}}
    scenario["controller"] = {"kind": "lqr", "trigger": {"kind": "send-on-delta", "delta": 0.1}}
    one, several = (quietloop.compare(scenario, seeds=2, workers=workers).summary for workers in (1, 2))
    assert one == several
    assert 0 < one["saving"]["vs_every_tick"]["messages"] < 0.5  # Its sensor sends at every tick.


def test_a_periodic_scenario_is_matched_by_its_own_period():
    result = quietloop.compare("adet", {"duration": 4, "settle": 3} | every(0.075), seeds=2).summary
    assert result["matched_periodic"]["period"] == 0.075
    assert result["saving"]["vs_matched_periodic"]["messages"] == 0


def test_a_much_slower_period_that_nearly_matches_is_pointed_out(compared):
    # The initial error outweighs all else here, so the period hardly matters.
    result = quietloop.compare("periodic", {"duration": 1, "settle": 0}, seeds=1).summary
    near = result["matched_periodic"]["near_period"]
    assert f"every {1e3 * near:g} ms comes within 10 %" in words.caveat(result)
    assert words.caveat(compared.summary) == ""
