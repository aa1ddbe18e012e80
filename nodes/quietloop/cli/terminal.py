"""Results go to stdout. Progress and notes go to stderr."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import Progress, ProgressColumn, SpinnerColumn, TextColumn
from rich.table import Table

if TYPE_CHECKING:
    from quietloop.analysis.compare import words

# No markup or emoji codes, so that users' text stays text.
results = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 120)
notes = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) != self._last:
            notes.print(text, style="dim")
        self._last = text


def show_notes() -> None:
    """Print what the library has to say, such as that it is compiling."""
    logger = logging.getLogger("quietloop")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notes()]


def progress(*columns: str | ProgressColumn) -> Progress:
    """Shown only on a terminal, and only while the work lasts."""
    return Progress(*columns, console=notes, transient=True, disable=not notes.is_terminal)


@contextmanager
def counting_runs() -> Iterator[Callable[[str], None]]:
    """A spinner for work of unknown length. After each run, tell it what is being measured."""
    with progress(SpinnerColumn(), TextColumn("{task.completed} runs   {task.description}", markup=False)) as spinner:
        task = spinner.add_task("", total=None)
        yield lambda doing: spinner.update(task, advance=1, description=doing)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table whose first column has names, and whose others have figures."""
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        made.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        made.add_row(*row)
    return made


def print_table(whole: "words.Table") -> None:
    """In as many pieces as the terminal's width needs."""
    for title, header, rows in whole.within(results.width):
        results.print(table([title, *header], rows), "")
