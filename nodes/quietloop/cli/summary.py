"""A run's summary, for people."""

from rich.console import Group
from rich.text import Text

from quietloop.cli.terminal import table
from quietloop.record import Summary, overview
from quietloop.record.overview import figure


def live_figures(summary: Summary) -> str:
    errors = " / ".join(figure(error, ".2g") for error in summary["rmse"])
    sent = " / ".join(str(link["sent"]) for link in summary["links"].values())
    return f"{summary['duration']:.1f} s   RMSE {errors}   sent up / down {sent}"


def render(summary: Summary) -> Group:
    title = Text(f"{summary['scenario']}: ", style="bold")
    title.append(summary["status"], style="green" if summary["status"] == "ok" else "red")
    title.append(f" ({overview.extent(summary)})", "not bold")
    tracking, traffic = table(*overview.tracking(summary)), table(*overview.traffic(summary))
    return Group(title, "", tracking, "", traffic, "", *overview.remarks(summary))
