"""A run's figures, as they stand in `summary.json`. A figure that nothing was measured for is null."""

import hashlib
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from quietloop.record import FORMAT, Summary
from quietloop.record.tally import Durations, LinkTally, Tally
from quietloop.roles.logs import DELIVERED, DIVERGED, FATES, IN_FLIGHT, INCIDENTS, MISSED_TICK
from quietloop.roles.messages import KINDS
from quietloop.scenario import Scenario
from quietloop.scenario.network import LINKS

Status = Literal["ok", "diverged", "interrupted", "failed"]

UNFINISHED: tuple[Status, str] = ("interrupted", "the run is still going, or was killed")
"""What the summary says until the run has ended."""


def summarize(scenario: Scenario, tally: Tally, clock: str, status: Status, reason: str = "") -> Summary:
    signals, ticks = scenario.signals, int(tally.ticks.max())
    total, seconds = int(tally.ticks.sum()), ticks * scenario.period_ns / 1e9
    last = tally.latest.get("plant")
    spanned = max(ticks, int(last.heads["tick"][0]) + 1 if last else 0)  # A rig has no row for a tick that it missed.
    if tally.incidents[DIVERGED].any():
        status, reason = "diverged", reason or "a state is not finite, or is past the plant's bound"
    summary = {
        "format": FORMAT,
        "scenario": scenario.name,
        "clock": clock,
        "seed": scenario.seed,
        "status": status,
        "reason": reason,
        "period": scenario.period,
        "duration": spanned * scenario.period_ns / 1e9,
        "ticks": ticks,
        "missed_ticks": min(int(tally.incidents[MISSED_TICK].sum()), spanned),  # Nodes count on past the end.
        "failsafe_ticks": tally.failsafe_ticks,
        "saturated_ticks": tally.saturated_ticks,
        "unsafe_ticks": tally.unsafe_ticks,
        "outputs": [signal._asdict() for signal in signals.outputs],
        "inputs": [signal._asdict() for signal in signals.inputs],
        "rmse": _rms(tally.squares.sum(0), total),
        "rmse_settled": _rms(tally.settled_squares.sum(0), tally.settled_ticks.sum()),
        "peak_error": _rms(tally.peak.max(0) ** 2, total > 0),
        "peak_error_settled": _rms(tally.settled_peak.max(0) ** 2, tally.settled_ticks.any()),
        "effort": _rms(tally.effort.sum(0), total),
        "digest": hashlib.sha256(tally.digests.tobytes()).hexdigest()[:16],
        "links": {name: _link(scenario, tally, link, total) for link, name in enumerate(LINKS)},
        "loop_latency_ms": _milliseconds(tally.latency),
        "ignored": _ignored(tally.incidents.sum(1)),
        "loops": [
            {"rmse": _rms(tally.squares[i], n), "rmse_settled": _rms(tally.settled_squares[i], settled)}
            for i, (n, settled) in enumerate(zip(tally.ticks, tally.settled_ticks, strict=True))
        ],
    }
    if scenario.channel:
        summary["channel"] = {
            "utilisation": _ratio(tally.airtime.sum() / 1e9, seconds),
            "background": _ratio(tally.airtime[-1] / 1e9, seconds),
            "mean_wait_ms": _ratio(tally.wait[:-1].sum() / 1e6, tally.carried[:-1].sum()),
        }
    return summary


def _link(scenario: Scenario, tally: Tally, link: int, ticks: int) -> Summary:
    counts: LinkTally = tally.links[link]
    fates = counts.fates.tolist()
    sent, delivered, in_flight = sum(fates), fates[DELIVERED], fates[IN_FLIGHT]
    lost = sent - delivered - in_flight
    return {
        "sent": sent,
        "delivered": delivered,
        "lost": lost,
        "in_flight": in_flight,
        "duplicated": counts.copies,
        "bytes": counts.bytes,
        "by_type": dict(zip(KINDS, counts.kinds.tolist(), strict=True)),
        "lost_by_cause": dict(zip(FATES[DELIVERED + 1 :], fates[DELIVERED + 1 :], strict=True)),
        "ignored": _ignored(tally.incidents[:, link]),
        "channels": [signal.name for signal in scenario.channels[link]],
        "triggers": counts.triggers.tolist(),
        "saving_vs_every_tick": _ratio(ticks - sent, ticks),
        "delay_ms": _milliseconds(counts.delay),
        "event_gap_ms": _milliseconds(counts.gap),
        "loss": _ratio(lost, lost + delivered),
        "asked": {
            "delay_ms": _ratio(1e3 * counts.asked_delay, delivered),
            "loss": _ratio(counts.asked_loss, lost + delivered),
        },
    }


def _ignored(incidents: NDArray[np.int64]) -> dict[str, int]:
    return dict(zip(INCIDENTS[:MISSED_TICK], incidents[:MISSED_TICK].tolist(), strict=True))


def _ratio(part: float, whole: float) -> float | None:
    return float(f"{part / whole:.10g}") if whole else None


def _rms(squares: NDArray[np.float64], count: Any) -> list[float | None]:
    return [math.sqrt(total / count) if count and math.isfinite(total) else None for total in squares.tolist()]


def _milliseconds(times: Durations) -> dict[str, float | None]:
    count = times.count
    if not count:
        return dict.fromkeys(("p50", "p99", "mean", "std", "min", "max"))
    means, up_to = times.bins()
    p50, p99 = means[up_to.searchsorted((0.5 * count, 0.99 * count))].tolist()
    mean = times.total / count
    std = math.sqrt(max(0.0, times.squares / count - mean**2)) if times.most > times.least else 0.0
    figures = {"p50": p50, "p99": p99, "mean": mean, "std": std, "min": times.least, "max": times.most}
    return {key: round(1e3 * value, 6) for key, value in figures.items()}
