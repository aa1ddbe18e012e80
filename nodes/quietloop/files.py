"""Writes files whole, or not at all."""

import errno
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from quietloop.errors import InputError, RunError

_WRONG_PLACE = {
    errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG,
    errno.ENOENT, errno.ENOTDIR, errno.EPERM, errno.EROFS,
}  # fmt: skip

Draft = Callable[[str], Path]


@contextmanager
def drafting(folder: Path) -> Iterator[Draft]:
    """Write each file to `draft(name)`. Once all are complete, they take their names in `folder`, in that order.

    If a write fails, the folder's files stay as they were.
    """
    drafts: dict[str, Path] = {}
    try:
        yield lambda name: drafts.setdefault(name, folder / f".{uuid.uuid4().hex}.draft")
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def replacing(folder: Path, failure: str) -> Iterator[Draft]:
    """`drafting` in a folder that is made if need be, with an error for the user that begins with `failure`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with drafting(folder) as draft:
            yield draft
    except OSError as error:
        kind = InputError if error.errno in _WRONG_PLACE else RunError
        raise kind(f"{failure}: {os.strerror(error.errno) if error.errno else error}") from None
