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
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
import psutil
from peers import simulators

import quietloop
from quietloop.roles.messages import ROLES
from quietloop.runners.broker import free_port
from quietloop.runners.children import Child, stop_all
from quietloop.runners.sim import simulate

COMMAND = [sys.executable, "-m", "quietloop"]


def least(work, repeats=7, clock=time.process_time):
    """The least time that `work` takes."""
    times = []
    for _ in range(repeats + 1):  # The first may compile.
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def per_tick(overrides, repeats=7):
    scenario = quietloop.load("adet", overrides)
    return 1e6 * least(lambda: simulate(scenario), repeats) / scenario.ticks / scenario.loops


def peer_per_tick(peer, ticks, repeats):
    """Microseconds of CPU, once the peer has shown that it computes our trajectory and our count."""
    ours = quietloop.run("adet", clock="sim", keep=False)
    states, sent = peer()
    assert np.allclose(states[:, 0], ours["pitch"], atol=1e-9)
    assert sent == ours.summary["links"]["downlink"]["sent"]
    return 1e6 * least(peer, repeats) / ticks


def sim():
    ours, long = per_tick({}, 30), quietloop.load("adet", {"duration": 1000})
    recorded = 1e6 * least(lambda: quietloop.run(long, clock="sim", keep=False), 2) / long.ticks
    marginal = per_tick({"duration": 1000})
    print(f"sim: {marginal:.2f} µs a tick; {ours:.2f} with the set-up of a 20 s run; {recorded:.2f} with a record")
    for name, peer in [("JAX lax.scan", simulators.with_jax), ("python-control", simulators.with_python_control)]:
        theirs = peer_per_tick(peer(4000), 4000, 3)
        print(f"  {name}: {theirs:.2f} µs, {theirs / marginal:.1f} times ours")


def sweep():
    ours, theirs = per_tick({}, 30), peer_per_tick(simulators.with_jax(4000, runs=64), 64 * 4000, 2)
    print(
        f"sweep: {ours:.2f} µs of CPU a tick\n  JAX vmap over 64 runs: {theirs:.2f} µs, {theirs / ours:.1f} times ours"
    )


def loops():
    for count in (1, 5, 50, 500):
        shared = {"loops": count, "duration": 1000 / count, "plant.nudge": 0.02, "channel.rate": count * 1e6}
        print(f"loops: {count} on one channel take {per_tick(shared, 2):.2f} µs a tick each")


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


def realtime():
    port, memory, done = free_port(), {}, threading.Event()

    def scrape():
        while not done.wait(1):
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()

    def watch(so_far):
        if so_far["ticks"] > 9500 and not memory:
            for child in psutil.Process().children():
                memory.update({role: child.memory_info().rss / 1e6 for role in ROLES if role in child.cmdline()})

    threading.Thread(target=scrape, daemon=True).start()
    run = quietloop.run("periodic", {"period": "1ms", "duration": 10}, keep=False, watch=watch, metrics=str(port))
    done.set()
    latency, theirs = run.summary["loop_latency_ms"], aiomqtt_ring("realtime", 10_000)
    in_time = np.sum(run.table("inputs")["latency"] <= 1e-3) / 10_000
    print(f"realtime at 1 kHz: latency p50 {latency['p50']:.2f} ms, p99 {latency['p99']:.2f} ms")
    print(f"  missed by a node: {run.summary['missed_ticks'] / 10_000:.1%}; by the whole ring: {1 - in_time:.1%}")
    print(f"  aiomqtt: p50 {theirs['p50']:.2f} ms, {theirs['p50'] / latency['p50']:.1f} times ours; ", end="")
    print(f"{theirs['missed']:.0%} missed by the ring")
    print("  memory:", ", ".join(f"{role} {size:.0f} MB" for role, size in memory.items()))


def lockstep():
    progress = []
    quietloop.run(
        "periodic", {"duration": 40}, clock="lockstep", keep=False,
        watch=lambda so_far: progress.append((time.perf_counter(), so_far["ticks"])),
    )  # fmt: skip
    ours = np.polyfit(*np.transpose([point for point in progress if point[1]]), 1)[0]
    theirs = aiomqtt_ring("lockstep", 3000)["rate"]
    print(f"lockstep: {ours:.0f} ticks a second\n  aiomqtt: {theirs:.0f}; ours is {ours / theirs:.1f} times that")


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

        print(f"start: --help {least(command('--help'), 4, time.perf_counter):.2f} s")
        print(f"  a warm sim run {least(command('run', '--clock=sim'), 2, time.perf_counter):.2f} s")
        one_tick = ("run", "--set=duration=5ms")
        print(f"  a warm real-time run of one tick {least(command(*one_tick), 2, time.perf_counter):.2f} s")
        print(f"  the first ever {least(command(*one_tick, NUMBA_CACHE_DIR=folder), 0, time.perf_counter):.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, realtime, lockstep, delay, loops, sim, sweep)}
    for name in sys.argv[1:] or parts:
        parts[name]()
