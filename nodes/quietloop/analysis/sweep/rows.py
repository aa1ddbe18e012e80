"""From a run's number to its row. This is what a worker does, whether local or on a cluster."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from quietloop.analysis.sweep.grid import Grid, cell
from quietloop.errors import InputError
from quietloop.parts.own.files import pinned
from quietloop.record import Summary
from quietloop.runners.sim import simulate
from quietloop.scenario import Scenario
from quietloop.scenario.network import LINKS

Row = dict[str, Any]

PER_OUTPUT = ("rmse", "rmse_settled", "peak_error", "peak_error_settled")
COUNTS = ("ticks", "failsafe_ticks", "saturated_ticks", "unsafe_ticks")
PER_LINK = ("sent", "delivered", "lost", "bytes")


@dataclasses.dataclass(frozen=True)
class Plan:
    """A grid whose values have been checked."""

    grid: Grid
    cells: dict[str, list[Any]]
    """For each key, its values as rows show them."""
    outputs: dict[str, str]
    """The unit of each output that any of the runs has."""
    inputs: list[str]
    ticks: int
    """Of the longest run, summed over its loops."""

    @classmethod
    def of(cls, grid: Grid) -> "Plan":
        cells: dict[str, list[Any]] = {key: [] for key in grid.vary}
        outputs, inputs, ticks = dict[str, str](), dict[str, str](), 0
        for key, value, scenario in grid.samples() if grid.vary else [("", None, grid.scenario([]))]:
            if key:
                cells[key].append(cell(key, value, scenario))
            outputs.update(scenario.signals.outputs)
            inputs.update(scenario.signals.inputs)
            ticks = max(ticks, scenario.ticks * scenario.loops)
        return cls(grid, cells, outputs, list(inputs), ticks)

    def columns(self) -> list[str]:
        columns = ["run", *self.cells, "seed", "status", "messages", "bytes", "messages_per_second"]
        columns += [f"{figure}.{output}" for figure in PER_OUTPUT for output in self.outputs]
        columns += [f"effort.{name}" for name in self.inputs]
        columns += [f"{link}.{figure}" for link in LINKS for figure in (*PER_LINK, "delay_ms.mean")]
        return list(
            dict.fromkeys([*columns, "loop_latency_ms.p50", "loop_latency_ms.p99", *COUNTS, "digest", "reason"])
        )

    def each_row(self, runs: range) -> Iterator[Row]:
        scenario_at = lru_cache(1)(self.grid.scenario)  # A point's seeds follow each other.
        for run in runs:
            point, trial = divmod(run, self.grid.seeds)
            choices = tuple(self.grid.choices(point))
            values = {key: cells[choice] for (key, cells), choice in zip(self.cells.items(), choices, strict=True)}
            yield {"run": run} | values | _outcome(partial(scenario_at, choices), trial)

    def rows(self, runs: range) -> list[Row]:
        return list(self.each_row(runs))


@pinned()
def _outcome(make: Callable[[], Scenario], trial: int) -> Row:
    try:
        return dict(_figures(simulate(make().trial(trial))))
    except InputError as error:
        return {"status": "invalid", "reason": str(error)}
    except (MemoryError, OSError):
        raise  # These are the machine's faults, so a resumed sweep should try again.
    except Exception as error:
        return {"status": "failed", "reason": f"{type(error).__name__}: {error}"}


def _figures(summary: Summary) -> Iterator[tuple[str, Any]]:
    links = summary["links"]
    yield from ((key, summary[key]) for key in ("seed", "status", "reason", "digest", *COUNTS))
    yield "messages", (messages := sum(link["sent"] for link in links.values()))
    yield "bytes", sum(link["bytes"] for link in links.values())
    yield "messages_per_second", messages / summary["duration"] if summary["duration"] else None
    for figure, signals in (dict.fromkeys(PER_OUTPUT, "outputs") | {"effort": "inputs"}).items():
        names = (f"{figure}.{signal['name']}" for signal in summary[signals])
        yield from zip(names, summary[figure], strict=True)
    for name, link in links.items():
        yield from ((f"{name}.{figure}", link[figure]) for figure in PER_LINK)
        yield f"{name}.delay_ms.mean", link["delay_ms"]["mean"]
    yield from ((f"loop_latency_ms.{key}", summary["loop_latency_ms"][key]) for key in ("p50", "p99"))
