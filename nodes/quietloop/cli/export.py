"""`quietloop export`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from quietloop.cli import options


def export(
    folder: options.Folder,
    to: Annotated[str, Option(metavar="csv|mat|parquet", help="The files' format.")] = "csv",
    out: Annotated[Path | None, Option(metavar="DIR", help="[default: export/ in the run's folder]")] = None,
) -> None:
    """Write a run's signals and messages for a spreadsheet, MATLAB or pandas."""
    from quietloop.analysis.export import export

    print(*export(folder, to, out), sep="\n")
