"""quietloop beside its peers, on the same work, on an otherwise idle machine.

uv run --extra bench python benchmarks/speed.py [sim sweep loops realtime lockstep delay start]
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import paho.mqtt.client as paho
import psutil

import quietloop
from quietloop.parts.references.sine import Sine
from quietloop.roles.messages import ROLES
from quietloop.runners.broker import free_port
from quietloop.runners.children import Child, stop_all
from quietloop.runners.sim import simulate

COMMAND = [sys.executable, "-m", "quietloop"]


def least(*works, repeats=7, clock=time.process_time):
    """The least time that each work takes. They take turns, so that a slow spell of the machine hits all."""
    times = np.empty((repeats + 1, len(works)))  # The first may compile.
    for turn, i in np.ndindex(times.shape):
        began = clock()
        works[i]()
        times[turn, i] = clock() - began
    return times.min(0)


def checked(peer):
    """A simulating peer, once it has shown that it computes our trajectory and our count of commands."""
    ours = quietloop.run("adet", clock="sim", keep=False)
    pitch, sent = peer()
    assert np.allclose(pitch, ours["pitch"], rtol=0, atol=1e-9)
    assert sent == ours.summary["links"]["downlink"]["sent"]
    return peer


def sim():
    from peers import in_control, in_jax, in_numba

    short, long = quietloop.load("adet"), quietloop.load("adet", {"duration": 200})
    works = {
        "sim, 200 s": (partial(simulate, long), long.ticks),
        "  20 s, where set-up counts": (partial(simulate, short), short.ticks),
        "  200 s with a record": (partial(quietloop.run, long, clock="sim", keep=False), long.ticks),
    }
    for name, peer in {"JAX lax.scan": in_jax, "python-control": in_control, "fused Numba": in_numba}.items():
        works[f"  {name}, 20 s"] = checked(peer.build(short.ticks)), short.ticks
    works["  JAX lax.scan, 200 s"] = in_jax.build(long.ticks), long.ticks
    calls, ticks = zip(*works.values(), strict=True)
    # By the wall clock: the CPU time of JAX's thread is updated too seldom for so short a run.
    times = 1e6 * least(*calls, repeats=20, clock=time.perf_counter) / ticks
    for name, taken in zip(works, times, strict=True):
        print(f"{name}: {taken:.2f} µs a tick, {taken / times[0]:.2f} times sim")


def sweep():
    from peers import in_jax

    def ours():
        with tempfile.TemporaryDirectory() as out:
            quietloop.sweep("adet", seeds=256, workers=1, out=out)

    peer = checked(in_jax.build(4000, runs=64))
    mine, theirs = 1e6 * least(ours, lambda: [peer() for _ in range(4)]) / (256 * 4000)
    print(f"sweep: {mine:.2f} µs of CPU a tick, with set-up, files and report")
    print(f"  JAX vmap over 64 runs: {theirs:.2f} µs, {theirs / mine:.2f} times ours")


def loops():
    for count in (1, 5, 50, 500):
        shared = {"loops": count, "duration": 1000 / count, "plant.nudge": 0.02, "channel.rate": count * 1e6}
        (taken,) = least(partial(simulate, scenario := quietloop.load("adet", shared)), repeats=3)
        print(f"loops: {count} on one channel take {1e6 * taken / scenario.ticks / count:.2f} µs a tick each")


@contextmanager
def broker():
    port = free_port()
    child = Child("broker", "quietloop.runners.broker", str(port))
    time.sleep(1)
    try:
        yield port
    finally:
        stop_all([child])


def aiomqtt_ring(mode, ticks):
    with broker() as port, ExitStack() as stack:
        for role in ROLES[::-1]:
            command = [sys.executable, Path(__file__).parent / "peers/ring.py", role, str(port), mode, str(ticks)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
        return json.loads(process.stdout.readline())


def apart(work):
    """`work`, with each node started by itself, as for a rig or under Compose."""
    return mock.patch("quietloop.runners.supervisor.CAN_FORK", False)(work)


class OwnSine(Sine):
    """A user's part, which does in plain Python what the bundled one does."""


def three_ways(work):
    """With bundled parts, with a user's, and started apart."""
    own = {"reference.kind": OwnSine, "reference.amplitude": ["18deg", "12deg"]}
    return partial(work, {}), partial(work, own), partial(apart(work), {})


def at_1_khz(parts):
    port, memory, done = free_port(), [], threading.Event()

    def scrape():
        while not done.wait(1):
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()

    def watch(so_far):
        if so_far["ticks"] > 9500 and not memory:
            memory.extend(child.memory_full_info().pss / 1e6 for child in psutil.Process().children(recursive=True))

    threading.Thread(target=scrape, daemon=True).start()
    run = quietloop.run(
        "periodic", parts | {"period": "1ms", "duration": 10}, keep=False, watch=watch, metrics=str(port)
    )
    done.set()
    in_time = np.sum(run.table("inputs")["latency"] <= 1e-3) / 10_000
    by_node = run.summary["missed_ticks"] / 10_000
    return run.summary["loop_latency_ms"] | {"missed": 1 - in_time, "by_node": by_node, "memory": sum(memory)}


def medians(*works):
    """Of each figure of each work, over three turns."""
    turns = [[work() for work in works] for _ in range(3)]
    return [{key: np.median([turn[i][key] for turn in turns]) for key in turns[0][i]} for i in range(len(works))]


def realtime():
    *ours, theirs = medians(*three_ways(at_1_khz), partial(aiomqtt_ring, "realtime", 10_000))
    for name, got in zip(("realtime at 1 kHz", "  with a user's part", "  started apart"), ours, strict=True):
        print(f"{name}: latency p50 {got['p50']:.2f} ms, p99 {got['p99']:.2f} ms; {got['memory']:.0f} MB in all")
        print(f"    missed by the ring {got['missed']:.2%}, by a node {got['by_node']:.2%}")
    print(f"  aiomqtt: p50 {theirs['p50']:.2f} ms, {theirs['p50'] / ours[0]['p50']:.2f} times ours")
    print(f"    missed by the ring {theirs['missed']:.0%}")


def in_lockstep(parts):
    progress = []
    quietloop.run(
        "periodic", parts | {"duration": 30}, clock="lockstep", keep=False,
        watch=lambda so_far: progress.append((time.perf_counter(), so_far["ticks"])),
    )  # fmt: skip
    return {"rate": np.polyfit(*np.transpose([point for point in progress if point[1]]), 1)[0]}


def lockstep():
    rates = medians(*three_ways(in_lockstep), partial(aiomqtt_ring, "lockstep", 3000))
    for name, got in zip(("lockstep", "  with a user's part", "  started apart", "  aiomqtt"), rates, strict=True):
        print(f"{name}: {got['rate']:.0f} ticks a second, {got['rate'] / rates[-1]['rate']:.2f} times aiomqtt")


def delay():
    """As a subscriber sees it, from uplink/tx to uplink/rx."""
    for asked in (2, 20, 200):
        with broker() as port:
            heard = {}
            client = paho.Client(paho.CallbackAPIVersion.VERSION2, userdata=heard)
            client.on_message = lambda _, heard, m: heard.setdefault(m.payload, []).append(time.perf_counter())
            client.connect("127.0.0.1", port)
            client.subscribe("ql/+/uplink/+")
            client.loop_start()
            overrides = {"duration": 3, "network.delay": asked / 1e3, "plant.limit": 0.1}
            summary = quietloop.run("periodic", overrides, broker=f"127.0.0.1:{port}", keep=False).summary
            client.loop_stop()
        seen = 1e3 * np.median([times[1] - times[0] for times in heard.values() if len(times) == 2])
        reported = summary["links"]["uplink"]["delay_ms"]["p50"]
        print(f"delay: asked {asked} ms; median {reported:.2f} ms in the summary, {seen:.2f} ms to a subscriber")


def start():
    with tempfile.TemporaryDirectory() as folder:

        def command(*arguments, **environment):
            options = {"cwd": folder, "env": os.environ | environment, "capture_output": True, "check": True}
            return lambda: subprocess.run([*COMMAND, *arguments], **options)

        one_tick = ("run", "--set=duration=5ms")
        for name, work, repeats in [
            ("--help", command("--help"), 4),
            ("a warm sim run", command("run", "--clock=sim"), 2),
            ("a warm real-time run of one tick", command(*one_tick), 2),
            ("the first ever", command(*one_tick, NUMBA_CACHE_DIR=folder), 0),
        ]:
            print(f"start: {name} {least(work, repeats=repeats, clock=time.perf_counter)[0]:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, realtime, lockstep, delay, loops, sim, sweep)}
    for name in sys.argv[1:] or parts:
        parts[name]()
