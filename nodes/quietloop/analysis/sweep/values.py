"""From `--vary KEY=V1,V2,...` to lists of values."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from quietloop.errors import InputError
from quietloop.scenario.loading import parse_value

MAX_RUNS = 10_000_000
MAX_VALUES = 100_000

_END = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)\s*([^\s\d.:]*)\s*"
_RANGE = re.compile(rf"{_END}\.\.{_END}:\s*(\d{{1,12}})\s*")


def parse_vary(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """Each value is written as for `--set`. "0ms..50ms:6" stands for six evenly spaced ones."""
    vary: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        values = parse_value(f"[{text}]")
        if not (key and equals and values and isinstance(values, list)):
            raise InputError(f'--vary {assignment}: expected KEY=V1,V2,..., as in "network.delay=0ms,10ms,20ms"')
        if key in vary:
            raise InputError(f"--vary {key}: given twice; list all of its values at once")
        vary[key] = [item for value in values for item in _expanded(key, value)]
    return vary


def _expanded(key: str, value: Any) -> list[Any]:
    if not (isinstance(value, str) and re.match(r"[-+]?\.?\d.*\.\.", value)):
        return [value]
    match = _RANGE.fullmatch(value)
    if not match or (match[2] != match[4] and (match[2] or float(match[1]))) or not 2 <= int(match[5]) <= MAX_VALUES:
        raise InputError(
            f"--vary {key}={value}: a range is FIRST..LAST:COUNT, in one unit and with a count from 2 to "
            f'{MAX_VALUES:,}, as in "0ms..50ms:6"'
        )
    numbers = np.linspace(float(match[1]), float(match[3]), int(match[5]))
    return [parse_value(f"{number:.12g}{match[4]}") for number in numbers]
