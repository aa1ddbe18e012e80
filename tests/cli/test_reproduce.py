import json

import pytest

import quietloop
from quietloop.analysis.reproduce import PAPERS


def test_it_prints_the_assumptions_the_tables_and_a_verdict_on_each_claim(cli):
    status, out, _ = cli("reproduce", "Quadrotor", "--set", "plant.mass=0.7")
    result, words = quietloop.reproduce("quadrotor", {"plant.mass": 0.7}), " ".join(out.split())
    assert status == 0 and "plant.mass = 0.7" in words and words.endswith(str(result))
    assert all(assumption in words for assumption in result.assumptions)
    assert all(title in words for title, _, _ in result.tables)
    assert all(f"{claim.verdict} {claim.statement}. {claim.evidence}" in words for claim in result.claims)


def test_without_a_name_it_takes_every_paper(cli, monkeypatch):
    monkeypatch.setattr("quietloop.analysis.reproduce.PAPERS", dict.fromkeys(("one", "two"), PAPERS["quadrotor"]))
    status, out, _ = cli("reproduce", "--json")
    summary = quietloop.reproduce("one").summary
    assert status == 0 and json.loads(out) == {"papers": [summary, summary | {"name": "two"}]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["giro"], 'did you mean "gyro"'),
        (["--set", "seed=1"], "name one"),
        (["gyro", "--set", "controller.gian=1"], 'did you mean "gain"'),
        (["quadrotor", "--set", "controller.kind=cascade"], "controller.kind"),
        (["quadrotor", "--set", "network.loss=100%"], "no sample"),
        (["gyro", "--set", "duration=1s"], "settle"),
        (["gyro", "--set", "duration=off"], "endless"),
        (["gyro", "--set", "duration=1h"], "past the limit"),
    ],
)
def test_bad_input(cli, arguments, message):
    status, out, err = cli("reproduce", *arguments)
    assert (status, out) == (2, "") and message in err
