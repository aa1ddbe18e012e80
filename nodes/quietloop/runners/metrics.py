"""Serves a process's figures to Prometheus. They are read from its tally when asked for, not at each tick."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from quietloop.errors import InputError
from quietloop.record.tally import Tally
from quietloop.scenario import Scenario


class View(NamedTuple):
    """What a process knows at one moment."""

    scenario: Scenario
    """With any injected changes in its timeline."""
    tally: Tally
    roles: Sequence[str]
    """Those for which this process speaks."""
    is_up: Mapping[str, bool]
    """For each node that it can answer for. Its own comes first."""
    seen_by: str = "any"
    """The role whose incidents the tally holds."""


class _Collector(NamedTuple):
    collect: Callable[[], Any]


@contextmanager
def serving(address: int | str | None, look: Callable[[], View]) -> Iterator[None]:
    """Answer /metrics and /health at `[HOST:]PORT`, by default on loopback. With no address, do nothing."""
    if address is None:
        yield
        return
    from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

    from quietloop.record import families

    registry = CollectorRegistry()
    registry.register(_Collector(lambda: families.collect(*look())))
    ProcessCollector(registry=registry)
    host, port = _parse(str(address))
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise InputError(f"--metrics {address}: cannot listen there: {error.strerror}") from None
    metrics: Any = server.get_app()

    def answer(request: dict[str, Any], start: Any) -> Any:
        if request["PATH_INFO"] != "/health":
            return metrics(request, start)
        status = "200 OK" if next(iter(look().is_up.values()), True) else "503 Service Unavailable"
        start(status, [("Content-Type", "text/plain")])
        return [status.encode()]

    server.set_app(answer)
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


def _parse(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if parts.port and not parts.path:
            return (parts.hostname or "127.0.0.1").encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise InputError(f"--metrics {address}: expected a port, such as 9464, or HOST:PORT")
