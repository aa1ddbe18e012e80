"""Each model against its own statistics or closed form. The loop is only a source of traffic here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from quietloop.roles.agenda import Agenda
from support import sim, summary

SOURCE = {"duration": "200s", "controller.learning": False, "plant.limit": 1e-9, "plant.bound": 1e9}


def uplink(faults, **more):
    run = sim(SOURCE | {"network.uplink": faults} | more, "periodic")
    rows = run.messages["link"] == "uplink"
    return {name: column[rows] for name, column in run.messages.items()}, run.summary["links"]["uplink"]


def delays(messages):
    return (messages["arrival"] - messages["time"])[messages["fate"] == "delivered"] * 1e3


def test_a_fixed_delay_is_exact():
    messages, link = uplink({"delay": "7ms"}, duration="2s")
    assert delays(messages) == pytest.approx(7)
    assert link["delay_ms"]["p50"] == link["delay_ms"]["p99"] == link["asked"]["delay_ms"] == 7


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("uniform", stats.uniform(46, 8)),
        ("normal", stats.norm(50, 4)),
        ("pareto", stats.pareto(3, 50 - 6 / 0.75**0.5, 4 / 0.75**0.5)),
    ],
)
def test_each_distribution_has_its_mean_spread_and_shape(name, law):
    messages, link = uplink({"delay": "50ms", "jitter": "4ms", "distribution": name, "reorder": True})
    assert (law.mean(), law.std()) == pytest.approx((50, 4 / 3**0.5 if name == "uniform" else 4))
    assert stats.kstest(delays(messages), law.cdf).pvalue > 0.01
    assert link["delay_ms"]["mean"] == pytest.approx(50, abs=0.1)
    assert link["delay_ms"]["std"] == pytest.approx(law.std(), rel=0.2 if name == "pareto" else 0.02)
    assert (link["delay_ms"]["p50"], link["delay_ms"]["p99"]) == pytest.approx(law.ppf([0.5, 0.99]), rel=0.02)


@pytest.mark.parametrize("reorder", [False, True])
def test_messages_overtake_only_if_allowed(reorder):
    messages, _ = uplink({"delay": "20ms", "jitter": "15ms", "reorder": reorder}, duration="5s")
    assert np.any(np.diff(messages["arrival"]) < 0) == reorder


@pytest.mark.parametrize(("faults", "length"), [({}, 1 / 0.8), ({"burst": 1}, 1), ({"burst": 6}, 6)])
def test_losses_have_their_rate_and_burst_length(faults, length):
    messages, link = uplink({"loss": "20%"} | faults)
    lost = messages["fate"] != "delivered"
    assert link["loss"] == lost.mean() == pytest.approx(0.2, abs=0.015)
    assert link["asked"]["loss"] == 0.2
    assert lost.sum() / np.sum(np.diff(lost.astype(int)) == 1) == pytest.approx(length, rel=0.06)


def test_the_timeline_changes_faults_for_a_while_and_the_latest_change_wins():
    timeline = [
        {"at": 1, "delay": "3ms"},
        {"at": 2, "duration": 3, "delay": "4ms"},
        {"at": 3, "duration": 1, "loss": "100%"},
        {"at": 2.5, "link": "downlink", "outage": True},
        {"at": 6, "clear": True},
    ]
    messages, _ = uplink({"delay": "2ms"}, timeline=timeline, duration="7s")
    each_second = (messages["arrival"] - messages["time"]).reshape(7, 200) * 1e3
    expected = np.repeat([2, 3, 4, np.nan, 4, 3, 2], 200).reshape(7, 200)
    assert each_second == pytest.approx(expected, nan_ok=True)


def test_a_message_takes_its_bytes_at_the_bit_rate_even_if_it_is_then_lost():
    run = sim({"channel": {"rate": "1Mbit/s", "overhead": 10}, "network.loss": "30%"}, "periodic")
    messages, links = run.messages, run.summary["links"].values()
    arrived = messages["fate"] == "delivered"
    assert (messages["arrival"] - messages["time"])[arrived] == pytest.approx((messages["size"][arrived] + 10) * 8e-6)
    bits = 8 * sum(link["bytes"] + 10 * link["sent"] for link in links)
    assert run.summary["channel"]["utilisation"] == pytest.approx(bits / 20e6)


@pytest.mark.parametrize("load", [0.3, 0.7])
def test_queueing_delay_is_that_of_an_m_d_1_queue(load):
    channel = {"rate": "1Mbit/s", "background": load, "background_size": 125, "queue": 1000}
    quiet = {"sensor.trigger.interval": "100s", "controller.trigger.interval": "100s"}
    rows = sim(SOURCE | quiet | {"channel": channel}, "periodic").table("channel")
    assert rows["airtime"].sum() / 200 == pytest.approx(load, rel=0.02)
    assert rows["wait"].mean() == pytest.approx(load * 1e-3 / (2 * (1 - load)), rel=0.06)


def test_a_full_queue_drops_and_so_bounds_the_delay():
    link = summary(SOURCE | {"channel": {"rate": "100kbit/s", "queue": 5}, "duration": 10}, "periodic")["links"][
        "uplink"
    ]
    assert link["lost_by_cause"]["queue"] > 100
    assert link["delay_ms"]["max"] <= 6 * 100 * 8 / 100


def test_under_priority_the_first_loop_waits_for_one_message_at_most():
    overrides = SOURCE | {"loops": 4, "duration": 5, "channel": {"rate": "500kbit/s", "access": "priority"}}
    rows = sim(overrides, "periodic").arrow("channel").to_pydict()
    wait, loop, link, airtime = (np.array(rows[name]) for name in ("wait", "loop", "link", "airtime"))
    assert wait[(loop == 0) & (link == "uplink")].max() <= airtime.max()
    assert np.sum(loop == 3) < np.sum(loop == 0) / 10


def test_under_tdma_each_sender_keeps_to_its_slot():
    channel = {"rate": "1Mbit/s", "access": "tdma", "slot": "1ms"}
    rows = sim({"loops": 3, "duration": 5, "channel": channel}).arrow("channel").to_pydict()
    senders = 2 * np.array(rows["loop"]) + (np.array(rows["link"]) == "downlink")
    assert np.array_equal(np.array(rows["time"]) % 6_000_000, senders * 1_000_000)
    assert set(senders) == set(range(6))


def test_a_message_that_is_longer_than_a_slot_takes_several():
    channel = {"rate": "8Mbit/s", "access": "tdma", "slot": "50us"}
    messages, _ = uplink({}, channel=channel, duration="1s")
    assert delays(messages) == pytest.approx(0.1 + (messages["size"] + 40 - 50) * 1e-3)


def test_loops_on_a_perfect_network_do_not_touch_each_other():
    many = summary({"loops": 50, "plant.nudge": 0.01, "duration": 6})
    assert many["loops"][0] == summary({"plant.nudge": 0.01, "duration": 6})["loops"][0]
    assert len({tuple(loop["rmse"]) for loop in many["loops"]}) == 50


def test_a_network_with_no_room_left_drops_and_says_so():
    link = summary(SOURCE | {"network.delay": "1000s"}, "periodic")["links"]["uplink"]
    assert link["in_flight"] + link["lost_by_cause"]["overflow"] == link["sent"] == 40_000
    assert link["lost"] > 0


@given(
    faults=st.fixed_dictionaries(
        {"delay": st.floats(0, 0.3), "jitter": st.floats(0, 0.1), "loss": st.floats(0, 1), "reorder": st.booleans()},
        optional={"burst": st.floats(1, 20), "duplicate": st.floats(0, 1)},
    ),
    channel=st.none()
    | st.fixed_dictionaries(
        {"rate": st.floats(1e4, 1e6), "queue": st.integers(1, 20), "background": st.floats(0, 1)}
        | {"access": st.sampled_from(["fifo", "priority", "tdma"])}
    ),
    loops=st.integers(1, 3),
)
def test_every_message_is_delivered_lost_with_a_cause_or_in_flight(faults, channel, loops):
    overrides = {"duration": 1, "network": faults, "channel": channel, "loops": loops, "sensor.retry_after": "20ms"}
    run = sim(overrides | {"plant.bound": 1e9})
    rows = run.arrow("messages").to_pydict()
    for name, link in run.summary["links"].items():
        assert link["sent"] == link["delivered"] + sum(link["lost_by_cause"].values()) + link["in_flight"]
        for loop in range(loops):
            columns = zip(rows["seq"], rows["link"], rows["loop"], rows["kind"], strict=True)
            numbers = sorted(seq for seq, *whose, kind in columns if whose == [name, loop] and kind != "ack")
            assert numbers == list(range(len(numbers)))


@given(st.lists(st.integers(0, 5) | st.none(), max_size=60))
def test_the_agenda_is_a_stable_priority_queue(keys):
    agenda, model = Agenda(60), []
    for item, key in enumerate(keys):
        if key is not None:
            agenda.push(key, item)
            model = sorted([*model, (key, item)])
        elif model:
            assert (agenda.first_key(), agenda.pop()) == model.pop(0)
    assert [agenda.pop() for _ in model] == [item for _, item in model]
