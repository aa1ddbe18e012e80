"""Helpers that several test files share."""

import json
import threading
import time

import numpy as np
import paho.mqtt.client as paho

import quietloop
from quietloop.runners.sim import simulate


def summary(overrides=None, scenario="adet"):
    return simulate(quietloop.load(scenario, overrides))


def sim(overrides=None, scenario="adet"):
    return quietloop.run(scenario, overrides, clock="sim", keep=False)


def eventually(condition, timeout=180):
    """The first true value of `condition()`. The time-out only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Listener:
    """A plain MQTT client that keeps the (topic, payload, arrival time) of all that it hears."""

    def __init__(self, broker, *topics):
        self.heard, subscribed = [], threading.Event()
        client = self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe([(topic, 0) for topic in topics])
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, m: self.heard.append((m.topic, m.payload, time.monotonic()))
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        assert subscribed.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def payloads(self, tail):
        """Those whose topic is ql/LOOP/`tail`."""
        return [payload for topic, payload, _ in list(self.heard) if topic.split("/", 2)[2] == tail]


def helicopter_slope(x, u, scale=1.0):
    """The paper's equations, written apart from the product's. `scale` multiplies the drift."""
    p, _, dp, dy = x
    a, s, c = 1.075 * 0.002**2, np.sin(p), np.cos(p)
    drift = np.array(
        [-1.075 * 9.8 * 0.002 * c - 0.0071 * dp - a * dy**2 * s * c, -0.022 * dy + 2 * a * dp * dy * s * c]
    )
    torque = scale * drift + np.array([[0.022, 0.0221], [-0.0227, 0.0022]]) @ u
    return np.array([dp, dy, *(torque / [0.0215 + a, 0.0237 + a * c**2])])


def mark_as_killed(folder):
    path = folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "interrupted"}))


def ticks_recorded(folder):
    """How far the run in `folder`, or the newest in it, has come."""
    summaries = sorted(folder.rglob("summary.json"))
    return json.loads(summaries[-1].read_text())["ticks"] if summaries else 0
