"""From the summaries of a scheme's runs to means, confidence intervals and savings."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from quietloop.record import Summary
from quietloop.scenario.network import LINKS

HEADERS = 40
"""Bytes of TCP and IPv4 headers on each message, without options and without TCP's own acknowledgements."""
SAVINGS = {
    "messages": ("messages", "total"),
    "bytes": ("bytes", "total"),
    "bytes_with_headers": ("bytes_with_headers", "total"),
    "downlink_messages": ("messages", "downlink"),
}

Figures = dict[str, Any]


def measure(summary: Summary) -> Figures:
    """What a comparison shows of one run."""
    links = summary["links"]

    def traffic(per_message: int, per_byte: int) -> dict[str, int]:
        counts = {name: per_message * links[name]["sent"] + per_byte * links[name]["bytes"] for name in LINKS}
        return counts | {"total": sum(counts.values())}

    return {
        "messages": traffic(1, 0),
        "bytes": traffic(0, 1),
        "bytes_with_headers": traffic(HEADERS, 1),
        **{key: summary[key] for key in ("rmse", "rmse_settled", "peak_error", "peak_error_settled", "effort")},
        "least_gap_ms": {name: links[name]["event_gap_ms"]["min"] for name in LINKS},
        "mean_gap_ms": {name: links[name]["event_gap_ms"]["mean"] for name in LINKS},
    }


def describe(runs: list[Summary]) -> Figures:
    """Each run's figures and, unless one diverged and so was cut short, their means and intervals."""
    measured, diverged = [measure(run) for run in runs], sum(run["status"] != "ok" for run in runs)
    return {
        "status": "diverged" if diverged else "ok",
        "diverged": diverged,
        "mean": None if diverged else _across(measured, mean),
        "ci95": None if diverged else _across(measured, half_width),
        "runs": [
            {key: run[key] for key in ("seed", "status", "duration", "digest")} | figures
            for run, figures in zip(runs, measured, strict=True)
        ],
    }


def saving(own: Figures, other: Figures | None) -> Figures:
    """The share of `other`'s traffic that `own` does without, seed by seed. Negative if `own` sends more.

    It compares rates, since a baseline may overload its channel and diverge before the end.
    """
    if other is None or own["diverged"] or not all(run["messages"]["downlink"] for run in other["runs"]):
        return dict.fromkeys(SAVINGS) | {"ci95": dict.fromkeys(SAVINGS)}
    shares = [
        {
            name: 1 - ours[what][link] / theirs[what][link] * (theirs["duration"] / ours["duration"])
            for name, (what, link) in SAVINGS.items()
        }
        for ours, theirs in zip(own["runs"], other["runs"], strict=True)
    ]
    return {**_across(shares, mean), "ci95": _across(shares, half_width)}


def mean(values: list[float]) -> float:
    return float(np.mean(values))


def half_width(values: list[float]) -> float | None:
    """Of Student's 95 % confidence interval for the mean."""
    n = len(values)
    return float(stdtrit(n - 1, 0.975) * np.std(np.subtract(values, values[0]), ddof=1) / n**0.5) if n > 1 else None


def _across(items: list[Any], statistic: Any) -> Any:
    """`statistic` of each number in some structures of the same shape."""
    if isinstance(items[0], dict):
        return {key: _across([item[key] for item in items], statistic) for key in items[0]}
    if isinstance(items[0], list):
        return [_across(list(column), statistic) for column in zip(*items, strict=True)]
    return None if None in items else statistic(items)
