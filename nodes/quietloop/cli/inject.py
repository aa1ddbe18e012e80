"""`quietloop inject`"""

from typing import Annotated, Any, Literal

from typer import Option

from quietloop.cli import options


def inject(
    delay: Annotated[str | None, Option(metavar="TIME", help="One way, such as 20ms.")] = None,
    jitter: Annotated[str | None, Option(metavar="TIME")] = None,
    distribution: Annotated[Literal["uniform", "normal", "pareto"] | None, Option(help="Of the jitter.")] = None,
    reorder: Annotated[bool | None, Option("--reorder/--in-order", help="May messages overtake?")] = None,
    loss: Annotated[str | None, Option(metavar="SHARE", help="Such as 5%.")] = None,
    burst: Annotated[float | None, Option(help="The mean length of a burst of losses.")] = None,
    duplicate: Annotated[str | None, Option(metavar="SHARE")] = None,
    outage: Annotated[bool | None, Option("--outage/--no-outage", help="Lose everything.")] = None,
    link: Annotated[Literal["uplink", "downlink"] | None, Option(help="[default: both]")] = None,
    duration: Annotated[str | None, Option(metavar="TIME", help="[default: until cleared]")] = None,
    clear: Annotated[bool, Option("--clear", help="First go back to the scenario's [network].")] = False,
    broker: options.Broker = None,
    loop: options.Loop = None,
    json: options.Json = False,
) -> None:
    """Change the faults of a running loop, and print those in force. With no fault given, only print."""
    given = {key: value for key, value in locals().items() if value is not None}

    from quietloop.cli import terminal
    from quietloop.runners.inject import inject
    from quietloop.scenario.network import LINKS, Change

    answer = inject({key: given[key] for key in Change.model_fields if key in given}, broker=broker, loop=loop)
    if json:
        terminal.print_json(answer)
        return
    keys = dict.fromkeys(key for name in LINKS for key in answer[name])
    rows = ([key, *(_shown(key, answer[name].get(key, "-")) for name in LINKS)] for key in keys)
    lasting = f", for {duration}" if duration else ""
    terminal.results.print(f'Loop "{answer["loop"]}" at {answer["broker"]}, from {answer["at"]:.3f} s{lasting}\n')
    terminal.results.print(terminal.table(["In force", *LINKS], rows))


def _shown(key: str, value: Any) -> str:
    if key in ("delay", "jitter"):
        return f"{value * 1e3:g} ms"
    return f"{value * 100:g} %" if key in ("loss", "duplicate") else str(value).lower()
