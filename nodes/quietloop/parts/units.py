"""The types of scenario values. A bare number is in SI units; text may carry a unit, as in "20 ms"."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

DEGREE = math.pi / 180
TIME = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600}
SHARE = {"%": 0.01}
BIT_RATE = {
    prefix + unit: factor
    for prefix, factor in {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}.items()
    for unit in ("bit/s", "bps", "bit")
}
ANGULAR_RATE = {"rad/s": 1, "deg/s": DEGREE, "°/s": DEGREE}
FREQUENCY = ANGULAR_RATE | {"hz": 2 * math.pi}
SIGNAL = {"rad": 1, "mrad": 1e-3, "deg": DEGREE, "°": DEGREE, "v": 1, "m": 1, "mm": 1e-3} | ANGULAR_RATE

NEVER = 2**62
"""A time, in nanoseconds, that no run reaches."""
LONGEST = 1e9
"""The longest finite time, in seconds."""

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?inf)\s*(\S*)\s*")


def nanoseconds(seconds: float) -> int:
    return NEVER if math.isinf(seconds) else round(seconds * 1e9)


def quantity(value: object, units: dict[str, float]) -> float:
    """`value` in SI units."""
    if isinstance(value, int | float | np.number) and not isinstance(value, bool) and value == value:
        with suppress(OverflowError):  # An integer has any number of digits.
            return float(value)
    match = _QUANTITY.fullmatch(value.lower()) if isinstance(value, str) else None
    if match is None or (match[2] and match[2] not in units):
        raise ValueError("expected a number" + (f", bare or in one of: {', '.join(units)}" if units else ""))
    return float(f"{float(match[1]) * units.get(match[2], 1):.15g}")  # So that "7ms" is exactly 0.007.


def _time_or_off(value: object) -> float:
    is_off = value is False or (isinstance(value, str) and value.lower() in ("off", "never", "forever"))
    seconds = math.inf if is_off else quantity(value, TIME)
    if not (1e-6 <= seconds <= LONGEST or seconds == math.inf):
        raise ValueError(f'expected a time from 1 µs to {LONGEST:g} s, or "off"')
    return seconds


def _share(value: object) -> float:
    share = quantity(value, SHARE)
    if not 0 <= share <= 1:
        raise ValueError('expected a fraction from 0 to 1, or a percentage such as "5%"')
    return share


def _number(units: dict[str, float]) -> BeforeValidator:
    return BeforeValidator(partial(quantity, units=units))


Number = Annotated[float, Field(allow_inf_nan=False), _number(SIGNAL | SHARE)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Seconds = Annotated[float, Field(ge=0, le=LONGEST), _number(TIME)]
Interval = Annotated[float, Field(ge=1e-6, le=LONGEST), _number(TIME)]
SecondsOrOff = Annotated[float, BeforeValidator(_time_or_off)]
Share = Annotated[float, BeforeValidator(_share)]
BitRate = Annotated[float, Field(ge=1, allow_inf_nan=False), _number(BIT_RATE)]


@dataclass(frozen=True)
class Per:
    """Marks a list that has one entry per state, input, output, measurement or channel.

    One number stands for all the entries. The part's methods see an array of the full length.
    """

    what: str


def _numbers(value: Any, units: dict[str, float], infinite: bool) -> NDArray[np.float64]:
    is_list = isinstance(value, list | tuple) or np.ndim(value) > 0
    numbers = [quantity(item, units) for item in value] if is_list else quantity(np.asarray(value)[()], units)
    if not infinite and not np.isfinite(numbers).all():
        raise ValueError("expected finite numbers")
    return np.array(numbers)


def numbers(units: dict[str, float] = SIGNAL | SHARE, infinite: bool = False) -> PlainValidator:
    """Reads a list of quantities, or one, as an array."""
    return PlainValidator(partial(_numbers, units=units, infinite=infinite))


def _at_least_zero(values: NDArray[np.float64], strictly: bool) -> NDArray[np.float64]:
    if (values <= 0 if strictly else values < 0).any():
        raise ValueError("must be above 0" if strictly else "must not be negative")
    return values


positive = AfterValidator(partial(_at_least_zero, strictly=True))
non_negative = AfterValidator(partial(_at_least_zero, strictly=False))

# Typed as Any because a default is written as a scenario would write it, and read as an array.
PerState = Annotated[Any, numbers(), Per("state")]
PerInput = Annotated[Any, numbers(), Per("input")]
PerOutput = Annotated[Any, numbers(), Per("output")]
PerMeasurement = Annotated[Any, numbers(), Per("measurement")]
PerChannel = Annotated[Any, numbers(), Per("channel")]
