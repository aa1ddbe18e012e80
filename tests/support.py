"""Helpers that several test files share."""

import threading
import time

import paho.mqtt.client as paho

import quietloop
from quietloop.runners.sim import simulate


def summary(overrides=None, scenario="adet"):
    return simulate(quietloop.load(scenario, overrides))


def sim(overrides=None, scenario="adet"):
    return quietloop.run(scenario, overrides, clock="sim", keep=False)


def eventually(condition, timeout=90):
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
