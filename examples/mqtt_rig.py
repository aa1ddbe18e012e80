"""A plant of your own, with nothing but paho-mqtt and msgpack:  python mqtt_rig.py HOST PORT SECONDS
Put your hardware in place of the lines marked "model". The safety of its motors is then up to this program."""

import secrets
import socket
import sys
from time import perf_counter, perf_counter_ns, sleep

import msgpack
import paho.mqtt.client as mqtt

PERIOD, MAX_AGE, MAX_VOLTS, MAX_PITCH = 0.01, 0.5, 18, 0.7  # s (the scenario's period), s, V, rad
run, start = 2**16 + secrets.randbits(31), perf_counter_ns()
command = {"volts": (0, 0), "expires": float("inf")}


def on_input(_client, _data, message):
    _version, its_run, safe, _seq, _tick, _stale, age, volts = msgpack.unpackb(message.payload)
    if its_run == run and not safe and all(abs(value) <= MAX_VOLTS for value in volts):
        command.update(volts=volts, expires=perf_counter() - age / 1e6 + MAX_AGE)


def announce(status=None):
    manifest = {"version": 1, "run": run, "now": perf_counter_ns(), "start": start, "status": status}
    return client.publish("ql/main/manifest", msgpack.packb(manifest), retain=True)


client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_message = on_input
client.connect(sys.argv[1], int(sys.argv[2]))
client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
client.subscribe("ql/main/input")
client.loop_start()
pitch, yaw, pitch_rate, yaw_rate, status = 0.0, 0.0, 0.0, 0.0, "failed"
try:
    for tick in range(round(float(sys.argv[3]) / PERIOD)):
        sleep(max(0, start / 1e9 + tick * PERIOD - perf_counter()))
        if tick % 20 == 0:
            announce()
        client.publish("ql/main/state", msgpack.packb([1, run, tick, [pitch, yaw, pitch_rate, yaw_rate]]))
        if abs(pitch) > MAX_PITCH or perf_counter() > command["expires"]:
            sys.exit("stopped: the commands ceased, or the pitch passed its limit")
        front, tail = command["volts"]
        pitch_rate += PERIOD * (0.05 * front + 0.096 * tail - 0.32 * pitch_rate - 1.71 * pitch)  # model
        yaw_rate += PERIOD * (-0.123 * front + 0.1 * tail - yaw_rate)  # model
        pitch, yaw = pitch + PERIOD * pitch_rate, yaw + PERIOD * yaw_rate  # model
    status = "ok"
finally:  # Cut your motors here, first.
    announce(status).wait_for_publish(1)
