"""Stands between a role and a user's part, so that a slip gives a message with the line, never a wrong result."""

import inspect
import math
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from quietloop.errors import InputError, RunError
from quietloop.native import Bound, Compiled, bind
from quietloop.parts.own import blame
from quietloop.parts.own.classes import FILLS, MAY_FILL, is_own

BLANK = np.int64(0x7FF8_0000_0BAD_C0DE)
"""The bits of a NaN that no arithmetic on numbers gives."""
_BLANK_BYTES = BLANK.tobytes()


def start(part: Any, setup: Any) -> Bound:
    family, part = part.family(), part.model_copy(deep=True)  # Whatever it does to its arrays stays in this run.
    with blame.blaming():
        state = part.init(setup)
        if not isinstance(state, SimpleNamespace):
            raise InputError(blame.at_definition(type(part).init, "must return a State, as in State(total=0.0)"))
        if not part.compiled:
            return bind(family, _Checked(part, _call), state, compiled=False)
        fast = bind(family, part, state)
    replay = bind(family, _Checked(part, _call), fast.memory[1], compiled=False)
    failure = bind(family, _Checked(part, _find_failure), fast.memory[1], compiled=False)
    return bind(family, _guard(family)(fast, replay, failure), SimpleNamespace())


def _contract(family: type) -> dict[str, list[str]]:
    """The arguments of each method, less `self` and `state`."""
    methods = {name: member for name, member in vars(family).items() if isinstance(member, FunctionType)}
    return {name: list(inspect.signature(m).parameters)[2:] for name, m in methods.items() if hasattr(m, "contract")}


class _Checked:
    """Has the part's methods, each of which goes through `call`."""

    def __init__(self, part: Any, call: Callable[..., Any]) -> None:
        for name, arguments in _contract(part.family()).items():
            method = getattr(part, name)
            filled = {arguments.index(array): array for array in FILLS.get(name, ())}
            given = [i for i, argument in enumerate(arguments) if i not in filled and argument not in MAY_FILL]
            is_checked = is_own(method) or call is _find_failure
            setattr(self, name, partial(call, method, given, filled) if is_checked else method)


def _call(method: Any, given: list[int], filled: dict[int, str], state: Any, *arguments: Any) -> Any:
    """The roles reuse their arrays, so the part gets copies, which it may keep or change."""
    values = list(arguments)
    for i in given:
        values[i] = _copied(values[i])
    for i in filled:
        if arguments[i].dtype == bool:
            arguments[i].fill(False)
        else:
            arguments[i].view(np.int64).fill(BLANK)
    try:
        result = method(state, *values)
    except RunError:
        raise
    except (Exception, SystemExit) as error:
        if method.__name__ in ("derivative", "output") and _has_diverged(error, [arguments[i] for i in given]):
            arguments[-1].fill(math.nan)  # This ends the run as diverged.
            return None
        message = blame.trace(error, method.__code__.co_filename)
        raise RunError(message or blame.at_definition(method, f"failed: {error}")) from error
    for i, name in filled.items():
        array = arguments[i]
        if array.dtype == bool:
            if result is not None:
                raise RunError(blame.at_definition(method, f"must write into {name}, as in {name}[:] = ..."))
        elif _BLANK_BYTES in array.tobytes() and (blank := np.argwhere(array.view(np.int64) == BLANK)).size:
            size, index = " by ".join(map(str, array.shape)), ", ".join(map(str, blank[0]))
            problem = f"did not write {name}[{index}]; it must fill {name}, of size {size}, as in {name}[:] = ..."
            raise RunError(blame.at_definition(method, problem))
    if method.__name__ in ("play", "transit"):
        if not isinstance(result, int | float | np.number | np.bool_):
            raise RunError(blame.at_definition(method, f"returned {result!r}; see its family's contract"))
        return result
    return None


def _has_diverged(error: BaseException, inputs: list[Any]) -> bool:
    """Python raises where machine code gives infinity or NaN."""
    is_finite = all(np.isfinite(value).all() for value in inputs if isinstance(value, np.ndarray))
    return isinstance(error, OverflowError) or (isinstance(error, ValueError) and not is_finite)


def _copied(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value)(*map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _find_failure(method: Any, *arguments: Any) -> None:
    _call(method, *arguments)
    raise RunError(blame.at_definition(method, "failed in compiled code; leave out compiled = True to see the line"))


def has_nan(array: Any) -> bool:
    found = False
    for value in array.reshape(array.size):
        found |= value != value
    return found


_METHOD = """
def {name}(self, state, {arguments}):
    {prepare}
    try:
        result = self.fast.{name}({arguments})
    except Exception:
        return self.failure.{name}({arguments})
    return self.replay.{name}({arguments}) if {suspect} else result
"""


@cache
def _guard(family: type) -> Any:
    """A compiled class with the family's methods, each of which calls the compiled part.

    Machine code knows no lines. So a call that raises, or leaves a NaN, is made again in Python, which names the
    line, or finds that the NaN is real.
    """

    def __init__(self: Any, fast: Bound, replay: Bound, failure: Bound) -> None:
        self.fast, self.replay, self.failure = fast, replay, failure

    methods: dict[str, Any] = {"__init__": __init__}
    for name, arguments in _contract(family).items():
        reals = [array for array in FILLS.get(name, ()) if array != "fire"]
        prepare = "fire.fill(False)" if "fire" in arguments else "; ".join(f"{array}.fill(np.nan)" for array in reals)
        suspect = " or ".join(f"has_nan({array})" for array in reals) or "False"
        source = _METHOD.format(name=name, arguments=", ".join(arguments), prepare=prepare, suspect=suspect)
        exec(source, globals(), methods)
    return type(f"Guarded{family.__name__}", (Compiled,), methods | {"__module__": __name__})
