"""Lets a user's class be a plain class statement, and checks it before it runs."""

import copy
import dis
import inspect
import itertools
import sys
from types import FunctionType
from typing import Annotated, Any, get_origin

import numpy as np
import tomli_w
from pydantic import BeforeValidator

from quietloop.parts.own import files
from quietloop.parts.own.blame import at, at_definition
from quietloop.parts.settings import BadKey

FILLS = {
    "at": ("r",),
    "check": ("fire",),
    "decode": ("values",),
    "derivative": ("dx",),
    "encode": ("levels",),
    "observe": ("outputs", "measurements"),
    "output": ("v",),
    "play": ("u",),
    "report": ("values",),
}
"""The arrays that each method must fill."""
MAY_FILL = ("threshold",)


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
        if isinstance(given, FunctionType) and is_own(given):
            names = dict(zip(arguments, inspect.signature(given).parameters, strict=False))
            _refuse_rebinding(given, [names.get(array) for array in (*FILLS.get(name, ()), *MAY_FILL)])
    for key, value in part.parameters().items():
        try:
            tomli_w.dumps({key: value})
        except TypeError:
            problem = "a parameter must be a number, text, a list or an array; make other objects in init()"
            raise BadKey(key, problem) from None


def _refuse_rebinding(method: FunctionType, arrays: list[str | None]) -> None:
    """`fire = ...` names a new array, and leaves the one that the caller reads as it was. `fire |= ...` is fine."""
    for before, step in itertools.pairwise(dis.get_instructions(method)):
        name = step.argval[0] if isinstance(step.argval, tuple) and step.argval else step.argval
        is_in_place = before.opname == "BINARY_OP" and before.argrepr.endswith("=")
        if step.opname.startswith("STORE_FAST") and name in arrays and not is_in_place and step.positions:
            problem = f"this does not write into {name}; write {name}[:] = ..."
            raise BadKey("kind", at(method.__code__.co_filename, step.positions.lineno or 0, problem))
