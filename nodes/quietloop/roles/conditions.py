"""The faults that are in force on each link at each time."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

from quietloop.parts.units import NEVER, nanoseconds
from quietloop.scenario.network import LINKS, Change, Distribution, Faults, Network

UNIFORM, NORMAL, PARETO = range(3)
CONDITIONS = np.dtype([(key, "<f8") for key in Faults.model_fields])


def epochs(network: Network, timeline: Iterable[Change]) -> list[tuple[int, list[dict[str, Any]]]]:
    """The start of each stretch of constant faults, with the faults of each link. The latest change wins."""
    starting: dict[int, list[Change]] = {0: []}
    for change in timeline:
        start = nanoseconds(change.at)
        starting.setdefault(start, []).append(change)
        starting.setdefault(start + nanoseconds(change.duration), [])
    stacks = {link: defaultdict[str, list[tuple[int, Any]]](list) for link in LINKS}
    found = []
    for start in sorted(time for time in starting if time < NEVER):
        for change in starting[start]:
            for link in [change.link] if change.link else LINKS:
                if change.clear:
                    stacks[link].clear()
                for key, value in change.given().items():
                    stacks[link][key].append((start + nanoseconds(change.duration), value))
        faults = [network.given() | getattr(network, link).given() for link in LINKS]
        for link, in_force in zip(LINKS, faults, strict=True):
            for key, stack in stacks[link].items():
                while stack and stack[-1][0] <= start:
                    stack.pop()
                in_force |= {key: stack[-1][1]} if stack else {}
        found.append((start, faults))
    return found


def tabulate(network: Network, timeline: Iterable[Change]) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """`epochs` for compiled code: the starts, with one more that never comes, and CONDITIONS by epoch and link."""

    def row(faults: dict[str, Any]) -> tuple[float, ...]:
        numeric = faults | {"distribution": get_args(Distribution).index(faults["distribution"])}
        return tuple(numeric.get(key, 0) for key in Faults.model_fields)

    found = epochs(network, timeline)
    starts = np.array([start for start, _ in found] + [NEVER])
    return starts, np.array([[row(faults) for faults in links] for _, links in found], CONDITIONS)
