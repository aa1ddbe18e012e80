"""How many helicopters fit on one slow bus?

    python examples/crowded_bus.py [RATE] [KEY=VALUE]...

A fleet fits if every helicopter's settled RMSE stays within three times that of one that has the bus to itself
under ADET. The keys are those of `--set`, as in `channel.access=priority`.
"""

import sys
from typing import Any

import numpy as np

import quietloop
from quietloop.analysis.compare.search import HOLDS
from quietloop.runners.sim import simulate
from quietloop.scenario.loading import parse_overrides
from quietloop.scenario.model import MAX_LOOPS


def fits(scenario: quietloop.Scenario, loops: int, limit: Any) -> bool:
    summary = simulate(scenario.but(loops=loops))
    return summary["status"] == "ok" and all((loop["rmse_settled"] <= limit).all() for loop in summary["loops"])


def capacity(scenario: quietloop.Scenario, limit: Any) -> int:
    """A number of loops that fits, while one more does not: double the fleet until it fails, then bisect."""
    good, bad = 0, 1
    while bad <= MAX_LOOPS and fits(scenario, bad, limit):
        good, bad = bad, min(2 * bad, MAX_LOOPS + 1)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(scenario, middle, limit) else (good, middle)
    return good


def main(rate: str = "1Mbit/s", *sets: str) -> None:
    # Without the nudge, all helicopters would fly alike and send at the same instants.
    alone = quietloop.load("adet", {"channel.rate": rate, "plant.nudge": 0.01, **parse_overrides(sets)})
    comparison = quietloop.compare(alone, seeds=3)
    schemes = comparison.summary["schemes"]
    if schemes["scenario"]["diverged"]:
        raise quietloop.RunError(f"not even one helicopter flies on a bus of {rate}")
    limit = HOLDS * np.array(schemes["scenario"]["mean"]["rmse_settled"])

    print(f"A bus of {rate}, with pitch and yaw RMSE within {limit[0]:.2g} and {limit[1]:.2g} rad:\n")
    print(f"{'':28}{'helicopters':>12}{'bus busy':>10}")
    for key in ("every_tick", "scenario", "matched_periodic"):
        if scenario := comparison.scenarios.get(key):
            loops = capacity(scenario, limit)
            busy = f"{simulate(scenario.but(loops=loops))['channel']['utilisation']:.0%}" if loops else "-"
            print(f"{'ADET' if key == 'scenario' else schemes[key]['label']:28}{loops:12}{busy:>10}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (quietloop.InputError, quietloop.RunError) as error:
        sys.exit(f"error: {error}")
