"""The two searches: for the slowest period that tracks as well, and for the delay that a scheme tolerates."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from quietloop.analysis.compare.trials import Trials, settled_error
from quietloop.record import Summary
from quietloop.scenario import Scenario
from quietloop.scenario.network import LINKS, Faults

AnyFaults = TypeVar("AnyFaults", bound=Faults)

REACH = 3
"""The search goes on to this many times the slowest period that has come near."""
NEAR = 1.1
"""A period comes near if its errors are within this factor of the scenario's."""
HOLDS = 3
"""A loop holds while its settled RMSE stays within this factor of what it is without the added fault."""
LOST = 10
"""However badly a scheme starts out, it does not hold beyond this factor of the scenario's settled RMSE."""


class Match(NamedTuple):
    period: float | None
    """None if no period tracks as well."""
    runs: list[Summary]
    tried: dict[float, Summary]
    """The first trial at each period that was tried."""


Search = Callable[[Callable[[float], Scenario], Scenario, list[Summary], Trials], Match]


def slowest_period(at: Callable[[float], Scenario], scenario: Scenario, own: list[Summary], trials: Trials) -> Match:
    """The slowest period at which no output's settled RMSE is above that in `own`, in trial 0 and on average.

    Stability is not monotonic in the period, so bisection would miss matches. This tries each whole number of
    ticks up to 100, and steps of at most 2 % from there.
    """
    targets = np.array([settled_error(summary) for summary in own])
    if not np.isfinite(targets).all():
        return Match(None, [], {})
    fewest = min(link["sent"] for link in own[0]["links"].values()) / scenario.loops
    tried, matched = dict[float, Summary](), list[float]()
    ticks, furthest = 1, REACH * max(5, scenario.ticks / max(fewest, 1))
    while ticks <= min(furthest, scenario.ticks):
        period = ticks * scenario.period_ns / 1e9
        tried[period] = trials.run(at(period))
        if (settled_error(tried[period]) <= targets[0]).all():
            matched.append(period)
        if is_near(tried[period], own[0]):
            furthest = max(furthest, REACH * ticks)
        ticks += max(1, ticks // 50)

    for period in reversed(matched):
        if runs := _confirmed(at(period), tried[period], targets, trials):
            return Match(period, runs, tried)
    return Match(None, [], tried)


def slowest_plans(at: Callable[[float], Scenario], scenario: Scenario, own: list[Summary], trials: Trials) -> Match:
    """The same for plans. Frequent ones are slow to simulate, so this goes down from the horizon in steps of 4 %."""
    targets, tried = np.array([settled_error(summary) for summary in own]), dict[float, Summary]()
    assert scenario.planner
    ticks = round(min(scenario.planner.horizon, scenario.timeout, scenario.duration) / scenario.period)
    least = max(1, scenario.ticks * scenario.loops / max(own[0]["links"]["uplink"]["sent"], 1) / REACH**2)
    while np.isfinite(targets).all() and (ticks := ticks - max(1, ticks // 25)) >= least:
        period = ticks * scenario.period_ns / 1e9
        first = tried[period] = trials.run(at(period))
        if (settled_error(first) <= targets[0]).all() and (runs := _confirmed(at(period), first, targets, trials)):
            return Match(period, runs, tried)
    return Match(None, [], tried)


def _confirmed(candidate: Scenario, first: Summary, targets: NDArray[np.float64], trials: Trials) -> list[Summary]:
    """All the trials of `candidate` if on average it tracks as well as `targets`, or else none."""
    runs = [first]
    while np.all(sum(map(settled_error, runs)) <= sum(targets)):  # Added in one order, so that equal runs match.
        if len(runs) == trials.count:
            return runs
        runs.append(trials.run(candidate, len(runs)))
    return []


def is_near(run: Summary, own: Summary) -> bool:
    return bool((settled_error(run) <= NEAR * settled_error(own)).all())


def delay_margin(scenario: Scenario, limit: NDArray[np.float64], trials: Trials) -> float:
    """The extra round-trip delay, in seconds, up to which trial 0 keeps its settled RMSE within `limit`.

    The delay doubles until the loop fails, and is then bisected to a fifth of a tick or 5 %. The search ends
    at `longest_delay`.
    """

    def holds(steps: int) -> bool:
        return bool((settled_error(trials.run(delayed(scenario, steps * step))) <= limit).all())

    step = scenario.period / 5
    good, bad = 0, 8
    while holds(bad):
        if bad * step >= longest_delay(scenario):
            return longest_delay(scenario)
        good, bad = bad, 2 * bad
    while bad - good > max(1, good / 20):
        middle = (good + bad) // 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return min(round(good * step, 9), longest_delay(scenario))


def longest_delay(scenario: Scenario) -> float:
    """A longer delay would leave the run too few round trips to show whether it holds."""
    return scenario.duration / 10


def delayed(scenario: Scenario, extra: float) -> Scenario:
    """`scenario`, with half of `extra` added to each link's delay, wherever that is set."""

    def later(faults: AnyFaults) -> AnyFaults:
        return faults if faults.delay is None else faults.model_copy(update={"delay": faults.delay + extra / 2})

    network = scenario.network
    network = later(network).model_copy(update={link: later(getattr(network, link)) for link in LINKS})
    return scenario.but(network=network, timeline=tuple(map(later, scenario.timeline)))
