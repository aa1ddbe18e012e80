"""A comparison for people: tables of text, which the terminal, the report and the README share, and a verdict."""

import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

from quietloop.analysis.compare.figures import HEADERS, Figures
from quietloop.analysis.compare.schemes import BASELINES
from quietloop.analysis.compare.search import HOLDS, LOST, NEAR
from quietloop.record.overview import label
from quietloop.scenario.network import LINKS


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def within(self, width: int) -> list["Table"]:
        """This table, cut between columns into pieces that fit a terminal."""
        columns = zip([self.title, *self.header], *self.rows, strict=True)
        names, *widths = (max(len(line) for cell in column for line in cell.split("\n")) for column in columns)
        count = max(1, sum(names + used <= width for used in accumulate(3 + size for size in widths)))
        piece = Table(self.title, self.header[:count], [row[: 1 + count] for row in self.rows])
        rest = Table(self.title, self.header[count:], [[row[0], *row[1 + count :]] for row in self.rows])
        return [piece, *rest.within(width)] if rest.header else [piece]


Cell = Callable[[Figures], str]


def tables(result: Figures) -> list[Table]:
    def traffic(key: str) -> dict[str, Cell]:
        return {link: estimate(key, link) for link in (*LINKS, "total")}

    def per(signals: str, key: str) -> dict[str, Cell]:
        return {label(**signal): estimate(key, i) for i, signal in enumerate(result[signals])}

    timing = {"least between\nevents, up / down": _least, "mean between\nevents, up / down": _mean_gap}
    made = [
        table(result, "Messages", traffic("messages")),
        table(result, "Bytes", traffic("bytes")),
        table(result, "Bytes with TCP/IP", traffic("bytes_with_headers")),
        table(result, "Settled RMSE", per("outputs", "rmse_settled")),
        table(result, "Settled peak error", per("outputs", "peak_error_settled")),
        table(result, "Control effort, RMS", per("inputs", "effort")),
        table(result, "Times (ms)", timing | {"extra delay\ntolerated": margin}),
        _savings(result),
    ]
    return [each for each in made if each.rows]


def table(result: Figures, title: str, columns: dict[str, Cell]) -> Table:
    """A row for each scheme."""
    rows = []
    for scheme in result["schemes"].values():
        if scheme["diverged"]:
            cells = [f"{scheme['diverged']} of {len(scheme['runs'])} diverged"] + ["-"] * (len(columns) - 1)
        else:
            cells = [cell(scheme) for cell in columns.values()]
        rows.append([scheme["label"], *cells])
    return Table(title, list(columns), rows)


def _savings(result: Figures) -> Table:
    names = {
        "messages": "messages",
        "bytes": "bytes",
        "bytes_with_headers": "with TCP/IP",
        "downlink_messages": "downlink only\n(the paper's view)",
    }
    rows = [
        [result["schemes"][key.removeprefix("vs_")]["label"]]
        + [_plus_minus(100 * shares[name], 100 * (shares["ci95"][name] or 0), 1) + " %" for name in names]
        for key, shares in result["saving"].items()
        if shares["messages"] is not None
    ]
    return Table("Saving against", list(names.values()), rows)


def method(result: Figures) -> str:
    seeds = len(result["seeds"])
    runs = f"Means over {seeds} seeds, ± 95 % confidence intervals," if seeds > 1 else "One seed,"
    loops = f" Traffic is that of all {result['loops']} loops." if result["loops"] > 1 else ""
    return (
        f"{runs} for {result['duration']:g} s, settled from {result['settle']:g} s.{loops} "
        f"Bytes are MQTT packets; TCP/IP adds {HEADERS} to each. The delay tolerated is the extra round trip "
        f"up to which the first seed's RMSE stays within {HOLDS} times the scheme's own (or the scenario's, if "
        f"larger), and within {LOST} times the scenario's."
    )


def caveat(result: Figures) -> str:
    """Where the error hardly depends on the period, a strict match flatters the scenario. Otherwise empty."""
    search = result["matched_periodic"]
    if (near := search["near_period"]) is None or near < 1.5 * (search["period"] or 0):
        return ""
    messages = next(run["messages"] for run in search["tried"] if run["period"] == near)
    own = result["schemes"]["scenario"]["runs"][0]["messages"]["total"]
    return (
        f"Note: on the first seed, sending every {milliseconds(near)} comes within {100 * (NEAR - 1):.0f} % of the "
        f"scenario's errors, with {messages:,} messages against its {own:,}."
    )


def verdict(result: Figures) -> str:
    """One plain sentence."""
    name, own, saving = result["scenario"], result["schemes"]["scenario"], result["saving"]
    if own["diverged"]:
        return f"{name} diverged in {own['diverged']} of {len(own['runs'])} runs, so it has no saving to report."
    opening = f"{name} sends {_than(saving['vs_every_tick'])} sending at every tick"
    period, shares, ending = result["matched_periodic"]["period"], saving["vs_matched_periodic"], ""
    for baseline in BASELINES[1:]:
        if its_period := result.get(baseline.key, {}).get("period"):
            ending += (
                f"; it sends {_than(saving[f'vs_{baseline.key}'])} {baseline.label} every {milliseconds(its_period)}"
            )
    if period is None:
        return f"{opening}, and no periodic sending that was tried tracks as well{ending}."
    joint = "but" if _sign(shares) != _sign(saving["vs_every_tick"]) else "and"
    matched = f"sending every {milliseconds(period)}, which tracks at least as well"
    return f"{opening}, {joint} {_than(shares)} {matched}{ending}."


def _sign(shares: Figures) -> int:
    """Zero where the confidence interval includes no saving at all."""
    share = shares["messages"] or 0
    return 0 if abs(share) <= max(shares["ci95"]["messages"] or 0, 0.005) else 1 if share > 0 else -1


def _than(shares: Figures) -> str:
    share = shares["messages"]
    if not _sign(shares):
        return "about as many messages as"
    if share <= -1:
        return f"{1 - share:.1f} times as many messages as"
    return f"{100 * abs(share):.{1 if share > 0.99 else 0}f} % {'fewer' if share > 0 else 'more'} messages than"


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:g} ms"


def estimate(key: str, item: Any) -> Cell:
    """Counts are whole, and other figures have three significant digits."""

    def cell(scheme: Figures) -> str:
        value, spread = scheme["mean"][key][item], scheme["ci95"][key][item]
        if not value:
            return "-" if value is None else "0"
        decimals = 0 if isinstance(item, str) else max(0, 2 - math.floor(math.log10(value)))
        return _plus_minus(value, spread, decimals) if decimals < 9 else f"{value:.2e}"

    return cell


def margin(scheme: Figures) -> str:
    return f"{'≥ ' if scheme['delay_margin_capped'] else ''}{1e3 * scheme['delay_margin']:g}"


def _plus_minus(value: float, spread: float | None, decimals: int) -> str:
    return f"{value:,.{decimals}f}" + (f" ± {spread:,.{decimals}f}" if spread and round(spread, decimals) else "")


def _least(scheme: Figures) -> str:
    gaps = zip(*(run["least_gap_ms"].values() for run in scheme["runs"]), strict=True)
    return _both([min((gap for gap in link if gap is not None), default=None) for link in gaps])


def _mean_gap(scheme: Figures) -> str:
    return _both(list(scheme["mean"]["mean_gap_ms"].values()))


def _both(gaps: list[float | None]) -> str:
    return " / ".join("-" if gap is None else f"{round(gap, 1):g}" for gap in gaps)
