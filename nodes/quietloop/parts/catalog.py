"""Finds a part by its kind. The kind "send-on-delta" of the triggers is `triggers/send_on_delta.py`."""

import pkgutil
import sys
from functools import cache
from importlib import import_module
from typing import Any

from quietloop.parts.settings import BadKey, suggest


def kinds(family: type) -> list[str]:
    modules = pkgutil.iter_modules(sys.modules[family.__module__].__path__)
    return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]


@cache
def find(family: type, kind: str) -> Any:
    """The class of the part of `family` that has this kind."""
    if kind.lower() not in kinds(family):
        raise BadKey("kind", f"no such {family.__name__.lower()}; {suggest(kind, kinds(family))}")
    module = import_module(f"{family.__module__}.{kind.lower().replace('-', '_')}")
    classes = [item for item in vars(module).values() if isinstance(item, type) and issubclass(item, family)]
    return next(item for item in classes if item.__module__ == module.__name__)


def kind_of(part: type) -> str:
    return part.__module__.rpartition(".")[2].replace("_", "-")
