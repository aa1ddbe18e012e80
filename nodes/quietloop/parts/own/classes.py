"""Lets a user's class be a plain class statement, and checks it before it runs."""

import copy
import inspect
import sys
from types import FunctionType
from typing import Annotated, Any, get_origin

import numpy as np
import tomli_w
from pydantic import BeforeValidator

from quietloop.parts.own import files
from quietloop.parts.own.blame import at_definition
from quietloop.parts.settings import BadKey


def is_own(item: Any) -> bool:
    """Whether a class or a function is not quietloop's."""
    return not item.__module__.startswith("quietloop.")


def adopt(part: Any) -> None:
    """Called as a user's class is defined."""
    if not any("compiled" in vars(base) for base in part.__mro__ if is_own(base)):
        part.compiled = False
    ours = next(base for base in part.__mro__ if not is_own(base))
    for name, field in part.model_fields.items():
        if name in ours.model_fields:
            # `limit: float = 10` gives a new default. The key still takes units, and a list.
            default, field = field.default, copy.copy(ours.model_fields[name])
            field.default = default
        elif np.ndarray in (field.annotation, get_origin(field.annotation)):
            field = copy.copy(field)
            field.annotation, field.metadata = Annotated[Any, BeforeValidator(_array)], []
        part.model_fields[name] = field
    if getattr(module := sys.modules.get(part.__module__), "__file__", None) and part.__module__ != "__main__":
        files.note_import(module)  # type: ignore[arg-type]


def _array(value: Any) -> Any:
    try:
        return np.array(value, float)
    except (TypeError, ValueError):
        raise ValueError("expected a list of numbers, or a list of such lists of equal length") from None


def check(part: Any) -> None:
    """Refuse a part that lacks a method, has one with other arguments, or could not be written in a scenario."""
    owner = type(part)
    for name, declared in vars(part.family()).items():
        if not isinstance(declared, FunctionType) or name.startswith("_"):
            continue
        given, arguments = getattr(owner, name), list(inspect.signature(declared).parameters)
        wanted = f"def {name}({', '.join(arguments)})"
        if given is declared and "NotImplementedError" in declared.__code__.co_names:
            raise BadKey("kind", f"{owner.__name__} needs a method {name}: {wanted}")
        try:
            inspect.signature(given).bind(*arguments)
        except TypeError:
            raise BadKey("kind", at_definition(given, f"must take these arguments: {wanted}")) from None
    for key, value in part.parameters().items():
        try:
            tomli_w.dumps({key: value})
        except TypeError:
            problem = "a parameter must be a number, text, a list or an array; make other objects in init()"
            raise BadKey(key, problem) from None
