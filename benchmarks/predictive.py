"""Regenerates the tables of docs/predictive.md and docs/choosing.md.

    python benchmarks/predictive.py [TABLE]... [--trace FILE]

With no TABLE, it makes all but `trace`, which needs a file of round trips. That takes about five minutes.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from savings import ROOT, markdown, write_between

import quietloop
from quietloop.analysis.compare import words
from quietloop.analysis.compare.figures import measure
from quietloop.analysis.compare.schemes import periodic
from quietloop.analysis.compare.trials import Trials, settled_error
from quietloop.record import Summary

Changes = dict[str, Any]

BAD = {"network.delay": "100ms", "network.loss": "10%"}
NETWORKS = {
    "ideal": {},
    "50 ms, 10 % loss": BAD | {"network.delay": "50ms"},
    "100 ms, 10 % loss": BAD,
    "... and 20 ms of jitter": BAD | {"network.jitter": "20ms"},
    "... in bursts of 3": BAD | {"network.burst": 3},
    "... in bursts of 5": BAD | {"network.burst": 5},
    "... in bursts of 5, with `resend_after` 30 ms": BAD | {"network.burst": 5, "controller.resend_after": "30ms"},
}
MOST_ERROR, MOST_MESSAGES = 0.01, 10


def gains(factor: float) -> Changes:
    """The motors are `factor` times as strong as the model that predicts believes."""
    plant = quietloop.load("predictive").plant
    wrong = {key: getattr(plant, key) / factor for key in ("kpp", "kpy", "kyp", "kyy")}
    return {"controller.model": {"kind": "helicopter", **wrong}}


def setting(key: str) -> Callable[[float], Changes]:
    return lambda value: {key: value}


LIMITS = {
    "Delay on each link (s)": (setting("network.delay"), [0.15, 0.2, 0.25, 0.3, 0.4]),
    "Loss": (setting("network.loss"), [0.2, 0.3, 0.4, 0.5]),
    "Model error, upward": (setting("plant.model_error"), [1, 2, 3, 4, 6]),
    "Model error, downward": (setting("plant.model_error"), [-0.5, -1, -1.5, -2]),
    "Motor gain over the model's, upward": (gains, [1.3, 1.6, 2, 2.5, 3]),
    "Motor gain over the model's, downward": (gains, [0.7, 0.5, 0.4, 0.3, 0.2]),
    "... upward, with `uncertainty` 0": (lambda x: gains(x) | {"controller.uncertainty": 0}, [1.1, 1.2, 1.3]),
    "Reference's frequency (rad/s)": (setting("reference.frequency"), [2, 3, 4, 6, 8]),
    "Gusts' amplitude (rad/s²)": (setting("plant.disturbance.amplitude"), [0.1, 0.2, 0.3, 0.5]),
    "Gusts' frequency (rad/s)": (setting("plant.disturbance.frequency"), [3, 4, 6, 8]),
    "Initial pitch and yaw (rad)": (lambda x: {"plant.initial": [-x, x, 0, 0]}, [0.5, 1, 1.5, 3]),
    "Sensor noise, not told to the filter": (setting("plant.noise"), [0.002, 0.003, 0.005, 0.01, 0.02]),
}


def rmse(run: Summary) -> float:
    return float(np.sqrt(np.mean(settled_error(run) ** 2)))


def rate(run: Summary, what: str = "messages") -> float:
    return float(measure(run)[what]["total"] / run["duration"])


def holds(run: Summary) -> bool:
    return rmse(run) <= MOST_ERROR and rate(run) <= MOST_MESSAGES


def spread(runs: list[Summary]) -> list[str]:
    errors, rates = [rmse(run) for run in runs], [rate(run) for run in runs]
    return [
        f"{np.median(errors):.4f} / {max(errors):.4f}",
        f"{np.median(rates):.1f} / {max(rates):.1f}",
        f"{sum(map(holds, runs))} of {len(runs)}",
        str(sum(run["failsafe_ticks"] > 0 for run in runs)),
    ]


SPREAD = ["RMSE (rad), median / worst", "Messages a second, median / most", "Runs that hold", "Runs that failed safe"]


def networks(cases: dict[str, Changes] = NETWORKS) -> str:
    rows = [[name, *spread(Trials(20).run_all(quietloop.load("predictive", case)))] for name, case in cases.items()]
    return markdown(["Each link", *SPREAD], rows)


def trace(file: str) -> str:
    replay = {"network.model": {"kind": "trace", "file": file, "holds": "round-trip"}}
    return networks({"the recording": replay, "... plus 100 ms and 10 % loss": replay | BAD})


def unseen() -> str:
    """Reference, model error, motor gain, gusts and initial state, all drawn at once."""
    draw, rows = np.random.default_rng(0).uniform, []
    references = {
        "Sines of 0.2 to 3 rad/s": lambda: {"kind": "sine", "frequency": draw(0.2, 3, 2), "phase": draw(0, 6, 2)},
        "Steps every 2 to 10 s": lambda: {"kind": "steps", "hold": draw(2, 10), "bandwidth": draw(1, 4)},
    }
    for name, reference in references.items():
        runs = []
        for seed in range(40):
            changes = gains(draw(0.7, 1.3)) | {
                "reference": reference() | {"amplitude": draw(0, 0.5, 2)},
                "plant.model_error": draw(-0.5, 1),
                "plant.initial": draw(-0.5, 0.5, 4),
                "plant.disturbance.frequency": draw(0.3, 3, 2),
            }
            runs.append(Trials(1).run(quietloop.load("predictive", BAD | changes | {"seed": seed})))
        rows.append([name, *spread(runs)])
    return markdown(["Reference", *SPREAD], rows)


def limits() -> str:
    rows = []
    for name, (change, values) in LIMITS.items():
        row = [name, "-", "-", "-"]
        for value in values:
            runs = Trials(3).run_all(quietloop.load("predictive", BAD | change(value)))
            if not all(map(holds, runs)):
                worst, most = max(map(rmse, runs)), max(map(rate, runs))
                row[2:] = f"{value:g}", f"{worst:.3f} rad, {most:.1f} a second" if worst < np.inf else "diverges"
                break
            row[1] = f"{value:g}"
        rows.append(row)
    return markdown(["", "Holds up to", "Fails at", "With"], rows)


def compared() -> str:
    rows = []
    for name in ("predictive", "predictive-aero2", "predictive-gyro"):
        result = quietloop.compare(name).summary
        for key in ("scenario", "periodic_plans", "matched_periodic"):
            if scheme := result["schemes"].get(key):
                mean = scheme["mean"]
                rows.append(
                    [
                        f"**`{name}`**" if key == "scenario" else scheme["label"],
                        f"{mean['messages']['total'] / result['duration']:,.1f}",
                        f"{mean['bytes_with_headers']['total'] / result['duration']:,.0f}",
                        " / ".join(f"{error:.2g}" for error in mean["rmse_settled"]),
                        words.margin(scheme),
                    ]
                )
    header = ["", "Messages a second", "Bytes a second, with TCP/IP", "RMSE (rad)", "Extra delay tolerated (ms)"]
    return markdown(header, rows)


def realtime() -> str:
    rows = []
    for name in ("ideal", "100 ms, 10 % loss"):
        for clock in ("sim", "realtime"):
            run = quietloop.run("predictive", NETWORKS[name], clock=clock, keep=False).summary
            missed = f"{100 * run['missed_ticks'] / run['ticks']:.1f} %"
            error = f"{rmse(run):.4f}" if run["status"] == "ok" else run["status"]
            rows.append([name, f"`{clock}`", error, f"{rate(run):.1f}", missed])
    return markdown(["Each link", "Clock", "RMSE (rad)", "Messages a second", "Ticks missed"], rows)


def schemes() -> str:
    """The loop of `predictive` under each scheme, and under more and more delay."""
    adet = quietloop.load("adet")
    plans = {"sensor.trigger": {"kind": "periodic", "interval": "500ms"}}
    triggered = {"controller": adet.controller.table() | {"quantizer": "none"}, "sensor.trigger": "on-change"}
    builders = {
        "every tick": lambda network: periodic(quietloop.load("predictive", network)),
        "every 70 ms": lambda network: periodic(quietloop.load("predictive", network), 0.07),
        "ADET": lambda network: quietloop.load("predictive", network | triggered | {"sensor.keep_alive": "200ms"}),
        "plans every 500 ms": lambda network: quietloop.load("predictive", network | plans),
        "predictive": lambda network: quietloop.load("predictive", network),
    }
    cases = {"Ideal": {}, "10 ms, 10 % loss": BAD | {"network.delay": "10ms"}, "100 ms, 10 % loss": BAD}

    def cell(runs: list[Summary]) -> str:
        error = np.median([rmse(run) for run in runs])
        return f"{error:.4f} rad, {np.median([rate(run) for run in runs]):.1f}" if error < 0.1 else "unstable"

    rows = [[name, *(cell(Trials(5).run_all(at(case))) for case in cases.values())] for name, at in builders.items()]
    return markdown(["", *cases], rows)


def main() -> None:
    tables = {table.__name__: table for table in (networks, compared, unseen, limits, schemes, realtime)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--trace", metavar="FILE")
    asked = parser.parse_args()
    if unknown := set(asked.tables) - set(tables):
        parser.error(f"no such table: {', '.join(unknown)}")
    chosen = {name: tables[name] for name in asked.tables or (() if asked.trace else tables)}
    for name, make in (chosen | ({"trace": lambda: trace(asked.trace)} if asked.trace else {})).items():
        print(text := make(), end="\n\n", flush=True)
        write_between(ROOT / "docs" / ("choosing.md" if name == "schemes" else "predictive.md"), name, text)


if __name__ == "__main__":
    main()
