"""Ordinary Python objects whose methods run as machine code.

An object's numbers, arrays and references to other such objects are laid out in a block of memory
(`objects`), which Numba learns to read by name (`lowering`). Each method is compiled on its own and kept on
disk (`compiler`), and parts are called through their addresses, so a new combination compiles nothing.

This module holds all that a part or a role needs, and does not import Numba.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = Annotated[NDArray[np.float64], np.float64, 1]
Matrix: TypeAlias = Annotated[NDArray[np.float64], np.float64, 2]
Flags: TypeAlias = Annotated[NDArray[np.bool_], np.bool_, 1]

Bound: TypeAlias = Any
"""An object behind an interface. It has the interface's methods, less their `state` argument."""

BLOCK = 8
"""`blend` and `add_product` take this many entries at a time, from rows that `blocks` made."""

Function = TypeVar("Function", bound=Callable[..., Any])


class Compiled:
    """A class whose `__init__` runs in Python and whose other methods are compiled.

    An attribute keeps the type that `__init__` gave it, so a real number must start as `0.0`, not `0`.
    Compiled code sees numbers, arrays, other compiled objects and lists of them; Python sees everything.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        plain = object.__new__(cls)
        cls.__init__(plain, *args, **kwargs)
        return _objects().Native(cls, vars(plain))


class Fixed(int):
    """A size that is compiled in as a constant, so that loops over it unroll. Each value compiles anew."""


def interpreted(method: Function) -> Function:
    """Mark a method of a `Compiled` class as plain Python."""
    vars(method)["interpreted"] = True
    return method


def contract(method: Function) -> Function:
    """Mark a method as part of an interface. Its annotations are the signature of every implementation."""
    vars(method)["contract"] = True
    return method


def bind(interface: type, target: object, state: object = None, *, compiled: bool = True) -> Bound:
    """Put `target`, with its state if the interface has one, behind `interface`."""
    return _objects().bind(interface, target, state, compiled)


@cache
def _objects() -> Any:
    return import_module("quietloop.native.objects")


def copy(target: Vector, source: Vector) -> None:
    """`target[:] = source`, which takes Numba seconds to compile and checks for overlap on each call."""
    for i in range(len(source)):
        target[i] = source[i]


def differs(one: Vector, other: Vector) -> bool:
    differs = False
    for i in range(len(one)):
        differs |= one[i] != other[i]
    return differs


def blocks(rows: int, length: int) -> Matrix:
    """Zeros, in rows of at least `length` that are whole BLOCKs, each of which fills one cache line."""
    length = (length + BLOCK - 1) & -BLOCK
    memory = np.zeros(rows * length + BLOCK)
    start = -(memory.ctypes.data // 8) % BLOCK
    return memory[start : start + rows * length].reshape(rows, length)


def blend(target: Vector, keep: float, gain: float, source: Vector, count: int) -> None:
    """target = keep target + gain source, for the first `count` entries, which must be whole BLOCKs."""
    target[:count] = keep * target[:count] + gain * source[:count]


def add_product(target: Matrix, left: Matrix, right: Matrix, count: int) -> None:
    """target = target + left right, for the first `count` columns, which must be whole BLOCKs."""
    for k in range(len(right)):
        target[:, :count] += np.outer(left[:, k], right[k, :count])


def clip(value: float, limit: float) -> float:
    """`value`, held within plus and minus `limit`. NaN stays NaN."""
    return limit if value > limit else -limit if value < -limit else value
