"""Long runs: does memory stay flat, is every message accounted for, and does the error creep?

python benchmarks/soak.py realtime [MINUTES]    five processes, with other faults injected every 20 s
python benchmarks/soak.py sim [HOURS]
"""

import itertools
import json
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

import quietloop
from quietloop.runners.sim import Simulation

FAULTS = [
    {},
    {"delay": "10ms", "loss": "10%"},
    {"delay": "5ms", "jitter": "4ms", "distribution": "pareto", "reorder": True, "duplicate": "5%"},
    {"loss": "5%", "burst": 4},
    {"outage": True, "duration": "300ms"},
]


def realtime(minutes=60.0):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "quietloop", "run", f"--set=duration={minutes}min", "--json", "--out", folder]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        broker = next(line.split()[-1] for line in process.stderr if line.startswith("Loop"))
        memory, end = {}, time.monotonic() + 60 * minutes - 30
        for faults in itertools.cycle(FAULTS):
            time.sleep(20)
            if time.monotonic() > end or process.poll() is not None:
                break
            quietloop.inject(faults | {"clear": True}, broker=broker)
            for child in (parent := psutil.Process(process.pid), *parent.children(recursive=True)):
                name = f"{child.name()} {child.pid}"
                memory.setdefault(name, []).append(child.memory_info().rss / 1e6)
        summary = json.loads(process.communicate()[0])
        run = quietloop.Run(folder)
        errors = np.hypot(run["error.pitch"], run["error.yaw"])[run.t >= 5]
        print("RMSE in each sixth of the run:", *(f"{np.sqrt(np.mean(e**2)):.4f}" for e in np.array_split(errors, 6)))
        for link in summary["links"]:
            numbers = run.messages["seq"][run.messages["link"] == link]
            print(f"{link}: the sender numbered {numbers.max() + 1} messages, and the record has {len(set(numbers))}")
    for name, sizes in memory.items():
        print(f"{name}: {sizes[len(sizes) // 6]:.0f} MB after a sixth of the run, {sizes[-1]:.0f} MB at its end")
    print(
        {key: summary[key] for key in ("status", "reason", "ticks", "missed_ticks", "failsafe_ticks", "telemetry_gaps")}
    )


def sim(hours=24.0):
    scenario = quietloop.load("adet", {"duration": f"{hours}h", "network.delay": "10ms", "network.loss": "10%"})
    simulation, squares, ticks, goes_on = Simulation(scenario), 0.0, 0, True
    while goes_on:
        goes_on, tally = simulation.play(scenario.ticks // 6 + 1), simulation.tally
        rmse = np.sqrt((tally.settled_squares.sum() - squares) / (tally.settled_ticks.sum() - ticks))
        squares, ticks = tally.settled_squares.sum(), tally.settled_ticks.sum()
        megabytes = psutil.Process().memory_info().rss / 1e6
        print(f"{ticks * scenario.period / 3600:4.0f} h: RMSE {rmse:.5f}, {megabytes:.0f} MB")
    for name, link in simulation.close()["links"].items():
        print(name, {key: link[key] for key in ("sent", "delivered", "lost", "in_flight")})


if __name__ == "__main__":
    {"realtime": realtime, "sim": sim}[sys.argv[1]](*map(float, sys.argv[2:]))
