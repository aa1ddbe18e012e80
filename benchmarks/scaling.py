"""Times each command and each call of the API, at its usual size and at ten times that.

    python benchmarks/scaling.py                  # calls for each plant, and commands for the helicopter
    python benchmarks/scaling.py report sweep     # the rows whose names hold one of these words
    python benchmarks/scaling.py compare-gyro     # a row's whole name adds its command, and selects a row of SLOW

Times are seconds of CPU, on one worker. A call is timed in a warm process, and a command from its start to its exit.
A ratio well above 10 is a fault.
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from studies import measure

import quietloop
from quietloop.analysis.reproduce import PAPERS

PLANTS = ("adet", "aero", "aero2", "flexible-arm", "gyro", "quadrotor", "predictive")
SLOW = [*(f"compare-{plant}" for plant in PLANTS[1:]), "reproduce-adet-clinc"]
FOLDERS = (f"out{number}" for number in itertools.count())


class Work(NamedTuple):
    call: Callable[[], object] | None
    command: str = ""


def duration(plant: str, times: int) -> float:
    return times * quietloop.load(plant).duration


def grown(plant: str, times: int) -> tuple[str, str, float]:
    """A scenario, and the key and value that make it so many times as large."""
    return ("adet", "loops", 9 * times) if plant == "loops" else (plant, "duration", duration(plant, times))


@cache
def record(plant: str, times: int) -> Path:
    name, key, value = grown(plant, times)
    return quietloop.run(name, {key: value}, clock="sim").folder


def run(plant: str, times: int) -> Work:
    name, key, value = grown(plant, times)
    return Work(partial(quietloop.run, name, {key: value}, clock="sim"), f"run {name} --clock sim --set {key}={value}")


def read(plant: str, times: int) -> Work:
    folder = record(plant, times)
    return Work(lambda: (run := quietloop.Run(folder))[f"error.{run.summary['outputs'][0]['name']}"])


def report(plant: str, times: int) -> Work:
    return Work(partial(quietloop.report, folder := record(plant, times)), f"report {folder}")


def export(to: str, plant: str, times: int) -> Work:
    return Work(partial(quietloop.export, folder := record(plant, times), to), f"export {folder} --to {to}")


def compare(plant: str, times: int) -> Work:
    call = partial(quietloop.compare, plant, {"duration": (seconds := duration(plant, times))}, workers=1)
    return Work(call, f"compare {plant} --set duration={seconds} --workers 1")


def sweep(plant: str, times: int) -> Work:
    delays = np.linspace(0, 0.005, count := times * (100 if plant == "adet" else 10))
    return Work(
        lambda: quietloop.sweep(plant, vary={"network.delay": delays}, workers=1, out=next(FOLDERS)),
        f"sweep {plant} --vary network.delay=0ms..5ms:{count} --workers 1 --out {next(FOLDERS)}",
    )


def reproduce(paper: str, times: int) -> Work:
    seconds = duration("adet-printed" if paper == "adet-clinc" else paper, times)
    return Work(
        partial(quietloop.reproduce, paper, {"duration": seconds}), f"reproduce {paper} --set duration={seconds}"
    )


def identify(times: int) -> Work:
    flight = quietloop.run("aero2", {"duration": 60 * times, "period": "2ms"}, clock="sim", keep=False)
    rows = [flight[name] for name in ("time", "measured.pitch", "measured.yaw", "front_voltage", "tail_voltage")]
    np.savetxt(log := f"flight{times}.csv", np.transpose(rows), "%.9g", ",", header="t_s,pitch_rad,yaw_rad,Vp_V,Vy_V")
    return Work(lambda: quietloop.identify(log).save(), f"identify {log}")


def traced(times: int) -> Work:
    """A sweep through a recorded network of 10,000 samples, of which some were lost."""
    delays = np.random.default_rng(0).choice([4, 6, 9, np.nan], 10_000 * times, p=[0.5, 0.3, 0.19, 0.01])
    np.savetxt(file := f"trace{times}.csv", np.c_[np.arange(len(delays)) / 50, delays], "%g", ",", header="t_s,rtt_ms")
    model = {"network.model": {"kind": "trace", "file": file, "holds": "round-trip"}}
    return Work(
        lambda: quietloop.sweep("adet", model, vary={"seed": range(20)}, workers=1, out=next(FOLDERS)),
        f"sweep --set network.model={{kind=trace,file={file},holds=round-trip}} --vary seed=0..19:20 --workers 1 "
        f"--out {next(FOLDERS)}",
    )


def load(times: int) -> Work:
    return Work(partial(quietloop.load, "adet", {"timeline": [{"at": t, "loss": "5%"} for t in range(100 * times)]}))


def cases() -> Iterator[tuple[str, Callable[[int], Work]]]:
    yield "help", lambda times: Work(None, "--help")  # These two have only one size.
    yield "scenarios", lambda times: Work(None, "scenarios")
    yield "load-timeline", load
    on_records = {"run": run, "read": read, "report": report, **{to: partial(export, to) for to in ("csv", "mat")}}
    for name, work in on_records.items():
        yield from ((f"{name}-{plant}", partial(work, plant)) for plant in (*PLANTS, "loops"))
    for work in (sweep, compare):
        yield from ((f"{work.__name__}-{plant}", partial(work, plant)) for plant in PLANTS)
    yield "sweep-trace", traced
    yield from ((f"reproduce-{paper}", partial(reproduce, paper)) for paper in PAPERS)
    yield "identify", identify


def cpu_seconds(call: Callable[[], object]) -> float:
    """The least of up to five tries in three seconds. A first try also pays the system for fresh memory."""
    tries = list[float]()
    while sum(tries) < 3 and len(tries) < 5:
        began = time.process_time()
        call()
        tries.append(time.process_time() - began)
    return min(tries)


def cells(usual: float, tenfold: float) -> str:
    return f"{usual:8.3f}{tenfold:8.3f}{tenfold / usual:6.1f}"


def main(words: list[str]) -> None:
    print(f"{'':28}{'Python':>8}{'10x':>8}{'ratio':>6}{'command':>10}{'10x':>8}{'ratio':>6}{'MB':>6}{'10x':>6}")
    for name, prepare in cases():
        if name not in words and (name in SLOW or (words and not any(word in name for word in words))):
            continue
        usual, tenfold = works = prepare(1), prepare(10)
        line = f"{name:28}{'':22}"
        if usual.call:
            usual.call()  # Import and compile.
            line = f"{name:28}{cells(*(cpu_seconds(work.call) for work in works))}"
        if usual.command and (name in words or not name.endswith((*PLANTS[1:], *PAPERS))):  # Start-up is the same.
            small, large = (measure(*work.command.split()) for work in (usual, tenfold))
            line += f"  {cells(small.cpu_seconds, large.cpu_seconds)}{small.megabytes:6.0f}{large.megabytes:6.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(sys.argv[1:])
