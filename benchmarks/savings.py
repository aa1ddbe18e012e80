"""Regenerates the frontier picture, the README's comparison table and the table in docs/savings.md.

    python benchmarks/savings.py

A table goes between the comments `<!-- NAME -->` and `<!-- /NAME -->` of its page.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

import quietloop
from quietloop.analysis.compare import figures, words
from quietloop.analysis.compare.schemes import periodic
from quietloop.analysis.compare.search import slowest_period
from quietloop.analysis.compare.trials import Trials
from quietloop.analysis.page import BLUE, GREEN, GREY, INK, ORANGE, RED

ROOT = Path(__file__).parents[1]
PICTURE = "docs/frontier.svg"
SCENARIOS = {"adet": "the paper's endless sine", "hover": "hovers, steps and gusts over a slow link"}
MARKS = {
    "every_tick": ("every tick", "s", GREY),
    "matched_periodic": ("slowest periodic that tracks as well", "D", ORANGE),
    "printed_adet": ("ADET as printed", "o", RED),
    "send_on_delta": ("send-on-delta", "^", GREEN),
    "scenario": ("ADET with a floor", "*", BLUE),
}
VARIANTS = {
    "2 ms each way": {"network.delay": "2ms"},
    "10 ms each way": {"network.delay": "10ms"},
    "gusts three times as strong": {"plant.disturbance.amplitude": 3},
    "an endless sine for the steps": {"reference": {"kind": "sine", "amplitude": ["18deg", "12deg"]}},
    "a sensor that sends on change": {"sensor.trigger": "on-change"},
    "send-on-delta at 0.4 V for ADET": {
        "controller.trigger": {"kind": "send-on-delta", "delta": 0.4, "per_channel": False}
    },
}

Result = dict[str, Any]


def draw(results: dict[str, Result]) -> Figure:
    figure = Figure(figsize=(9, 3.9), layout="constrained")
    panels = figure.subplots(1, len(results), sharex=True, sharey=True)
    for panel, (name, result) in zip(panels, results.items(), strict=True):
        tried = [run for run in result["matched_periodic"]["tried"] if run["status"] == "ok"]
        curve = np.array([(run["messages"] / result["duration"], max(run["rmse_settled"])) for run in tried])
        panel.loglog(*curve.T, ".-", color=GREY, linewidth=1, markersize=3, label="periodic, each period")
        for key, (label, marker, color) in MARKS.items():
            if mean := result["schemes"][key]["mean"]:
                place = mean["messages"]["total"] / result["duration"], max(mean["rmse_settled"])
                panel.plot(*place, marker, color=color, markersize=13 if key == "scenario" else 7, label=label)
        panel.set_title(f"{name}: {SCENARIOS[name]}", loc="left", fontsize=11)
        panel.set_xlabel("messages a second, both links")
        panel.grid(color="#e9edf1")
        panel.spines[["top", "right"]].set_visible(False)
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_formatter(NullFormatter())
    panels[0].set_ylabel("settled RMSE, worse axis (rad)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def comparison(results: dict[str, Result]) -> str:
    rows = []
    for name, result in results.items():
        columns = {
            "Messages a second": lambda scheme, result=result: rate(result, scheme),
            "Pitch RMSE (rad)": words.estimate("rmse_settled", 0),
            "Yaw RMSE (rad)": words.estimate("rmse_settled", 1),
            "Extra delay tolerated (ms)": words.margin,
        }
        cells = dict(zip(result["schemes"], words.table(result, "", columns).rows, strict=True))
        rows.append([f"**`{name}`**: {MARKS['scenario'][0]}", *cells["scenario"][1:]])
        rows += [cells[key] for key in MARKS if key != "scenario"]
    verdicts = "\n".join(f"- `{name}`{result['verdict'].removeprefix(name)}" for name, result in results.items())
    seeds = len(results["adet"]["seeds"])
    method = (
        f"Both links, in simulation; means over {seeds} seeds with 95 % intervals. "
        "`python benchmarks/savings.py` regenerates this, and [docs/savings.md](docs/savings.md) has the method."
    )
    picture = f"![Tracking error against messages a second, for periodic and event-triggered sending]({PICTURE})"
    return "\n\n".join([picture, markdown(["", *columns], rows), verdicts, method])


def variants() -> str:
    rows, trials = [], Trials(3)
    for name, overrides in VARIANTS.items():
        scenario = quietloop.load("hover", overrides)
        runs = trials.run_all(scenario)
        match = slowest_period(partial(periodic, scenario), scenario, runs, trials)
        own, cells = figures.describe(runs), ["none", "-"]
        if match.period:
            saving = figures.saving(own, figures.describe(match.runs))
            shown = f"{100 * saving['messages']:.0f} ± {100 * saving['ci95']['messages']:.0f} %"
            cells = [words.milliseconds(match.period), shown]
        rows.append([name, rate(runs[0], own), *cells])
    return markdown(["`hover`, on three seeds", "Messages a second", "Matched period", "Saved against it"], rows)


def rate(result: Result, scheme: Result) -> str:
    return f"{scheme['mean']['messages']['total'] / result['duration']:.0f}" if scheme["mean"] else "diverged"


def write_between(page: Path, name: str, text: str) -> None:
    marked = f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
    pattern = re.compile(f"<!-- {name} -->.*<!-- /{name} -->", re.DOTALL)
    content, found = pattern.subn(lambda _: marked, page.read_text(encoding="utf-8"))
    if not found:
        raise SystemExit(f"{page}: add the comments <!-- {name} --> and <!-- /{name} --> where the table belongs")
    page.write_text(content, encoding="utf-8")


def main() -> None:
    results = {name: quietloop.compare(name).summary for name in SCENARIOS}
    with mpl.rc_context({"svg.hashsalt": "quietloop", "svg.fonttype": "none", "text.color": INK}):
        draw(results).savefig(ROOT / PICTURE, metadata={"Date": None, "Creator": None})
    write_between(ROOT / "README.md", "comparison", comparison(results))
    write_between(ROOT / "docs/savings.md", "variants", variants())


if __name__ == "__main__":
    main()
