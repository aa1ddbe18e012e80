"""One HTML file that works offline, made of headings, text, tables and Plotly figures.

Every string that goes in is shown as text, in figures too, so callers never escape anything. The exception is
a figure's `hovertemplate` or `texttemplate`: keep users' text out of those, and refer to it as `%{text}`.
"""

import os
import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from quietloop.files import replacing

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
INK, GREY = "#1f2933", "#7b8794"

_AXIS = {
    "automargin": True,
    "exponentformat": "power",
    "gridcolor": "#e9edf1",
    "linecolor": GREY,
    "showline": True,
    "ticks": "outside",
    "title": {"standoff": 8},
    "zeroline": False,
}
LOOK = {
    "layout": {
        "colorway": COLORS,
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "hoverlabel": {"namelength": -1},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "margin": {"l": 70, "r": 20, "t": 40, "b": 50},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    },
    "data": {"scatter": [{"line": {"width": 1.5}}]},
}
"""The Plotly template of every figure."""

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_NOT_TEXT = {"bdata", "hovertemplate", "operation", "texttemplate"}


class Page:
    """Add blocks from top to bottom, then `save`. Each method returns the page."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._blocks: list[str] = []
        self._headings: list[str] = []

    def heading(self, text: str) -> Self:
        self._headings.append(text)
        return self._add(f'<h2 id="section-{len(self._headings)}">{escape(text)}</h2>')

    def text(self, text: str) -> Self:
        return self._add(f"<p>{escape(text)}</p>")

    def callout(self, text: str, *, warning: bool = False) -> Self:
        """A sentence that the reader must not miss."""
        return self._add(f'<p class="callout{" warning" * warning}">{escape(text)}</p>')

    def listing(self, label: str, text: str) -> Self:
        """Preformatted text, folded away under `label`."""
        return self._add(f"<details><summary>{escape(label)}</summary><pre>{escape(text)}</pre></details>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> Self:
        """The first `text_columns` are set flush left. Reals get three digits, and None or NaN a dash."""

        def line(tag: str, cells: Sequence[object]) -> str:
            starts = [f'<{tag} class="text">'] * text_columns + [f"<{tag}>"] * len(cells)
            shown = (f"{start}{escape(_cell(cell))}</{tag}>" for start, cell in zip(starts, cells, strict=False))
            return f"<tr>{''.join(shown)}</tr>"

        body = "\n".join(line("td", row) for row in rows)
        return self._add(f'<div class="table"><table><thead>{line("th", header)}</thead>{body}</table></div>')

    def figure(self, figure: dict[str, Any], caption: str = "", *, name: str = "figure") -> Self:
        """A Plotly figure as a dictionary. Its button saves it as `name`.svg."""
        drawn = _as_text(figure)
        drawn["layout"] = {"height": 380, **drawn.get("layout", {}), "template": LOOK}
        stem = re.sub(r"\W+", "-", name).strip("-").lower()
        return self._add(
            f'<figure data-name="{stem}"><div class="plot" style="height:{drawn["layout"]["height"]:d}px"></div>'
            f'<script type="application/json">{to_json_plotly(drawn)}</script>'  # Plotly escapes <, > and /.
            f"<figcaption><span>{escape(caption)}</span><button>Save as SVG</button></figcaption></figure>"
        )

    def html(self) -> str:
        style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
        links = (f'<a href="#section-{i}">{escape(text)}</a>' for i, text in enumerate(self._headings, 1))
        has_figures = any(block.startswith("<figure") for block in self._blocks)
        return "\n".join(
            [
                '<!doctype html><html lang="en"><head><meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{escape(self.title)}</title><style>{style}</style></head><body>",
                f"<header><h1>{escape(self.title)}</h1><p>{escape(self.subtitle)}</p>",
                f"<nav>{''.join(links) if len(self._headings) > 2 else ''}</nav></header><main>",
                *self._blocks,
                "</main>",
                f"<script>{get_plotlyjs()}</script><script>{script}</script>" if has_figures else "",
                "</body></html>\n",
            ]
        )

    def save(self, path: str | Path) -> Path:
        path = Path(path)
        file = Path(os.path.realpath(path))  # A link stays a link.
        with replacing(file.parent, f"{path}: cannot write the report") as draft:
            draft(file.name).write_text(self.html(), encoding="utf-8")
        return path

    def _add(self, block: str) -> Self:
        self._blocks.append(block)
        return self


def thin(x: NDArray[Any], y: NDArray[Any], points: int = 4000) -> tuple[NDArray[Any], NDArray[Any]]:
    """At most `points` of a curve: its two ends, and the lowest and highest point of each stretch between."""
    if len(y) <= points:
        return x, y
    width = -(-len(y) // max(1, points // 2 - 1))
    stretches = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
    is_finite = np.isfinite(stretches)
    lowest = np.where(is_finite, stretches, np.inf).argmin(1)
    highest = np.where(is_finite, stretches, -np.inf).argmax(1)
    starts = np.arange(0, len(y), width)
    kept = np.unique(np.concatenate([[0, len(y) - 1], starts + lowest, starts + highest]))
    return x[kept], y[kept]


def _cell(value: object) -> str:
    if value is None or value != value:
        return "\N{EN DASH}"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 999 < abs(float(value)) < 1e9 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) and not isinstance(value, bool) else str(value)


def _as_text(value: Any) -> Any:
    """Plotly reads tags and links in any label. Here a label is text, in which a newline breaks the line."""
    if isinstance(value, str):
        return escape(value, quote=False).replace("\n", "<br>")
    if isinstance(value, dict):
        return {key: item if key in _NOT_TEXT else _as_text(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return _as_text(value.tolist())
    return [_as_text(item) for item in value] if isinstance(value, list | tuple) else value
