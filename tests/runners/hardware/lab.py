"""A flight of real processes on a real broker, and the faults that must end it. The benchmark uses it too."""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from typing import NamedTuple

import msgpack
import psutil
import tomli_w

import quietloop
from conftest import Broker
from quietloop.errors import RunError
from quietloop.runners.address import Address
from quietloop.runners.peers import Leader, Site
from runners.hardware.doubles import SDK, Airframe, Card
from support import Listener, eventually

PEERS = ("sensor", "controller", "actuator", "network")
PATIENT = {"watchdog": 0.6, "reading_age": 0.6, "command_age": 1.0}
"""Limits that a busy machine does not trip."""


def rig_file(folder, device, limits=PATIENT, **keys):
    if isinstance(device, Card):
        keys = {"device": "aero2", "identifier": device.address} | keys
    else:
        keys = {"device": "serial", "port": device.port, "counts_per_turn": [2880, 4096]} | keys
    (path := folder / "bench.toml").write_text(tomli_w.dumps(keys | {"limits": limits}))
    return path


class Lab:
    """The other nodes run without end and join each flight, as they do under Compose."""

    def __init__(self, limits, *sets):
        self.limits, self.sets, self.broker, self.nodes = limits, ["--set=duration=inf", *sets], Broker(), {}

    def start(self, role, *options):
        command = ["-m", "quietloop", "node", role, "aero2", f"--broker={self.broker.url}", *self.sets, *options]
        environment = os.environ | {"PYTHONPATH": str(SDK), "OPENBLAS_NUM_THREADS": "1"}
        self.stop(role)
        node = subprocess.Popen(
            [sys.executable, *command], stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True
        )
        self.nodes[role] = node
        return node

    def stop(self, name):
        if node := self.nodes.pop(name, None):
            node.kill()
            node.wait()
            node.stderr.close()

    def close(self):
        for name in list(self.nodes):
            self.stop(name)
        self.broker.stop()

    def suffer(self, fault, folder):
        """Fly, and cause the fault. Return the seconds until the motors were off, the rig's words and its card."""
        for role in PEERS:
            if role not in self.nodes or self.nodes[role].poll() is not None:
                self.start(role, "--wait=1h")
        with Card(Airframe(), folder / "card", watchdog=fault.has_watchdog) as self.card:
            self.rig = self.start("plant", f"--rig={rig_file(folder, self.card, self.limits)}", "--arm")
            eventually(lambda: len(self.card.history) > 3 or self.rig.poll() is not None)
            assert any(self.card.volts), self.rig.communicate()[1]
            began = fault.cause(self)
            eventually(self.card.off_since)
            fault.mend(self)
            words = self.rig.communicate(timeout=60)[1]
            return self.card.off_since() - began, words, self.card


def signalled(role, number):
    def cause(lab):
        began = time.monotonic()
        lab.nodes[role].send_signal(number)
        return began

    return cause


def kill_broker(lab):
    began = time.monotonic()
    os.killpg(lab.broker.process.pid, signal.SIGKILL)
    return began


def restart_broker(lab):
    lab.broker.stop()
    lab.broker.start()


def command(seq, volts):
    """Sends a command for the present tick, numbered by `seq` from the controller's last."""

    def cause(lab):
        with Listener(lab.broker, "ql/main/downlink/tx") as listener:
            fields = msgpack.unpackb(eventually(lambda: listener.payloads("downlink/tx"))[-1])
            fields[3], fields[-1], began = seq(fields[3]), volts, time.monotonic()
            listener.client.publish("ql/main/downlink/tx", msgpack.packb(fields)).wait_for_publish()
        return began

    return cause


def lead_too(lab):
    """What a second plant node does first."""
    plant = Leader(quietloop.load("aero2"), Site(Address.parse(lab.broker.url), wait=3), "realtime", PEERS)
    with suppress(RunError), closing(plant.connection):
        plant.connection.open(30, lambda: False)
        began = time.monotonic()
        plant.begin()
    return began


def freeze_keeper(lab):
    (keeper,) = (child for child in psutil.Process(lab.rig.pid).children() if os.getsid(child.pid) == child.pid)
    began = time.monotonic()
    keeper.suspend()
    return began


def knock(lab):
    """Turn the body at a lawful rate, until it is past its limit."""
    card = lab.card
    while any(card.volts):
        with card.lock:
            card.airframe.x[2] = 1.5
            if card.airframe.x[0] > math.radians(40):
                break
        time.sleep(0.001)
    return time.monotonic()


def unplug_encoders(lab):
    lab.card.failing["read_encoder"] = -1068
    return time.monotonic()


class Fault(NamedTuple):
    cause: object
    limit: str | None
    """The limit that sets how long the motors may go on. With none, they stop at once."""
    words: str
    mend: object = lambda lab: None
    has_watchdog: bool = True


FAULTS = {
    "angle past its limit": Fault(knock, None, "past limits.pitch = 40.0 deg"),
    "driver error": Fault(unplug_encoders, None, "(error -1068)"),
    "NaN command": Fault(command(lambda last: last + 1, [math.nan, 0.0]), None, "malformed or not finite"),
    "Ctrl-C": Fault(signalled("plant", signal.SIGINT), None, "ARMED"),
    "second plant": Fault(lead_too, None, "a second plant"),
    "second controller": Fault(command(lambda _: 0, [1.0, 1.0]), None, "a second controller"),
    "frozen controller": Fault(
        signalled("controller", signal.SIGSTOP),
        "command_age",
        "commands stopped",
        signalled("controller", signal.SIGCONT),
    ),
    "killed controller": Fault(signalled("controller", signal.SIGKILL), "command_age", "commands stopped"),
    "killed broker": Fault(kill_broker, None, "lost the broker", restart_broker),
    "killed node": Fault(signalled("plant", signal.SIGKILL), "watchdog", "ARMED"),
    "frozen node, card without a watchdog": Fault(
        signalled("plant", signal.SIGSTOP), "watchdog", "watchdog expired", signalled("plant", signal.SIGCONT), False
    ),
    "frozen keeper of that card": Fault(freeze_keeper, "watchdog", "did not answer", has_watchdog=False),
}
