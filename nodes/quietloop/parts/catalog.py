"""Finds a part by its kind.

"send-on-delta"       quietloop's own `triggers/send_on_delta.py`, or else an entry point in "quietloop.triggers"
"my_file.py:Class"    a class in a file
"my_package:Class"    a class in a module that can be imported
"Class@digest"        a class that was passed to the API from a script or a notebook
"""

import pkgutil
import re
import sys
from collections.abc import Callable
from functools import cache, reduce
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from quietloop.parts.own import blame, files, session
from quietloop.parts.own.classes import is_own
from quietloop.parts.settings import BadKey, suggest

IN_FILE = re.compile(r"(.+\.py):([\w.]+)")
IN_SESSION = re.compile(r"\w+@[0-9a-f]+")

_KINDS: dict[type, str] = {}
"""The kind by which each of the user's classes was last found."""
_CONTENTS: dict[str, str] = {}


def kinds(family: type) -> list[str]:
    return [*_bundled(family), *_installed(family)]


def find(family: type, kind: str) -> Any:
    """The class of the part of `family` that has this kind. A user's class is as its file has it now."""
    if kind.lower() in _bundled(family):
        return _bundled_class(family, kind.lower())
    part = session.recall(kind) if IN_SESSION.fullmatch(kind) else _from_file(family, kind)
    if not (isinstance(part, type) and issubclass(part, family)) or part is family:
        raise BadKey("kind", f"expected a class that derives from quietloop.{family.__name__}")
    _KINDS[part] = kind
    return part


def kind_of(part: type) -> str:
    if not is_own(part):
        return part.__module__.rpartition(".")[2].replace("_", "-")
    return _KINDS.get(part) or name(part)


def name(part: type) -> str:
    """A kind by which any process can find a class that was passed to the API."""
    if not is_own(part):
        return kind_of(part)
    module = sys.modules.get(part.__module__)
    file = getattr(module, "__file__", None) or ""
    if part.__module__ != "__main__" and "<" not in part.__qualname__ and file.endswith(".py"):
        return f"{Path(file).resolve()}:{part.__qualname__}"
    return session.remember(part)


def with_kinds(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    """A table or any of its values, with `change` applied to each kind that names a user's part."""
    if isinstance(value, dict):
        return {inner: with_kinds(item, change, inner) for inner, item in value.items()}
    if not isinstance(value, str):
        return [with_kinds(item, change, key) for item in value] if isinstance(value, list) else value
    if IN_FILE.fullmatch(value) or IN_SESSION.fullmatch(value):
        return value if key in ("name", "description") else change(value)
    return change(value) if value in _CONTENTS and str(key).endswith("kind") else value


def own_kinds(table: Any) -> list[str]:
    found: dict[str, str] = {}
    with_kinds(table, lambda kind: found.setdefault(kind, kind))
    return list(found)


def anchored(kind: str, folder: Path) -> str:
    """The kind, with its file taken relative to `folder`."""
    in_file = IN_FILE.fullmatch(kind)
    return f"{(folder / Path(in_file[1]).expanduser()).resolve()}:{in_file[2]}" if in_file else kind


def content(kind: str) -> str:
    """What a kind stood for when it was last found. For a class in a file that is its code, not its path."""
    return _CONTENTS.get(kind, kind)


def renewed(kind: str) -> str:
    """The kind of the same class, whose variables may have changed."""
    original = session.ORIGINALS.get(kind)
    return name(original) if original and not files.is_pinned() else kind


def share(table: Any) -> None:
    """Let the processes that this one starts find the parts of a table."""
    for kind in filter(IN_SESSION.fullmatch, own_kinds(table)):
        session.share(kind)


@cache
def _bundled(family: type) -> list[str]:
    modules = pkgutil.iter_modules(sys.modules[family.__module__].__path__)
    return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]


@cache
def _bundled_class(family: type, kind: str) -> type:
    module = import_module(f"{family.__module__}.{kind.replace('-', '_')}")
    classes = [item for item in vars(module).values() if isinstance(item, type) and issubclass(item, family)]
    return next(item for item in classes if item.__module__ == module.__name__)


def _installed(family: type) -> dict[str, str]:
    group = f"quietloop.{family.__module__.rpartition('.')[2]}"
    return {point.name.lower(): f"{point.module}:{point.attr}" for point in entry_points(group=group)}


def _from_file(family: type, kind: str) -> Any:
    path, attribute = _locate(family, kind)
    try:
        module, digest = files.load(path)
    except (Exception, SystemExit) as error:
        raise BadKey("kind", blame.trace(error, str(path)) or f"{path}: {error}") from error
    try:
        part = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        classes = [key for key, item in vars(module).items() if family in getattr(item, "__mro__", ())[1:]]
        hint = suggest(attribute, classes) if classes else f"it has none that derives from quietloop.{family.__name__}"
        raise BadKey("kind", f"{path.name} has no class {attribute}; {hint}") from None
    _CONTENTS[kind] = f"{attribute}@{digest}"
    return part


def _locate(family: type, kind: str) -> tuple[Path, str]:
    if in_file := IN_FILE.fullmatch(kind):
        if not (path := Path(in_file[1])).is_file():
            raise BadKey("kind", f"no such file: {path}")
        return path.resolve(), in_file[2]
    module, colon, attribute = (kind if ":" in kind else _installed(family).get(kind.lower(), "")).partition(":")
    if not colon:
        hint = 'name its class too, as in "FILE.py:Class"' if kind.endswith(".py") else suggest(kind, kinds(family))
        raise BadKey("kind", f"no such {family.__name__.lower()}; {hint}")
    if (found := files.file_of(module)) is None:
        raise BadKey("kind", f'no module "{module}" is installed; a file is named as "FILE.py:Class"')
    return found.resolve(), attribute
