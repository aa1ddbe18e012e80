"""What a run's report draws. All of it follows from the record's columns, so it suits any plant."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from quietloop.analysis.page import BLUE, GREEN, GREY, INK, ORANGE, RED
from quietloop.analysis.report.panels import Curve, Panel, Stack
from quietloop.record.overview import label
from quietloop.record.run import Columns, Run

CLOSE_UP = 200
"""Ticks, few enough that single commands can be told apart."""
PALE = "#bcc4cc"
LOG = {"type": "log", "exponentformat": "none", "minorloglabels": "complete", "dtick": "D2"}
COLORS = {"uplink": BLUE, "downlink": ORANGE}
SENDERS = {"uplink": ("sensor", "measured", "sample"), "downlink": ("controller", "demand", "command")}
"""For each link, the sender's table, and the prefixes of what it could send and of what it last sent."""


class Sections:
    def __init__(self, run: Run) -> None:
        self.summary, self.units, self.table = run.summary, run.units, cache(run.table)
        self.plant = self.table("plant")
        self.outputs, self.inputs = ([each["name"] for each in run.summary[key]] for key in ("outputs", "inputs"))
        self.sends_plans = f"surprise.{self.outputs[0]}" in self.units
        messages = self.table("messages")
        self.links = {link: _where(messages, messages["link"] == link) for link in COLORS} if messages else {}

    def all(self) -> dict[str, list[Stack]]:
        """The figures under each heading. Those with nothing to show are left out."""
        sections = {
            "Tracking": self.tracking(),
            "Commands": self.commands(),
            "Events": self.events(),
            "Thresholds": self.surprise() if self.sends_plans else self.thresholds(),
            "Latency": self.latency(),
            "Learning and estimates": self.inner_signals(),
            "Shared channel": self.channel(),
        }
        filled = {heading: [stack for stack in stacks if stack.panels] for heading, stacks in sections.items()}
        return {heading: stacks for heading, stacks in filled.items() if stacks}

    def tracking(self) -> Iterator[Stack]:
        plant, t = self.plant, self.plant["time"]
        outputs, errors = [], []
        for name in self.outputs:
            reference, error = plant[f"reference.{name}"], plant[f"error.{name}"]
            axis = label(name, unit := self.units[f"error.{name}"])
            curves = Curve("output", t, reference + error), Curve("reference", t, reference, INK, "dashed")
            outputs.append(Panel(axis, curves))
            errors.append(Panel(label(f"{name} error", unit), [Curve("error", t, error, RED)]))
        yield Stack("tracking", "The true outputs and their references.", outputs)
        yield Stack("error", "Each true output less its reference.", errors)
        columns = list(plant)
        states = columns[columns.index("unsafe") + 1 : columns.index(self.inputs[0])]
        # A rig logs NaN for the states that it does not measure.
        others = [name for name in states if name not in self.outputs and np.isfinite(plant[name]).any()]
        panels = [Panel(self._label(name), [Curve("state", t, plant[name])]) for name in others]
        yield Stack("states", "The plant's other states.", panels, 140)

    def commands(self) -> Iterator[Stack]:
        controller, applied = self.table("controller"), self.table("inputs") or self.plant
        panels = []
        for name in self.inputs:
            curves = [
                Curve(legend, controller["time"], controller[column], color, "steps")
                for legend, column, color in (("computed", f"demand.{name}", PALE), ("sent", f"command.{name}", ORANGE))
                if column in controller
            ]
            curves.append(Curve("applied", applied["time"], applied[name], BLUE, "steps"))
            panels.append(Panel(self._label(name), curves))
        caption = "What reached the plant after delay, loss and saturation"
        caption += "." if self.sends_plans else ", beside what the controller computed and what it last sent."
        yield Stack("commands", caption, panels, 200)
        if len(self.plant["time"]) > 4 * CLOSE_UP:
            span = CLOSE_UP * self.summary["period"]
            yield Stack("commands close up", f"The same, for the last {span:g} s.", panels, span=span)

    def events(self) -> Iterator[Stack]:
        rasters, gaps, totals = [], [], []
        for link, messages in self.links.items():
            t, rows, curves = messages["time"], list(self.summary["links"][link]["channels"]), []
            if len(rows) > 1 and np.isin(messages["fired"], (0, 2 ** len(rows) - 1)).all():
                rows = ["all channels"]
            for row in range(len(rows)):
                fired = t[(messages["fired"] >> row) & 1 == 1]
                curves.append(Curve(f"{link} event", fired, np.full(len(fired), row), COLORS[link], "ticks"))
            is_lost = ~np.isin(messages["fate"], ("delivered", "in_flight"))
            marks = {kind.replace("_", "-"): messages["kind"] == kind for kind in ("keep_alive", "retry", "ack")}
            for name, chosen in (marks | {"lost": is_lost}).items():
                if chosen.any():
                    at = t[chosen], np.full(chosen.sum(), len(rows))
                    curves.append(
                        Curve(name, *at, RED, "crosses") if name == "lost" else Curve(name, *at, GREY, "ticks")
                    )
                    rows.append(name)
            axis = {"tickvals": list(range(len(rows))), "ticktext": rows, "range": [len(rows) - 0.5, -0.5]}
            rasters.append(Panel(link, curves, axis | {"showgrid": False}))
            has_gap = messages["gap"] > 0
            gaps.append(Curve(link, t[has_gap], 1e3 * messages["gap"][has_gap], COLORS[link], "dots"))
            totals.append(Curve(link, t, np.arange(1, len(t) + 1), COLORS[link]))
        if not rasters:
            return
        height = max(150, 20 * max(len(panel.axis["tickvals"]) for panel in rasters))
        yield Stack("events", "When each channel fired, and the link's other messages.", rasters, height)
        ends = self.plant["time"][[0, -1]]
        every_tick = Curve("one at every tick", ends, (ends - ends[0]) / self.summary["period"] + 1, INK, "dashed")
        panels = [
            Panel("time between events (ms)", gaps, LOG),
            Panel("messages", [*totals, every_tick], {"tickformat": ",d"}),
        ]
        yield Stack("time between events", "The time since the event before, and the messages so far.", panels, 210)

    def thresholds(self) -> Iterator[Stack]:
        for link, (sender, offered, held) in SENDERS.items():
            table, panels = self.table(sender), []
            for name in self.summary["links"][link]["channels"] if table else ():
                t, threshold = table["time"], table[f"{held}_threshold.{name}"]
                if (threshold > 0).any():
                    with np.errstate(invalid="ignore"):
                        deviation = abs(table[f"{offered}.{name}"][1:] - table[f"{held}.{name}"][:-1])
                    curves = Curve("deviation", t[1:], deviation, COLORS[link]), Curve("threshold", t, threshold, INK)
                    panels.append(Panel(label(name, self.units[f"{held}.{name}"]), curves))
            caption = f"The deviation at which the {link}'s trigger fires, and how far the unquantized value is from "
            yield Stack(f"{link} threshold", caption + "the one last sent.", panels)

    def surprise(self) -> Iterator[Stack]:
        """A predictive loop's sensor keeps the threshold of output j in its channel j."""
        table, panels = self.table("sensor"), []
        for output, channel in zip(self.outputs, self.summary["links"]["uplink"]["channels"], strict=False):
            if table and (threshold := table[f"sample_threshold.{channel}"]).any():
                t, surprise = table["time"], abs(table[f"surprise.{output}"])
                curves = Curve("surprise", t, surprise), Curve("threshold", t, threshold, INK)
                axis = {"range": [0, 2 * threshold.max()]}  # The surprise before the first plan would dwarf the rest.
                panels.append(Panel(label(output, self.units[f"surprise.{output}"]), curves, axis))
        caption = "How far the error is from what the plan expects, and the surprise at which the sensor sends. "
        yield Stack("surprise", caption + "Double-click to see larger peaks.", panels)

    def latency(self) -> Iterator[Stack]:
        delays = []
        if inputs := self.table("inputs"):
            answers = _where(inputs, np.isfinite(inputs["latency"]))
            delays.append(Curve("loop latency", answers["time"], 1e3 * answers["latency"], GREEN, "dots"))
        for link, messages in self.links.items():
            arrived = _where(messages, np.isfinite(messages["arrival"]))
            delay = 1e3 * (arrived["arrival"] - arrived["time"]).round(9)
            delays.append(Curve(f"{link} delay", arrived["time"], delay, COLORS[link], "dots"))
        age = Curve("age of the command", self.plant["time"], 1e3 * self.plant["command_age"], GREY)
        panels = [Panel("age of the command (ms)", [age], {"rangemode": "tozero"})]
        caption = "The age of the command in force, at each tick."
        if any(curve.y.any() for curve in delays):
            panels.insert(0, Panel("latency (ms)", delays, {"rangemode": "tozero"}))
            caption = f"Loop latency runs from a sample to the input that it causes. Below: {caption.lower()}"
        else:
            caption += " No message was delayed, so the loop's latency is zero."
        yield Stack("latency", caption, panels, 200)

    def inner_signals(self) -> Iterator[Stack]:
        table = self.table("controller")
        panels = [
            Panel(
                self._label(column).removeprefix("controller."), [Curve("value", table["time"], table[column], GREEN)]
            )
            for column in table
            if column.startswith("controller.")
        ]
        yield Stack("learning", "The inner signals that the controller reports.", panels, 150)

    def channel(self) -> Iterator[Stack]:
        if table := self.table("channel"):
            wait = Panel("wait (ms)", [Curve("wait", table["time"], 1e3 * table["wait"], BLUE, "dots")])
            queue = Panel("messages queued", [Curve("queue", table["time"], table["queued"], GREY, "steps")])
            yield Stack(
                "channel", "How long each message waited for the medium, and the queue behind it.", [wait, queue]
            )

    def _label(self, column: str) -> str:
        return label(column, self.units[column])


def _where(table: Columns, chosen: np.ndarray[tuple[int], np.dtype[np.bool_]]) -> Columns:
    return {name: column[chosen] for name, column in table.items()}
