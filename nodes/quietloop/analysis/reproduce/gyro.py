"""The gyro's three disturbance cases, with and without a model in the observer."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from quietloop.analysis.reproduce.bench import Array, Bench, figure, rms, signals, unless_diverged
from quietloop.analysis.reproduce.findings import Claim, Table, below, lower
from quietloop.parts.plants.gyro import Gyro
from quietloop.scenario import Scenario, load

TITLE = "Adaptive Neural Network Robust Control of FOG with Output Constraints"
ASSUMPTIONS = (
    "The printed law has wrong signs and terms, so these verdicts are on our repair of it, in docs/methods/gyro.md.",
    "The paper has no figures and no baseline. Feedback only, with the same gains, stands in.",
    "The step of 1 ms, L 100, chi 100, eta 0.001 and 25 centres an axis are ours. Errors are RMS from 3 s to 10 s.",
    "We drop its adaptive scale rho, a divisor that (23) drives through zero, so we pass no verdict on that.",
)

FREE, MODEL, FULL, FEEDBACK = "model-free", "model in the observer", "full model", "feedback only"
MODES = {
    FREE: {"controller.feedforward": "network", "controller.observer": "model-free"},
    MODEL: {"controller.feedforward": "network", "controller.observer": "model"},
    FULL: {"controller.feedforward": "model", "controller.observer": "model"},
    FEEDBACK: {"controller.feedforward": "none", "controller.observer": "none"},
}
CASES = {"sines": 1, "jumps": 2, "ramps": 3}


class Errors(NamedTuple):
    """Each has a figure for each axis."""

    tracking: Array
    """In mrad."""
    observer: Array
    """Dhat - D, as a percentage of D."""
    network: Array
    """N - Delta, as a percentage of Delta."""
    observer_decay: Array
    """Dhat - D in the last second, as a share of that in the first settled second."""


def measure(bench: Bench, scenario: Scenario) -> Errors:
    run, gyro = bench.record(scenario), cast(Gyro, scenario.plant)
    settled = run.t >= scenario.settle
    t = run.t[settled]
    D = np.array([[gyro.external(time, axis) for time in t.tolist()] for axis in range(3)])
    Dhat, N, Delta = (
        signals(run, f"controller.{name}_")[:, settled] for name in ("disturbance", "feedforward", "drift")
    )
    first, last = (rms((Dhat - D)[:, second]) for second in (t < scenario.settle + 1, t >= scenario.duration - 1))
    shares = 100 * rms(Dhat - D) / rms(D), 100 * rms(N - Delta) / rms(Delta), last / first
    return Errors(1e3 * figure(run, "rmse_settled"), *(unless_diverged(run, share) for share in shares))


def study(bench: Bench) -> Iterator[Table | Claim]:
    gyro = bench.scenario("gyro")
    errors = {
        (mode, case): measure(bench, load(gyro, {**changes, "plant.case": number}))
        for mode, changes in MODES.items()
        for case, number in CASES.items()
    }
    yield Table(
        "RMS error, axes x / y / z",
        ("tracking, mrad", "observer, % of D", "network, % of Delta"),
        {
            f"{mode}, {case}": [
                tracking,
                None if mode == FEEDBACK else observer,
                network if mode in (FREE, MODEL) else None,
            ]
            for (mode, case), (tracking, observer, network, _) in errors.items()
        },
    )

    def worst(mode: str) -> Errors:
        return Errors(*np.max([errors[mode, case] for case in CASES], 0))

    swing = signals(bench.record(gyro), "reference.").std(1)
    yield Claim(
        "The gyro tracks under all three disturbances",
        *below("Worst error in mrad", worst(FREE).tracking, 100 * swing, "a tenth of the reference's swing"),
    )
    yield Claim(
        "The law tracks better than feedback alone",
        *lower("Worst error in mrad", worst(FREE).tracking, worst(FEEDBACK).tracking),
        "ours",
    )
    what, why = "Worst error in %", "for a usable estimate"
    yield Claim("The observer finds the disturbance without a model", *below(what, worst(FREE).observer, 20, why))
    yield Claim(
        "The observer finds the disturbance if it has the model", *below(what, worst(MODEL).observer, 20, why), "ours"
    )
    yield Claim(
        "The observer's error goes to zero",
        *below("With the model, last second over first", errors[MODEL, "sines"].observer_decay, 0.5, "on the sines"),
    )
    yield Claim("The network learns the unknown dynamics", *below(what, worst(FREE).network, 20, why))
    yield barrier(bench, gyro)


def barrier(bench: Bench, gyro: Scenario) -> Claim:
    """The paper's bounds are too wide to matter, so this weakens the loop until a tight one does."""
    weak, bound = {**MODES[FEEDBACK], "plant.case": CASES["jumps"], "controller.gain": 20}, 0.2
    held, free = (figure(bench.record(gyro, {**weak, "controller.barrier": b}), "peak_error") for b in (bound, np.inf))
    verdict, evidence = below("Peak error with k 20, under jumps", held, bound, f"and is {free.max():.2g} without it")
    return Claim(
        "The barrier keeps the error within its bound", verdict if free.max() > bound else "not shown", evidence
    )
