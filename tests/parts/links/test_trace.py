from pathlib import Path

import numpy as np
import pytest

import quietloop
from support import sim, summary

TRACE = "time (s),rtt (ms)\n0,10\n0.25,30\n0.5,\n0.75,40\n"
REPLAY = {"duration": 3, "network.model": {"kind": "trace", "file": "rtt.csv", "holds": "round-trip"}}


@pytest.fixture(autouse=True)
def _trace_file(_private_surroundings):
    Path("rtt.csv").write_text(TRACE)


@pytest.mark.parametrize("start", [0, 0.25])
def test_each_message_shares_the_fate_of_the_sample_of_its_moment(start):
    messages = sim(REPLAY | {"network.model.start": start, "network.reorder": True}, "periodic").messages
    sample = ((messages["time"] + start + 1e-9) % 1 // 0.25).astype(int)
    assert set(sample) == {0, 1, 2, 3}
    assert ((messages["fate"] == "model") == (sample == 2)).all()
    delivered = messages["fate"] == "delivered"
    delays = (messages["arrival"] - messages["time"])[delivered]
    np.testing.assert_allclose(delays, np.array([0.005, 0.015, 0, 0.02])[sample[delivered]])


@pytest.mark.parametrize(
    "saved",
    [
        TRACE.replace(",", ";").replace(".", ","),
        TRACE.replace(",", "\t").upper(),
        TRACE.replace(",", " "),
        "\ufeffOffice Wi-Fi, Monday\r\n" + TRACE.replace("\n", "\r\n\r\n"),
    ],
    ids=["semicolons", "tabs", "spaces", "windows"],
)
def test_the_way_a_trace_was_saved_does_not_change_the_run(saved):
    clean = summary(REPLAY)
    Path("rtt.csv").write_bytes(saved.encode())
    assert summary(REPLAY) == clean


def test_a_scenario_finds_its_trace_beside_itself_and_notices_an_edit():
    Path("lab").mkdir()
    Path("lab/up.csv").write_text(TRACE)
    Path("lab/lab.toml").write_text('[network.uplink]\nmodel = {kind = "trace", file = "up.csv", holds = "one-way"}')
    links = summary({"duration": 1}, "lab/lab.toml")["links"]
    assert (links["uplink"]["delay_ms"]["min"], links["downlink"]["delay_ms"]["max"]) == (10, 0)
    before = quietloop.load("lab/lab.toml").hash()
    Path("lab/up.csv").write_text(TRACE.replace("30", "31"))
    assert quietloop.load("lab/lab.toml").hash() != before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file": "none.csv"}, "cannot be read"),
        ({"column": "delay"}, 'no column is called "delay"'),
        ({"start": 1}, "ends after 1 s"),
    ],
)
def test_a_bad_trace_is_refused_before_the_run(change, message):
    with pytest.raises(quietloop.InputError, match=message):
        quietloop.load("adet", REPLAY | {f"network.model.{key}": value for key, value in change.items()})
