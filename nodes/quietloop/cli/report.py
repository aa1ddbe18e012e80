"""`quietloop report`"""

from pathlib import Path
from typing import Annotated

from typer import Option, launch

from quietloop.cli import options


def report(
    folder: options.Folder,
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: report.html in the run's folder]")] = None,
    loop: Annotated[int, Option(metavar="N", help="Which of several loops to draw.")] = 0,
    start: Annotated[str, Option("--from", metavar="TIME", help="Draw from this time on.")] = "0s",
    end: Annotated[str, Option("--to", metavar="TIME", help="Draw up to this time.", show_default=False)] = "inf",
    show: Annotated[bool, Option("--open", help="Open the report in a browser.")] = False,
) -> None:
    """Draw a run as one HTML file that works offline."""
    from quietloop.analysis.report import report

    path = report(folder, out, loop=loop, start=options.seconds("--from", start), end=options.seconds("--to", end))
    print(path)
    if show:
        launch(path.resolve().as_uri())
