"""A run's summary, for people."""

from typing import Any

from rich.console import Group
from rich.text import Text

from quietloop.cli.terminal import figure, table

Summary = dict[str, Any]


def live_figures(summary: Summary) -> str:
    errors = " / ".join(figure(error, ".2g") for error in summary["rmse"])
    sent = " / ".join(str(link["sent"]) for link in summary["links"].values())
    return f"{summary['duration']:.1f} s   RMSE {errors}   sent up / down {sent}"


def render(summary: Summary) -> Group:
    loops = f"{len(summary['loops'])} loops, " if len(summary["loops"]) > 1 else ""
    title = Text(f"{summary['scenario']}: ", style="bold")
    title.append(summary["status"], style="green" if summary["status"] == "ok" else "red")
    title.append(f" ({loops}{summary['duration']:g} s, {summary['ticks']} ticks, {summary['clock']})", "not bold")

    tracking = table("Tracking error", "RMSE", "settled RMSE", "settled peak")
    for j, output in enumerate(summary["outputs"]):
        errors = (figure(summary[key][j]) for key in ("rmse", "rmse_settled", "peak_error_settled"))
        tracking.add_row(f"{output['name']} ({output['unit']})" if output["unit"] else output["name"], *errors)

    links, traffic = summary["links"].values(), table("Traffic", *summary["links"])
    rows = {
        "messages": lambda link: f"{link['sent']:,}",
        "bytes": lambda link: f"{link['bytes']:,}",
        "triggers per channel": lambda link: " / ".join(map(str, link["triggers"])),
        "saving against every tick": lambda link: figure(link["saving_vs_every_tick"], ".1%"),
        "delay, p50 / p99 (ms)": lambda link: _pair(link["delay_ms"]["p50"], link["delay_ms"]["p99"]),
    }
    if any(link["lost"] or link["asked"]["delay_ms"] or link["asked"]["loss"] for link in links):
        rows["mean delay, asked / measured (ms)"] = lambda link: _pair(
            link["asked"]["delay_ms"], link["delay_ms"]["mean"]
        )
        rows["loss, asked / measured"] = lambda link: _pair(link["asked"]["loss"], link["loss"], ".1%")
    for name, cell in rows.items():
        traffic.add_row(name, *map(cell, links))
    return Group(title, "", tracking, "", traffic, "", *_remarks(summary))


def _pair(first: float | None, second: float | None, pattern: str = ".2f") -> str:
    return f"{figure(first, pattern)} / {figure(second, pattern)}"


def _remarks(summary: Summary) -> list[str]:
    latency = summary["loop_latency_ms"]
    remarks = [f"Loop latency, p50 / p99: {_pair(latency['p50'], latency['p99'])} ms"]
    if channel := summary.get("channel"):
        remarks.append(f"Channel busy {figure(channel['utilisation'], '.0%')} of the time")
    counts = {
        "Ticks missed": summary["missed_ticks"],
        "Ticks failed safe": summary["failsafe_ticks"],
        "Ticks saturated": summary["saturated_ticks"],
        "Ticks outside the safe range": summary["unsafe_ticks"],
        "Messages ignored": sum(summary["ignored"].values()),
        "Gaps in the record": summary.get("telemetry_gaps"),
    }
    return remarks + [f"{name}: {count:,}" for name, count in counts.items() if count]
