"""A run's summary in words, for the terminal and the report alike."""

from quietloop.record import Summary

Table = tuple[list[str], list[list[str]]]
"""A header, and rows."""


def figure(value: float | None, pattern: str = ".3g") -> str:
    return "-" if value is None else format(value, pattern)


def label(name: str, unit: str) -> str:
    """For an axis or a column: "pitch (rad)"."""
    return f"{name} ({unit})" if unit else name


def extent(summary: Summary) -> str:
    loops = f"{len(summary['loops'])} loops, " if len(summary["loops"]) > 1 else ""
    return f"{loops}{summary['duration']:g} s, {summary['ticks']} ticks, {summary['clock']}"


def tracking(summary: Summary) -> Table:
    keys = {"RMSE": "rmse", "settled RMSE": "rmse_settled", "settled peak": "peak_error_settled"}
    return ["Tracking error", *keys], [
        [label(**output), *(figure(summary[key][j]) for key in keys.values())]
        for j, output in enumerate(summary["outputs"])
    ]


def traffic(summary: Summary) -> Table:
    links = summary["links"].values()
    rows = {
        "messages": lambda link: f"{link['sent']:,}",
        "bytes": lambda link: f"{link['bytes']:,}",
        "triggers per channel": lambda link: _triggers(link["triggers"]),
        "saving against every tick": lambda link: figure(link["saving_vs_every_tick"], ".1%"),
        "delay, p50 / p99 (ms)": lambda link: _pair(link["delay_ms"]["p50"], link["delay_ms"]["p99"]),
    }
    if any(link["lost"] or link["asked"]["delay_ms"] or link["asked"]["loss"] for link in links):
        rows["mean delay, asked / measured (ms)"] = lambda link: _pair(
            link["asked"]["delay_ms"], link["delay_ms"]["mean"]
        )
        rows["loss, asked / measured"] = lambda link: _pair(link["asked"]["loss"], link["loss"], ".1%")
    return ["Traffic", *summary["links"]], [[name, *map(cell, links)] for name, cell in rows.items()]


def _pair(first: float | None, second: float | None, pattern: str = ".2f") -> str:
    return f"{figure(first, pattern)} / {figure(second, pattern)}"


def remarks(summary: Summary) -> list[str]:
    latency = summary["loop_latency_ms"]
    lines = [f"Loop latency, p50 / p99: {_pair(latency['p50'], latency['p99'])} ms"]
    if channel := summary.get("channel"):
        lines.append(f"Channel busy {figure(channel['utilisation'], '.0%')} of the time")
    counts = {
        "Ticks missed": summary["missed_ticks"],
        "Ticks failed safe": summary["failsafe_ticks"],
        "Ticks saturated": summary["saturated_ticks"],
        "Ticks outside the safe range": summary["unsafe_ticks"],
        "Messages ignored": sum(summary["ignored"].values()),
        "Gaps in the record": summary.get("telemetry_gaps"),
    }
    return lines + [f"{name}: {count:,}" for name, count in counts.items() if count]


def _triggers(counts: list[int]) -> str:
    is_long_and_even = len(counts) > 4 and len(set(counts)) == 1
    return f"{counts[0]} on all {len(counts)}" if is_long_and_even else " / ".join(map(str, counts))
