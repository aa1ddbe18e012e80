"""From a failed validation to one clear message."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic import ValidationError

from quietloop.errors import InputError
from quietloop.parts import catalog
from quietloop.parts.own import blame
from quietloop.parts.settings import BadKey


class Layer(NamedTuple):
    """The keys that one file or option sets. A later layer overrides an earlier one."""

    source: str
    table: dict[str, Any]


@contextmanager
def explaining(layers: list[Layer]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(explain(error, layers)) from None
    except Exception as error:
        if (message := blame.trace(error)) is None:
            raise
        raise InputError(message) from error


def explain(error: ValidationError, layers: list[Layer]) -> str:
    """The first fault: the source that set it, the key, the value and the way out."""
    fault = error.errors()[0]
    cause = fault.get("ctx", {}).get("error")
    path = [key for key in fault["loc"] if key != "law"]
    path += cause.key.split(".") if isinstance(cause, BadKey) else []
    problem = str(cause) if cause else fault["msg"].replace("Input should be", "must be")
    if cause and not isinstance(cause, BadKey):
        problem = blame.trace(cause) or problem
    problem = {
        "missing": "is required",
        "model_type": "expected a table",
        "tuple_type": "expected a list",
    }.get(fault["type"], problem)
    source, value = layers[0].source if len(layers) == 1 else layers[-2].source, None
    for layer in layers:
        if (found := _lookup(layer.table, path)) is not None:
            source, value = layer.source, found
    is_shown = value is not None and not isinstance(value, dict) and not problem.startswith("unknown key")
    is_shown = is_shown and not catalog.own_kinds(value)  # The problem names the file.
    shown = f" = {json.dumps(value, ensure_ascii=False, default=str)[:80]}" if is_shown else ""
    return ": ".join(filter(None, [source, ".".join(map(str, path)) + shown, problem]))


def _lookup(table: Any, path: list[str | int]) -> Any:
    for key in path:
        if isinstance(table, str) and key == "kind":
            return table
        try:
            table = table[key]
        except (LookupError, TypeError):
            return None
    return table
