"""A fit as tables, for the terminal too, and as a page with plots."""

import math
from typing import Any

import numpy as np

from quietloop.analysis.identify.result import MODELS, Identification
from quietloop.analysis.identify.windows import WINDOW
from quietloop.analysis.page import BLUE, GREY, INK, ORANGE, Page, thin
from quietloop.native import Vector
from quietloop.record.overview import Table, figure, label

SHOWN_WINDOWS = 30


def errors(result: Identification) -> Table:
    rows = []
    for model, name in MODELS.items():
        pitch, yaw = np.degrees(result.holdout_rmse(model))
        rows.append([name, *(f"{error:.2f}" for error in (pitch, yaw, math.hypot(pitch, yaw) / math.sqrt(2)))])
    return ["RMS error (deg)", "pitch", "yaw", "both"], rows


def parameters(result: Identification) -> Table:
    rows = []
    for name, (value, margin, unit, determined) in result.parameters.items():
        figures = figure(value), figure(margin, ".2g"), figure(getattr(result.vendor, name, None))
        rows.append([label(name, unit), *figures, "yes" if determined else "no"])
    return ["Parameter", "fitted", "+/- (95 %)", "Quanser", "determined"], rows


def method(result: Identification) -> str:
    return (
        f"Fitted to the first half of {result.flight.times[-1]:.1f} s. The errors are over {len(result.holdout)} "
        f"windows of {WINDOW:g} s in the second half, each predicted from its starting motion and the voltages."
    )


def doubts(result: Identification) -> str:
    inertias = f"No flight determines the inertias, so they are those of the {result.rig}."
    if not result.undetermined:
        return inertias
    return (
        f"This flight does not determine {', '.join(result.undetermined)}; "
        f"larger and quicker steps, on each axis by itself, would help. {inertias}"
    )


def report(result: Identification) -> Page:
    page = Page(f"Model of an {result.rig}, fitted to a flight", result.log.name)
    if result.warning:
        page.callout(result.warning, warning=True)
    page.heading("Prediction").text(method(result)).table(*errors(result))
    count = min(len(result.holdout), SHOWN_WINDOWS)
    caption = f"{count} of the {len(result.holdout)} test windows. A dot marks where a prediction starts."
    for axis, name in enumerate(("pitch", "yaw")):
        page.figure(_prediction(result, axis, name), caption, name=name)
    page.heading("Parameters").table(*parameters(result)).text(doubts(result))
    page.listing("scenario.toml", result.toml())
    page.heading("Flight")
    flight = result.flight
    angles = [
        _line(name, *thin(flight.times, np.degrees(y)))
        for name, y in zip(("pitch", "yaw"), flight.angles.T, strict=True)
    ]
    volts = [
        _line(name, *thin(flight.volt_times, y)) for name, y in zip(("front", "tail"), flight.volts.T, strict=True)
    ]
    tested = {"type": "rect", "x0": flight.times[-1] / 2, "x1": flight.times[-1], "yref": "paper", "y0": 0, "y1": 1}
    tested |= {"fillcolor": GREY, "opacity": 0.12, "line": {"width": 0}}
    for lines, title in ((angles, "angle (deg)"), (volts, "voltage (V)")):
        page.figure(_figure(lines, title, shapes=[tested]), "The fit never saw the shaded half.", name=title)
    return page


def _prediction(result: Identification, axis: int, name: str) -> dict[str, Any]:
    def apart(windows: Vector) -> Vector:
        """One curve, which breaks after each window."""
        return np.pad(windows[:SHOWN_WINDOWS], ((0, 0), (0, 1)), constant_values=np.nan).ravel()

    holdout, times = result.holdout, apart(result.holdout.times)
    curves = (
        (MODELS["nominal"], result.predictions["nominal"], ORANGE),
        ("Measured", holdout.angles, INK),
        (MODELS["fitted"], result.predictions["fitted"], BLUE),
    )
    lines = [_line(model, times, apart(np.degrees(y[..., axis])), line={"color": color}) for model, y, color in curves]
    starts = holdout.starts[:SHOWN_WINDOWS], np.degrees(holdout.motion[:SHOWN_WINDOWS, axis])
    lines.append(_line("start", *starts, mode="markers", marker={"color": INK}, showlegend=False))
    return _figure(lines, f"{name} (deg)")


def _line(name: str, x: Vector, y: Vector, **style: Any) -> dict[str, Any]:
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, **style}


def _figure(lines: list[dict[str, Any]], title: str, **layout: Any) -> dict[str, Any]:
    axes = {"xaxis": {"title": {"text": "time (s)"}}, "yaxis": {"title": {"text": title}}}
    return {"data": lines, "layout": {"height": 320, **axes, **layout}}
