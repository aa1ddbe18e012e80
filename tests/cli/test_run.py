import json
import tomllib

import pytest

from quietloop.runners.broker import free_port


def test_the_table_has_errors_traffic_and_savings(cli):
    status, out, _ = cli("run", "--clock", "sim", "--set", "network.loss=5%", "--set", "name=[red]:x:")
    assert status == 0
    for text in ("[red]:x:: ok", "pitch (rad)", "triggers per channel", "saving", "loss, asked / measured", "Record:"):
        assert text in out


def test_json_is_all_that_is_on_stdout(cli, tmp_path):
    status, out, _ = cli("run", "periodic", "--clock", "sim", "--json", "--out", "here")
    assert status == 0
    assert json.loads(out) == json.loads((tmp_path / "here/summary.json").read_text()) | {"folder": "here"}


def test_a_diverged_run_exits_with_1(cli):
    status, out, err = cli("run", "--clock", "sim", "--json", "--set", "controller.k1=-5")
    assert (status, json.loads(out)["status"]) == (1, "diverged")
    assert "diverged" in err


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "missing.toml"],
        ["run", "--set", "network.los=1"],
        ["run", "--set", "seed"],
        ["run", "--broker", "http://127.0.0.1"],
        ["run", "--broker", "mqtt://me:secret@127.0.0.1"],
        ["run", "--clock", "sim", "--loop", "a/#"],
        ["node", "plant", "--expect", "nobody"],
        ["inject", "--loss", "150%"],
        ["scenarios", "nothing"],
    ],
)
def test_bad_input_gives_one_line_and_status_2(cli, tmp_path, arguments):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert [line[:7] for line in err.splitlines() if not line.startswith("Compiling")] == ["error: "]
    assert "secret" not in err
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("command", [["run"], ["inject"], ["node", "sensor", "--wait", "0.3s"]])
def test_an_unreachable_broker_is_named(spawn, tmp_path, command):
    url = f"mqtt://127.0.0.1:{free_port()}"
    process = spawn(*command, "--broker", url)
    error = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert url in error
    assert "refused" in error
    assert not (tmp_path / "runs").exists()


def test_scenarios_lists_them_and_prints_one_to_copy(cli):
    assert {"adet", "adet-printed", "periodic"} <= {line.split()[0] for line in cli("scenarios")[1].splitlines()}
    assert tomllib.loads(cli("scenarios", "periodic")[1])["extends"] == "adet"
    assert tomllib.loads(cli("scenarios", "periodic", "--full")[1])["controller"]["k2"] == 15
