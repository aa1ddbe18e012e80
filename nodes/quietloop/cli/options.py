"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from quietloop.errors import InputError

if TYPE_CHECKING:
    from quietloop.scenario import Scenario

Source = Annotated[str, Argument(metavar="[SCENARIO]", help="A bundled name, a TOML file or a run's folder.")]
Folder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Sets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any dotted key. May be repeated.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="A new or empty folder. [default: a new one in runs/]")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Workers = Annotated[int | None, Option(metavar="N", help="Local processes. [default: all cores, if that is faster]")]
Broker = Annotated[str | None, Option(metavar="mqtt://HOST:PORT", envvar="QUIETLOOP_BROKER", help="The broker.")]
BrokerOrPrivate = Annotated[
    str | None, Option("--broker", metavar="mqtt://HOST:PORT", help="[default: a private one on loopback]")
]
Loop = Annotated[str | None, Option(metavar="NAME", help="The loop's name in its topics.")]
Arm = Annotated[bool, Option("--arm", help="Let the rig's motors turn. Without this they stay off.")]
Metrics = Annotated[
    str | None, Option(metavar="[HOST:]PORT", help="Serve metrics for Prometheus. [default host: 127.0.0.1]")
]


def load(source: str, sets: list[str] | None) -> "Scenario":
    from quietloop.scenario.loading import load, parse_overrides

    return load(source, parse_overrides(sets or ()))


def seconds(option: str, text: str) -> float:
    from quietloop.parts.units import TIME, quantity

    try:
        return quantity(text, TIME)
    except ValueError as error:
        raise InputError(f"{option} {text}: {error}") from None
