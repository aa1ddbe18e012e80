"""broker/secure.conf, broker/acl and the files of broker/secure.py, on a real Mosquitto."""

import json
import os
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from quietloop.errors import RunError
from quietloop.roles.messages import LANES, ROLES
from quietloop.runners.address import Address
from quietloop.runners.broker import free_port
from quietloop.runners.connection import Connection
from stack.compose import CHECKOUT
from support import eventually

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")

PUBLISHERS = {lane.topic: lane.sender for lane in LANES} | {
    "manifest": "plant",
    "inject": "operator",
    "inject/reply": "network",
    "inject/changes": "network",
    **{f"{what}/{role}": role for what in ("status", "telemetry") for role in ROLES},
}


def make_secrets(*arguments):
    return subprocess.run([sys.executable, CHECKOUT / "broker/secure.py", *arguments], capture_output=True, text=True)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("broker") / "secrets", free_port()
    assert make_secrets("lab-pc.local", "--out", folder).returncode == 0
    shutil.copy(CHECKOUT / "broker/acl", folder)
    settings = (CHECKOUT / "broker/secure.conf").read_text().replace("listener 8883", f"listener {port} 127.0.0.1")
    (folder / "test.conf").write_text(f"{settings}user root\n")  # As root, Mosquitto would change its user.
    with subprocess.Popen([MOSQUITTO, "-c", "test.conf"], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: listens(port))
            yield SimpleNamespace(folder=folder, url=f"mqtts://127.0.0.1:{port}")
        finally:
            process.terminate()


@pytest.fixture
def log_in(secured, monkeypatch):
    monkeypatch.setenv("QUIETLOOP_CA_FILE", str(secured.folder / "ca.crt"))

    def set_account(account, password_of=None):
        monkeypatch.setenv("QUIETLOOP_USERNAME", account)
        monkeypatch.setenv("QUIETLOOP_PASSWORD_FILE", str(secured.folder / f"{password_of or account}.password"))

    return set_account


def connect(secured, tails=("manifest",)):
    """A connection with the present account, and the list of the topics on which it has heard something."""
    connection, heard = Connection(Address.parse(secured.url)), []
    connection.handlers |= {f"ql/main/{tail}": lambda *_, tail=tail: heard.append(tail) for tail in tails}
    connection.open(30, lambda: False)
    return connection, heard


def test_a_client_without_credentials_cannot_connect(secured, log_in):
    with pytest.raises(RunError, match="not authorized"):
        connect(secured)


def test_a_password_serves_one_account_only(secured, log_in):
    log_in("controller", password_of="sensor")
    with pytest.raises(RunError, match="not authorized"):
        connect(secured)


def test_a_client_refuses_a_broker_that_its_authority_did_not_sign(secured, log_in, monkeypatch):
    log_in("sensor")
    make_secrets("elsewhere", "--out", "other")
    monkeypatch.setenv("QUIETLOOP_CA_FILE", "other/ca.crt")
    with pytest.raises(RunError, match="certificate"):
        connect(secured)


@pytest.mark.parametrize("account", [*ROLES, "recorder", "operator"])
def test_an_account_publishes_its_own_topics_and_no_others(secured, log_in, account):
    log_in("runner")
    witness, heard = connect(secured, [*PUBLISHERS, "end"])
    log_in(account)
    client, _ = connect(secured)
    for tail in PUBLISHERS:
        client.publish(f"ql/main/{tail}", b"x")
    client.close()  # It waits until the broker has read all of that.
    witness.publish("ql/main/end", b"x")
    eventually(lambda: witness.poll(0.01) or "end" in heard)
    witness.close()
    assert set(heard) - {"end"} == {tail for tail, publisher in PUBLISHERS.items() if publisher == account}


@pytest.mark.parametrize("account", ROLES)
def test_a_role_hears_its_own_lanes_and_no_others(secured, log_in, account):
    log_in(account)
    client, heard = connect(secured, [*(lane.topic for lane in LANES), f"clock/{account}"])
    log_in("runner")
    speaker, _ = connect(secured)
    for topic in client.handlers:
        speaker.publish(topic, b"x")
    speaker.close()
    eventually(lambda: client.poll(0.01) or f"clock/{account}" in heard)
    client.close()
    watched = {"downlink/tx"} if account == "plant" else set()  # A rig looks out for a second controller.
    assert set(heard[:-1]) == {lane.topic for lane in LANES if lane.receiver == account} | watched


def test_a_run_uses_the_secured_broker_and_shows_no_password(secured, log_in, cli, tmp_path):
    log_in("runner")
    status, out, err = cli("run", "--clock=lockstep", "--set=duration=0.5s", f"--broker={secured.url}", "--json")
    assert (status, json.loads(out)["ticks"]) == (0, 100)
    written = (out + err).encode() + b"".join(file.read_bytes() for file in tmp_path.glob("runs/**/*.*"))
    assert (secured.folder / "runner.password").read_bytes() not in written


def test_secrets_are_private_and_never_overwritten(secured):
    before = (secured.folder / "passwords").read_bytes()
    again = make_secrets("lab-pc.local", "--out", secured.folder)
    assert (again.returncode, (secured.folder / "passwords").read_bytes()) == (2, before)
    assert "delete the folder first" in again.stderr
    assert secured.folder.stat().st_mode & 0o077 == 0


def test_a_url_in_place_of_a_host_is_refused_and_leaves_nothing(tmp_path):
    refusal = make_secrets("mqtts://lab:8883", "--out", "new")
    assert refusal.returncode == 2
    assert "bare name or address" in refusal.stderr
    assert not (tmp_path / "new").exists()
