# /// script
# requires-python = ">=3.11"
# dependencies = ["grafana-foundation-sdk==0.0.21"]
# ///
"""The source of the dashboard. After an edit, `uv run grafana/dashboard.py` writes dashboards/loop.json."""

import json
from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, Threshold, ThresholdsMode

PROMETHEUS = options.DataSourceRef(type_val="prometheus", uid="prometheus")


def figure(title: str, unit: str, query: str, below: str = "blue", **from_value: float) -> stat.Panel:
    """One current number. It has the colour `below`, until it reaches one in `from_value`."""
    steps = [Threshold(color=below), *(Threshold(value, color) for color, value in from_value.items())]
    panel = stat.Panel().title(title).unit(unit).span(4).height(4).datasource(PROMETHEUS)
    panel.thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
    panel.reduce_options(common.ReduceDataOptions().calcs(["last"]))
    return panel.with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())


def graph(title: str, unit: str, description: str, queries: dict[str, str], width: int = 8) -> timeseries.Panel:
    """Curves over time, from queries by their legends."""
    panel = timeseries.Panel().title(title).unit(unit).description(description).span(width).height(7)
    panel.datasource(PROMETHEUS).legend(common.VizLegendOptions().show_legend(True))
    for name, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(name).expr(query).legend_format(legend).range())
    return panel


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(quietloop_{counter}[$__rate_interval]))"


def spread(histogram: str, by: str = "") -> dict[str, str]:
    """The mean, which is exact, and the 99th percentile, which is as fine as the buckets."""
    mean = f"{rate(f'{histogram}_sum', by)} / {rate(f'{histogram}_count', by)}"
    worst = f"histogram_quantile(0.99, {rate(f'{histogram}_bucket', f'le, {by}' if by else 'le')})"
    return {"{{link}} mean" if by else "mean": mean, "{{link}} p99" if by else "p99": worst}


TICKS, MESSAGES = rate("ticks_total"), rate("messages_total", "link")
EVERY_TICK = "scalar(max(quietloop_sampling_rate_hertz))"
MISSED = rate('missed_ticks_total{role="any"}')
IGNORED = rate('ignored_messages_total{role="any"}', "cause")

# fmt: off
ROWS = {
    "Is the loop healthy?": [
        figure("Nodes up, of 6", "none", "sum(role:quietloop_node_up:max)", "red", green=6),
        figure("Alerts", "none", 'count(ALERTS{alertstate="firing"}) or vector(0)', "green", red=1),
        figure("Tick rate", "hertz", TICKS, "red", green=0.001),
        figure("Missed ticks", "percentunit", f"{MISSED} / {TICKS}", "green", orange=0.01, red=0.1),
        figure("On the safe input", "percentunit", f"{rate('failsafe_ticks_total')} / {TICKS}", "green", red=1e-6),
        figure("Saturated", "percentunit", f"{rate('saturated_ticks_total')} / {TICKS}", "green", orange=0.05),
        graph("Nodes", "none", "1 while a node is working and has its broker.",
              {"{{role}}": "role:quietloop_node_up:max"}),
        graph("Missed ticks a second", "none", "Ticks whose work did not finish within their period.",
              {"{{role}}": rate("missed_ticks_total", "role")}),
        graph("Loop latency", "s", "From a sample to the command that it caused, on the plant's clock.",
              spread("loop_latency_seconds")),
    ],
    "How much traffic is saved?": [
        graph("Saving", "percentunit", "Against sending every tick. Keep-alives count. Blank while a node is down.",
              {"{{link}}": f"1 - {MESSAGES} / {EVERY_TICK} unless on () role:quietloop_node_up:max == 0"}),
        graph("Messages a second", "none", "An event is a message that a trigger asked for.",
              {"{{link}} {{type}}": rate("messages_total", "link, type") + " > 0"}),
        graph("Data rate", "Bps", "Payload and MQTT framing.",
              {"{{link}}": rate("sent_bytes_total", "link")}),
        graph("Triggers a second", "none", "One event may fire several channels.",
              {"{{link}} {{channel}}": rate("triggers_total", "link, channel")}),
        graph("Time between events", "s", "Keep-alives do not count.",
              spread("event_interval_seconds", "link")),
        graph("Trigger threshold", "none", "The deviation at which a channel would fire, in its own unit.",
              {"{{link}} {{channel}}": "quietloop_trigger_threshold"}),
    ],
    "How well does it track?": [
        graph("Output and reference", "none", "In SI units, one point a second. The record has every tick.",
              {"{{signal}}": "quietloop_output", "{{signal}} reference": "quietloop_reference"}, width=12),
        graph("RMS error", "none", "Of the true output, over every tick of the last seconds.",
              {"{{signal}}": f"sqrt({rate('tracking_squared_error_total', 'signal')} / scalar({TICKS}))"}, width=12),
        graph("Input", "none", "What reaches the plant, one point a second.",
              {"{{signal}}": "quietloop_input"}, width=12),
        graph("Inside the controller", "none", "For CLINC, the nodes of its network and their weights' norm.",
              {"{{signal}}": "quietloop_controller_signal"}, width=12),
    ],
    "What is the network doing?": [
        graph("Link latency", "s", "One way: a message's time in the network node.",
              spread("link_latency_seconds", "link")),
        graph("Loss", "percentunit", "Messages lost, of those sent.",
              {"{{link}}": f"{rate('dropped_messages_total', 'link')} / {MESSAGES}"}),
        graph("Age of information", "s", "Of the controller's sample (uplink) and the command in force (downlink).",
              {"{{link}}": "quietloop_information_age_seconds"}),
        graph("Drops a second", "none", "By cause, on both links.",
              {"{{cause}}": rate("dropped_messages_total", "cause")}),
        graph("Ignored messages a second", "none", "They arrived, and a node had a reason not to use them.",
              {"{{cause}}": IGNORED}),
        graph("Channel utilisation", "percentunit", "Zero unless the scenario has a [channel].",
              {"{{link}}": rate("channel_busy_seconds_total", "link")}),
    ],
}
# fmt: on


def build() -> str:
    changes = (
        dashboard.AnnotationQuery()
        .name("Network changes")
        .datasource(PROMETHEUS)
        .expr("quietloop_network_changes_total > quietloop_network_changes_total offset $__interval")
        .step("1s")
        .title_format("The network changed")
        .icon_color("orange")
    )
    board = dashboard.Dashboard("quietloop").uid("quietloop").time("now-2m", "now").refresh("1s")
    board.timepicker(dashboard.TimePicker().refresh_intervals(["1s", "5s", "30s"]))
    board.tooltip(DashboardCursorSync.CROSSHAIR).annotation(changes)
    for question, panels in ROWS.items():
        board.with_row(dashboard.Row(question))
        for panel in panels:
            board.with_panel(panel)
    model = board.build()
    for number, panel in enumerate(model.panels, start=1):
        panel.id_val = number
    return json.dumps(model, cls=JSONEncoder, separators=(",", ":")) + "\n"


if __name__ == "__main__":
    (Path(__file__).parent / "dashboards" / "loop.json").write_text(build())
