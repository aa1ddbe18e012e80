"""The runs of a sweep, which are numbered so that any process can work out any of them."""

import dataclasses
import hashlib
import json
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from quietloop.analysis.sweep.values import MAX_RUNS, MAX_VALUES
from quietloop.errors import InputError
from quietloop.parts import Part, catalog
from quietloop.parts.settings import Settings
from quietloop.scenario import Scenario
from quietloop.scenario.loading import Variants, tabled

TRIES = 50
"""A value is refused if it is invalid beside each of this many combinations of the other keys."""


@dataclasses.dataclass(frozen=True)
class Grid:
    """Every combination of the values is a point. The last key changes fastest, and the seed faster still."""

    base: dict[str, Any]
    """The scenario's table."""
    vary: dict[str, list[Any]]
    """Keys that are joined by "+" take each value together."""
    seeds: int

    @classmethod
    def of(cls, scenario: Scenario, vary: Mapping[str, Iterable[Any]], seeds: int) -> "Grid":
        lists = {}
        for key, values in vary.items():
            is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping | Part)
            if not is_list or not 1 <= len(listed := list(values)) <= MAX_VALUES:
                raise InputError(f"--vary {key}: expected a list of 1 to {MAX_VALUES:,} values")
            lists[key] = [_plain(value) for value in listed]
        grid = cls(scenario.table(), lists, seeds).with_kinds(lambda kind: catalog.anchored(kind, Path.cwd()))
        if seeds < 1:
            raise InputError(f"--seeds {seeds}: expected at least 1")
        if grid.runs > MAX_RUNS:
            raise InputError(f"{grid.runs:,} runs are past the limit of {MAX_RUNS:,}; vary fewer values")
        return grid.with_files(lambda path: str(Path(path).expanduser().absolute()))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.vary.values()))

    @property
    def runs(self) -> int:
        return math.prod(self.shape) * self.seeds

    def choices(self, point: int) -> list[int]:
        """Which value each key has."""
        return [int(choice) for choice in np.unravel_index(point, self.shape)]

    @cached_property
    def _variants(self) -> Variants:
        return Variants(self.base)

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.base, self.vary, self.seeds)  # Only tables travel: a user's class may not pickle.

    def scenario(self, choices: Iterable[int]) -> Scenario:
        chosen = zip(self.vary.items(), choices, strict=True)
        overrides = {key.strip(): values[i] for (keys, values), i in chosen for key in keys.split("+")}
        scenario = self._variants.load(overrides)
        if math.isinf(scenario.duration):
            raise InputError(f"{scenario.name}: an endless run cannot be swept; give it an end with --set duration=60s")
        return scenario

    def samples(self) -> Iterator[tuple[str, Any, Scenario]]:
        """Each key and value, with a valid scenario that has it. This finds a slip without loading every point."""
        for axis, (key, values) in enumerate(self.vary.items()):
            others = (*self.shape[:axis], 1, *self.shape[axis + 1 :])
            spread = np.unique(np.linspace(0, math.prod(others) - 1, TRIES).astype(int))
            combinations = np.transpose(np.unravel_index(spread, others))
            for choice, value in enumerate(values):
                combinations[:, axis] = choice
                yield key, value, self._first_valid(combinations)

    def _first_valid(self, combinations: Any) -> Scenario:
        for choices in combinations:
            with suppress(InputError):
                return self.scenario(choices)
        return self.scenario(combinations[0])

    def with_files(self, move: Callable[[str], str]) -> "Grid":
        """This grid, with `move` applied to the path of each file that it names."""

        def moved(key: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {inner: moved(inner, item) for inner, item in value.items()}
            return move(value) if key.rpartition(".")[2] == "file" and isinstance(value, str) else value

        vary = {key: [moved(key, value) for value in values] for key, values in self.vary.items()}
        return Grid(moved("", self.base), vary, self.seeds)

    def with_kinds(self, change: Callable[[str], str]) -> "Grid":
        """This grid, with `change` applied to the kind of each part that a user wrote."""
        return Grid(catalog.with_kinds(self.base, change), catalog.with_kinds(self.vary, change), self.seeds)

    def files(self) -> dict[str, bytes]:
        paths: dict[str, str] = {}
        self.with_files(lambda path: paths.setdefault(path, path))
        return {path: Path(path).read_bytes() for path in paths}

    def fingerprint(self) -> str:
        """Equal for sweeps that give the same rows, wherever their files are."""
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in self.files().items()}
        table = dataclasses.asdict(self.with_files(digests.__getitem__).with_kinds(catalog.content))
        return hashlib.sha256(json.dumps([version("quietloop"), table], default=str).encode()).hexdigest()[:16]


def cell(key: str, value: Any, scenario: Scenario) -> Any:
    """A varied value as `results.csv` has it: a number in SI units, or else text as `--set` takes it."""
    top, *inner = key.split("+")[0].strip().split(".")
    given = getattr(scenario, top)
    with suppress(LookupError, TypeError):
        number = reduce(operator.getitem, inner, given.table() if isinstance(given, Settings) else given)
        if isinstance(number, int | float) and not isinstance(number, bool):
            return number
    return text(value)


def text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}={text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(text, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else tabled(value)
