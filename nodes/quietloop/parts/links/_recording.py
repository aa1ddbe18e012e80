"""Reads a recording of a network's delays, from a table or from the output of `ping`."""

from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quietloop.errors import InputError
from quietloop.parts.links._ping import is_ping, read_ping
from quietloop.tabular import TIME, Column, Table, read_text

Holds = Literal["round-trip", "one-way"]

_DELAY_WORDS = {"delay", "delays", "latency", "rtt", "owd", "ping", "roundtrip", "trip"}
_TIME_WORDS = {"t", "time", "timestamp", "ts", "stamp", "elapsed", "date", "datetime", "epoch"}
_SENDING_WORDS = {"pub", "publish", "send", "sent", "tx", "start"}
_LONGEST_DELAY = 3600.0


class Recording(NamedTuple):
    """Sample i holds from `starts[i]` until the next one, and the last until `duration`. All in seconds."""

    starts: NDArray[np.float64]
    delays: NDArray[np.float64]  # one way; NaN for a loss
    duration: float


def read_recording(path: Path, **options: Any) -> Recording:
    """Read a trace. The options are the `trace` link's keys, and the messages name them."""
    return _parse(read_text(path), path, **options)


@lru_cache(2)  # One for each link. A study loads its scenario hundreds of times.
def _parse(
    text: str,
    path: Path,
    *,
    holds: Holds | None = None,
    column: str | int | None = None,
    unit: str | None = None,
    time_column: str | int | None = None,
    time_unit: str | None = None,
    interval: float | None = None,
) -> Recording:
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    if is_ping(text):
        if holds == "one-way":
            raise InputError(f'{path}: ping measures round trips; set holds to "round-trip"')
        holds = "round-trip"
        delays, spacing = read_ping(text, path)
        starts = np.arange(len(delays)) * (interval or spacing)
    else:
        table = Table(text, path)
        delay = table.find("a delay", lambda found: _is_delay(found, table), column, "column")
        delays = _delays(table, delay, unit)
        starts = np.arange(len(delays)) * interval if interval else _starts(table, delay, time_column, time_unit)
    if holds is None:
        raise InputError(f'{path}: say what it measures: set holds to "round-trip" or "one-way"')
    if np.isnan(delays).all():
        raise InputError(f"{path}: holds no reply, so there is no delay to replay")
    if len(starts) < 2 or starts[-1] <= 0:
        raise InputError(f"{path}: covers no time; it needs two samples at different times")
    duration = float(starts[-1] * len(starts) / (len(starts) - 1))
    return Recording(starts.astype(float), delays / 2 if holds == "round-trip" else delays, duration)


def _is_delay(column: Column, table: Table) -> bool:
    alone = len(table.columns) == 1 or not any(other.numeric or other.header for other in table.columns[1:])
    return column.numeric and (alone or bool(_DELAY_WORDS & set(column.words)))


def _delays(table: Table, column: Column, unit: str | None) -> NDArray[np.float64]:
    values = table.numbers([column], gaps=True)[0]
    delays: NDArray[np.float64] = values * table.scale(column, TIME, unit, "unit")
    for row in np.flatnonzero(delays < 0)[:1]:
        raise table.error(row, f"a delay of {values[row]:g} is negative; write a loss as nan")
    for row in np.flatnonzero(delays > _LONGEST_DELAY)[:1]:
        raise table.error(row, f"column {column} gives a delay of over an hour; check column and unit")
    return delays


def _starts(table: Table, delay: Column, chosen: str | int | None, unit: str | None) -> NDArray[np.float64]:
    """When each sample was sent, counted from the first."""
    clocks = [c for c in table.columns if c != delay and _TIME_WORDS & set(c.words)]
    clocks = [c for c in clocks if _SENDING_WORDS & set(c.words)] or clocks
    if not clocks and chosen is None:
        way_out = 'set interval to the time between rows (such as "20ms"), or set time_column'
        raise InputError(f"{table.path}: no column looks like the time of sending; {way_out}")
    column = table.find("the time of sending", clocks.__contains__, chosen, "time_column")
    if column.numeric:
        times, scale = table.numbers([column])[0], table.scale(column, TIME, unit, "time_unit")
        if unit is None and scale < 1 and 1e9 < times[0] < 4e9 and (times[:100] % 1).any():
            raise table.error(0, f"column {column} looks like seconds since 1970; set time_unit")
    else:
        times, scale = _dates(table, column), 1.0
    for row in np.flatnonzero(np.diff(times) < 0)[:1]:
        raise table.error(row + 1, f"column {column} goes back in time; sort the rows by it, or set interval")
    starts: NDArray[np.float64] = (times - times[0]) * scale
    return starts


def _dates(table: Table, column: Column) -> NDArray[np.float64]:
    texts = table.texts(column)
    seconds = np.empty(len(texts))
    for row, text in enumerate(texts):
        try:
            seconds[row] = (datetime.fromisoformat(text) - datetime.fromisoformat(texts[0])).total_seconds()
        except (ValueError, TypeError):
            problem = f'"{text[:40]}" is not a number or a time like 2025-03-01T14:05:09.250'
            raise table.error(row, f"{problem}; set interval to the time between rows") from None
    return seconds
