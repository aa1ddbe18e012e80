"""`quietloop scenarios`"""

import tomllib
from typing import Annotated

from typer import Argument, Option

from quietloop.cli import options


def scenarios(
    name: Annotated[str | None, Argument(help="The one to print.")] = None,
    full: Annotated[bool, Option("--full", help="Print every key, with its default.")] = False,
) -> None:
    """List the bundled scenarios, or print one to copy."""
    from quietloop.scenario.loading import bundled, locate

    if name is not None:
        scenario = options.load(name, None)
        print(scenario.toml() if full else locate(name).read_text(encoding="utf-8-sig"), end="")
        return
    names = bundled()
    for known, path in names.items():
        description = tomllib.loads(path.read_text(encoding="utf-8"))["description"]
        print(f"{known:{max(map(len, names))}}  {description}")
