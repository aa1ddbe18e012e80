"""A comparison's page."""

from typing import Any

from quietloop.analysis.compare import words
from quietloop.analysis.compare.figures import Figures
from quietloop.analysis.compare.schemes import BASELINES
from quietloop.analysis.frontier import LOG_AXIS, frontier
from quietloop.analysis.page import COLORS, GREY, INK, RED, Page
from quietloop.record.overview import label
from quietloop.scenario import Scenario

SYMBOLS = ("star", "square", "diamond", "circle", "triangle-up", "triangle-down", "cross", "x")


def page(result: Figures, scenario: Scenario) -> Page:
    made = Page(f"Comparison of {scenario.name}", scenario.description)
    made.callout(result["verdict"], warning=result["status"] != "ok")
    if caveat := words.caveat(result):
        made.text(caveat)
    made.heading("Error against traffic")
    for j, output in enumerate(result["outputs"]):
        caption = "Lower and further left is better. Marks are means with 95 % intervals, and lines are the first seed."
        made.figure(frontier(_traces(result, j), label(**output)), caption, name=f"frontier {output['name']}")

    made.heading("Figures").text(words.method(result))
    for title, header, rows in words.tables(result):
        made.table([title, *header], ([cell.replace(" ", "\N{NO-BREAK SPACE}") for cell in row] for row in rows))

    if result["status"] == "ok":
        made.heading("The search for a matched period")
        for baseline in (baseline for baseline in BASELINES if baseline.key in result):
            caption = f"{baseline.label}: every period that was tried, on the first seed. A gap is a run that diverged."
            made.figure(_search(result, result[baseline.key]), caption, name=f"search {baseline.key}")
    return made.listing("The scenario", scenario.toml())


def _traces(result: Figures, j: int) -> list[dict[str, Any]]:
    traces, seconds = list[Figures](), result["duration"]
    for baseline, dash in zip(BASELINES, ("solid", "dot", "dash"), strict=False):
        if tried := [run for run in result.get(baseline.key, {}).get("tried", []) if run["status"] == "ok"]:
            traces.append(
                {
                    "name": f"{baseline.label.removeprefix('matched ')}, each period",
                    "x": [run["messages"] / seconds for run in tried],
                    "y": [run["rmse_settled"][j] for run in tried],
                    "text": [words.milliseconds(run["period"]) for run in tried],
                    "mode": "lines+markers",
                    "line": {"color": GREY, "dash": dash},
                    "marker": {"size": 4},
                }
            )
    for i, scheme in enumerate(scheme for scheme in result["schemes"].values() if not scheme["diverged"]):
        mean, spread = scheme["mean"], scheme["ci95"]
        traces.append(
            {
                "name": scheme["label"],
                "x": [mean["messages"]["total"] / seconds],
                "y": [mean["rmse_settled"][j]],
                "error_x": {"array": [(spread["messages"]["total"] or 0) / seconds], "width": 0},
                "error_y": {"array": [spread["rmse_settled"][j] or 0], "width": 0},
                "mode": "markers",
                "marker": {
                    "color": COLORS[(i - 1) % len(COLORS)] if i else INK,
                    "size": 10 if i else 15,
                    "symbol": SYMBOLS[i % len(SYMBOLS)],
                },
                "zorder": 1 if i else 2,
            }
        )
    return traces


def _search(result: Figures, search: Figures) -> dict[str, Any]:
    own, tried = result["schemes"]["scenario"]["runs"][0]["rmse_settled"], search["tried"]
    periods = [1e3 * run["period"] for run in tried]
    traces = [
        {
            "name": output["name"],
            "x": periods,
            "y": [run["rmse_settled"][j] / own[j] if run["status"] == "ok" and own[j] else None for run in tried],
            "mode": "lines+markers",
        }
        for j, output in enumerate(result["outputs"])
    ]
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "line": {"color": INK, "width": 1}}
    shapes = [across | {"name": "as good as the scenario", "showlegend": True}]
    if search["period"]:
        place = {"yref": "paper", "y0": 0, "y1": 1, "x0": 1e3 * search["period"], "x1": 1e3 * search["period"]}
        style = {"line": {"color": RED, "width": 1, "dash": "dash"}, "showlegend": True}
        shapes.append({"type": "line", "name": f"matched: {words.milliseconds(search['period'])}", **place, **style})
    layout = {
        "showlegend": True,
        "shapes": shapes,
        "xaxis": {"title": {"text": "period (ms)"}},
        "yaxis": LOG_AXIS | {"title": {"text": "settled RMSE / the scenario's"}},
    }
    return {"data": traces, "layout": layout}
