"""The ADET paper's four variants and its Table 2, and the baselines that it leaves out."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from quietloop.analysis.compare import SEEDS
from quietloop.analysis.compare.schemes import periodic
from quietloop.analysis.compare.search import slowest_period
from quietloop.analysis.compare.trials import settled_error
from quietloop.analysis.reproduce.bench import Array, Bench, figure, rms, signals, unless_diverged
from quietloop.analysis.reproduce.findings import Claim, Table, agrees, below, lower, lower_across_seeds
from quietloop.record import Summary
from quietloop.scenario import Scenario, load

TITLE = (
    "Composite Learning-Based Incremental Neural Control for 2-DOF Helicopter with Adaptive Dynamic "
    "Event-Triggering and Input Saturation"
)
ASSUMPTIONS = (
    "The paper gives no horizon or step: we run adet-printed for 10 s at 1 ms, and count as settled from 5 s.",
    "The unknown dynamics are 20 % of the drift F, and the helicopter starts at rest.",
    "The centres lie evenly on the diagonal from -1 to 1; nb 3, kappa 0.8, wc 50, zc 0.7 and lc 1 are ours.",
    "Each motor has its own trigger, as the paper's two counts imply. DET is ADET with s fixed at its upper value.",
    f"Event timing is chaotic, so figures are means over {SEEDS} seeds that nudge the start, with 95 % intervals.",
)

FULL, NO_COMPOSITE, NO_GROWTH, DET = "ADET-CLINC", "without composite learning", "without growth", "DET for ADET"
VARIANTS: dict[str, dict[str, Any]] = {
    FULL: {},
    NO_COMPOSITE: {"controller.composite": False},
    NO_GROWTH: {"controller.growth": False},
    DET: {"controller.trigger.share_decay": 0},
}
TABLE_2: dict[str, tuple[Any, Any]] = {
    FULL: ((0.003815, 0.003985), 203),
    NO_COMPOSITE: ((0.004952, 0.004779), 366),
    NO_GROWTH: ((0.004943, 0.004722), 358),
    DET: ((0.006655, 0.004251), 425),
}
WINDOW = 20
"""Seconds over which the long run's messages are counted."""


class Measured(NamedTuple):
    """A row for each seed."""

    settled: Array
    whole: Array
    triggers: Array
    messages: Array

    def means(self) -> list[Array]:
        return [figures.mean(0) for figures in self]


def measure(runs: list[Summary]) -> Measured:
    def row(run: Summary) -> list[Array]:
        link = run["links"]["downlink"]
        figures = settled_error(run), run["rmse"], [sum(link["triggers"])], [link["sent"]]
        return [np.where(run["status"] == "ok", np.array(values, float), np.inf) for values in figures]

    return Measured(*map(np.array, zip(*map(row, runs), strict=True)))


def study(bench: Bench) -> Iterator[Table | Claim]:
    printed = bench.scenario("adet-printed")
    runs = {name: bench.trials.run_all(load(printed, changes)) for name, changes in VARIANTS.items()}
    ours = {name: measure(summaries) for name, summaries in runs.items()}
    yield Table(
        "Table 2; RMSE in rad, pitch / yaw",
        ("paper: RMSE", "triggers", "ours: settled RMSE", "RMSE from 0 s", "our triggers"),
        {name: [*TABLE_2[name], *ours[name].means()[:3]] for name in VARIANTS},
    )

    full, limit = ours[FULL], rms(signals(bench.record(printed), "reference.")) / 10
    error, triggers = full.settled.mean(0), full.triggers.mean()
    yield Claim("The helicopter tracks its reference", *below("Settled RMSE", error, limit, "a tenth of the reference"))
    yield Claim("Its RMSE is that of Table 2", *agrees("Settled RMSE", error, TABLE_2[FULL][0]))
    yield Claim("Its number of triggers is that of Table 2", *agrees("Triggers", triggers, TABLE_2[FULL][1]))
    for name, feature in {
        NO_COMPOSITE: "Composite learning",
        NO_GROWTH: "Network growth",
        DET: "ADET's weight",
    }.items():
        errors, count = (np.divide(new, old) - 1 for new, old in zip(TABLE_2[FULL], TABLE_2[name], strict=True))
        yield Claim(
            f"{feature} lowers the error", *lower_across_seeds("settled RMSE", full.settled, ours[name].settled, errors)
        )
        yield Claim(
            f"{feature} saves triggers", *lower_across_seeds("triggers", full.triggers, ours[name].triggers, count)
        )
    yield saturation(bench, printed)
    yield from baselines(bench, printed, runs[FULL])
    yield from long_run(bench, printed)


def saturation(bench: Bench, printed: Scenario) -> Claim:
    far = {"plant.initial": [0.05, "180deg", 0, 0]}
    errors = (figure(bench.record(printed, far | {"controller.compensator": on}), "rmse") for on in (True, False))
    return Claim(
        "The auxiliary system lessens the effect of saturation",
        *lower("RMSE from 180 deg of yaw error, with it and without", *errors),
    )


def baselines(bench: Bench, printed: Scenario, own: list[Summary]) -> Iterator[Table | Claim]:
    def trial(scenario: Scenario) -> Measured:
        return measure(bench.trials.run_all(scenario))

    every_tick, plain = trial(periodic(printed)), trial(periodic(load(printed, VARIANTS[NO_COMPOSITE])))
    rows = {
        FULL: measure(own),
        "one condition for both motors": trial(load(printed, {"controller.trigger.per_channel": False})),
        "every tick": every_tick,
        "every tick, without composite learning": plain,
    }
    match = slowest_period(partial(periodic, printed), printed, own, bench.trials)
    if match.period is not None:
        rows[f"matched periodic, {1e3 * match.period:g} ms"] = measure(match.runs)
    yield Table(
        "Beside periodic sending",
        ("settled RMSE", "RMSE from 0 s", "triggers", "downlink messages"),
        {name: measured.means() for name, measured in rows.items()},
    )

    sent = rows[FULL].messages.mean()
    yield Claim(
        "ADET lightens the communication load",
        *lower("Downlink messages, beside sending at every tick", sent, every_tick.messages.mean()),
    )
    statement = "ADET sends less than periodic sending that tracks as well"
    if match.period is None:
        yield Claim(statement, "not shown", "No period was found to compare it with.", "ours")
    else:
        what = f"Downlink messages, beside sending every {1e3 * match.period:g} ms"
        yield Claim(statement, *lower(what, sent, measure(match.runs).messages.mean()), "ours")
    yield Claim(
        "Composite learning lowers the error if every tick is sent",
        *lower("Settled RMSE", every_tick.settled.mean(0), plain.settled.mean(0)),
        "ours",
    )


def long_run(bench: Bench, printed: Scenario) -> Iterator[Table | Claim]:
    edges, rates = WINDOW * np.arange(11), {}
    for name, scenario in {"as printed": printed, "with our floor": bench.scenario("adet")}.items():
        run = bench.record(scenario, {"period": "5ms", "duration": int(edges[-1])})
        times = run.messages["time"][run.messages["link"] == "downlink"]
        rates[name] = unless_diverged(run, np.histogram(times, edges)[0] / WINDOW)
    yield Table(
        "Downlink messages a second, of 200, up to",
        tuple(f"{edge} s" for edge in edges[1:]),
        {name: list(rate) for name, rate in rates.items()},
    )
    for name, rate in rates.items():
        yield Claim(
            f"The saving lasts, {name}",
            *below(f"Messages a second in the last {WINDOW} s", rate[-1], 2 * rate[0], "twice the first"),
            "ours",
        )
