"""A validated table of a scenario."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from quietloop.parts.units import Per


class BadKey(ValueError):
    """A fault in one key of the table being validated. `key` may be dotted."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def suggest(word: str, choices: Iterable[str]) -> str:
    """The way out of a misspelling: the nearest choice, or all of them."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f'did you mean "{nearest[0]}"?' if nearest else f"choose from {', '.join(choices)}"


class Settings(BaseModel):
    """Immutable parameters. A misspelt key is an error."""

    model_config = ConfigDict(frozen=True, validate_default=True, arbitrary_types_allowed=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise BadKey(str(key), f"unknown key; {suggest(str(key), cls.known_keys())}")
        return table

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    def table(self) -> dict[str, Any]:
        """These settings as a scenario file would hold them, with every default filled in."""
        table = {key: _plain(getattr(self, key)) for key in type(self).model_fields}
        return {key: value for key, value in table.items() if value not in (None, {})}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.table() == other.table()

    def sized(self, sizes: Mapping[str, int]) -> dict[str, Any]:
        """The values, with each `Per` list at its full length."""
        values = dict(vars(self))
        for key, what in _lists(type(self)):
            if (value := values[key]) is None:
                continue
            if np.ndim(value) == 0:
                values[key] = np.full(sizes[what], value)
            elif len(value) != sizes[what]:
                raise BadKey(key, f"expected one number, or {sizes[what]} (one per {what}), not {len(value)}")
        return values


@cache
def _lists(settings: type[Settings]) -> list[tuple[str, str]]:
    fields = settings.model_fields.items()
    return [(key, mark.what) for key, field in fields for mark in field.metadata if isinstance(mark, Per)]


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.table()
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if hasattr(value, "__fspath__") else value
