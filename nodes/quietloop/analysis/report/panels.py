"""A figure of panels, one above the other, that share the time axis."""

import base64
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quietloop.analysis.page import BLUE, thin

_STYLES: dict[str, dict[str, Any]] = {
    "line": {"mode": "lines"},
    "dashed": {"mode": "lines", "line": {"dash": "6px,4px"}},
    "steps": {"mode": "lines", "line": {"shape": "hv", "width": 1.2}},
    "dots": {"mode": "markers", "marker": {"size": 3.5}},
    "ticks": {"mode": "markers", "marker": {"symbol": "line-ns-open", "size": 11}},
    "crosses": {"mode": "markers", "marker": {"symbol": "x-thin-open", "size": 7}},
}
MARKS = 1000
"""The most markers of a curve. Each is an element of the page, and so is slow to draw."""


class Curve(NamedTuple):
    name: str
    t: NDArray[Any]
    y: NDArray[Any]
    color: str = BLUE
    style: Literal["line", "dashed", "steps", "dots", "ticks", "crosses"] = "line"


class Panel(NamedTuple):
    label: str
    curves: Sequence[Curve]
    axis: dict[str, Any] = {}  # noqa: RUF012
    """Plotly's settings for the vertical axis."""


class Stack(NamedTuple):
    name: str
    caption: str
    panels: Sequence[Panel]
    panel_height: int = 170
    span: float = math.inf
    """Only the last so many seconds are drawn."""

    def figure(self, start: float, end: float, points: int) -> dict[str, Any]:
        """The times from `start` to `end`, with at most `points` for each curve."""
        traces, named, start = [], set[str](), max(start, end - self.span)
        layout = {
            "grid": {"rows": len(self.panels), "columns": 1, "ygap": 0.14},
            "height": 110 + self.panel_height * len(self.panels),
            "margin": {"l": 90},
            "legend": {"y": 1},
            "xaxis": {"title": {"text": "time (s)"}, "range": [start, end]},
        }
        for number, panel in enumerate(self.panels, 1):
            suffix = str(number) if number > 1 else ""
            title = panel.label if len(panel.label) < 22 else panel.label.replace(" (", "\n(")
            layout[f"yaxis{suffix}"] = {"title": {"text": title}, **panel.axis}
            for curve in panel.curves:
                legend = {"name": curve.name, "legendgroup": curve.name, "showlegend": curve.name not in named}
                traces.append(_trace(curve, start, end, points) | legend | {"yaxis": f"y{suffix}"})
                named.add(curve.name)
        return {"data": traces, "layout": layout | {"showlegend": len(named) > 1}}


def _trace(curve: Curve, start: float, end: float, points: int) -> dict[str, Any]:
    style = _STYLES[curve.style]
    is_line = style["mode"] == "lines"
    first, last = int(curve.t.searchsorted(start)), int(curve.t.searchsorted(end, side="right"))
    first = max(0, first - 1) if curve.style == "steps" else first  # What was in force at the start.
    t, y = curve.t[first:last], curve.y[first:last]
    if curve.style == "steps" and len(t):
        changes = np.append(True, y[1:] != y[:-1])
        t, y = np.append(t[changes], end), np.append(y[changes], y[-1])
    if curve.style in ("ticks", "crosses"):  # These mark moments: keep one for each spot on the page.
        _, kept = np.unique(((t - start) / (end - start) * min(points, MARKS)).astype(int), return_index=True)
        t, y = t[kept], y[kept]
    else:
        t, y = thin(t, y, points if is_line else min(points, MARKS))
    pen = "line" if is_line else "marker"
    return style | {"x": _packed(t, "f8"), "y": _packed(y, "f4"), pen: {**style.get(pen, {}), "color": curve.color}}


def _packed(values: NDArray[Any], dtype: str) -> dict[str, str]:
    with np.errstate(over="ignore"):  # A diverged value is left out.
        return {"dtype": dtype, "bdata": base64.b64encode(values.astype(f"<{dtype}").tobytes()).decode()}
