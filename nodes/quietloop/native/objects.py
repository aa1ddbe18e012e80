"""The Python side of a compiled object: it lays out the block, keeps its arrays alive and calls its code."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any

import numba
import numpy as np
from numba import types

from quietloop.native import Fixed
from quietloop.native.compiler import LIBRARIES, address_of, compile_entry, fingerprint
from quietloop.native.lowering import OWNERS, SCALARS, Block, annotated, call_python, takes_state

_NUMBERS = {float, int, bool}
_NO_BYTES = ctypes.c_char * 0


class Native:
    """An instance of `owner` with the given attributes, of which compiled code sees those that it can."""

    _numba_type_: Block
    _memory: Any
    _layout: dict[str, tuple[struct.Struct, int]]
    _address: int

    def __init__(self, owner: type, attributes: dict[str, Any], virtual: bool = False) -> None:
        kept, kinds, words = vars(self), list[Any](), list[Any]()
        for name, value in attributes.items():
            plain = type(value)
            kind, content = (plain, (value,)) if plain in _NUMBERS else _encode(value, kept, name)
            if kind is not None:
                kinds.append((name, kind))
                words += content
        block, whole, layout = _block(owner, tuple(kinds), virtual)
        memory: Any = np.empty(len(words) + 1, np.int64)
        whole.pack_into(memory, 0, *words)
        kept.update(_numba_type_=block, _layout=layout, _memory=memory, _address=_address(memory))

    def __getattr__(self, name: str) -> Any:
        if name in self._layout:
            field, offset = self._layout[name]
            return field.unpack_from(self._memory, offset)[0]
        block = self._numba_type_
        member = getattr(OWNERS[block.name], name)
        if isinstance(member, property):
            return member.__get__(self)
        if hasattr(member, "interpreted"):
            return MethodType(member, self)
        return partial(_entry(member, block), self)

    def __setattr__(self, name: str, value: Any) -> None:
        """Replace an attribute with another of the same type."""
        if name in self._layout:
            field, offset = self._layout[name]
            field.pack_into(self._memory, offset, *_encode(value, vars(self), name)[1])
        else:
            vars(self)[name] = value


@cache
def _entry(method: FunctionType, block: Block) -> Any:
    result, arguments = annotated(method)
    return compile_entry(method, result(block, *arguments))


def _address(array: Any) -> int:
    """`array.ctypes.data`, but several times as quick."""
    return ctypes.addressof(_NO_BYTES.from_buffer(array))


def _encode(value: Any, kept: dict[str, Any], name: str) -> tuple[Any, tuple[Any, ...]]:
    """The kind of `value` and its words. Whatever they point to goes into `kept`, to stay alive."""
    if isinstance(value, np.ndarray):
        value = kept[name] = value if value.flags.carray else value.copy()
        return (value.dtype, value.ndim), (_address(value), *value.shape)
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in _NUMBERS:
        return type(value), (value,)
    if isinstance(value, Fixed):
        return int(value), (value,)
    kept[name] = value
    if isinstance(value, Native):
        return value._numba_type_, (value._address,)
    if isinstance(value, list) and value and isinstance(value[0], Native):
        table = kept[f"{name}:table"] = np.array([member._address for member in value], np.int64)
        return (value[0]._numba_type_, 1), (_address(table), len(value))
    return None, ()


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, tuple):
        item, dimensions = kind
        return types.Array(item if isinstance(item, Block) else numba.from_dtype(item), dimensions, "C")
    return types.literal(kind) if isinstance(kind, int) else SCALARS.get(kind, kind)


def _code(kind: Any) -> str:
    if isinstance(kind, types.Array):
        return "q" * int(1 + kind.ndim)
    return "d" if kind == types.float64 else "?7x" if kind == types.boolean else "q"


@cache
def _block(owner: type, kinds: tuple[tuple[str, Any], ...], virtual: bool) -> tuple[Block, struct.Struct, Any]:
    """The block's type, the format of all its words, and each field's format and offset."""
    fields, layout, is_ours = {}, "", owner.__module__.startswith("quietloop.")
    for name, kind in kinds:
        fields[name] = (_numba_type(kind), struct.calcsize(layout) // 8)
        layout += _code(fields[name][0])
    if virtual:
        mark = fingerprint([], repr((fields, [annotated(method) for method in _contract(owner).values()])))
    else:
        mark = fingerprint(_methods(owner), repr((fields, is_ours)))
    name = f"{owner.__name__}_{mark}"
    OWNERS[name] = owner
    formats = {field: (struct.Struct(_code(kind)), 8 * index) for field, (kind, index) in fields.items()}
    return Block(name, fields, virtual, is_ours), struct.Struct(layout), formats


def _methods(owner: type) -> list[FunctionType]:
    """The methods of `owner` that may be compiled."""
    return [
        member
        for base in owner.__mro__
        if base.__module__.partition(".")[0] not in LIBRARIES or base.__module__ == "__main__"
        for name, member in vars(base).items()
        if isinstance(member, FunctionType)
        and not hasattr(member, "interpreted")
        and not name.startswith(("__", "model_"))
        and name != "init"
    ]


@cache
def _contract(interface: type) -> dict[str, FunctionType]:
    methods = {name: member for name, member in vars(interface).items() if isinstance(member, FunctionType)}
    return {name: method for name, method in methods.items() if hasattr(method, "contract")}


def _as_native(value: object) -> Native:
    return value if isinstance(value, Native) else Native(type(value), vars(value))


def _from_compiled(method: Callable[..., Any], skip: int, *arguments: Any) -> float:
    return float(method(*arguments[skip:]) or 0)


@cache
def _implementation(declared: FunctionType, name: str, blocks: tuple[Block, ...]) -> tuple[Any, int]:
    """The compiled method `name` of `blocks[0]`, with the signature of `declared`, and its address."""
    result, arguments = annotated(declared)
    code = compile_entry(getattr(OWNERS[blocks[0].name], name), result(*blocks, *arguments))
    return code, address_of(code)


@cache
def _callback(declared: FunctionType) -> int:
    """The address of code with the signature of `declared` that calls a Python object."""
    result, arguments = annotated(declared)
    passed = types.BaseTuple.from_types((types.intp,) * takes_state(declared) + arguments)
    returned = types.float64 if result == types.none else result
    return address_of(compile_entry(call_python, returned(types.intp, passed)))


def bind(interface: type, target: object, state: object, compiled: bool) -> Native:
    if compiled:
        target, state = _as_native(target), state if state is None else _as_native(state)
    attributes: dict[str, Any] = {"state": state._address if compiled and isinstance(state, Native) else 0}
    for name, declared in _contract(interface).items():
        context: tuple[Any, ...] = (target, state) if takes_state(declared) else (target,)
        if compiled:
            code, address = _implementation(declared, name, tuple(item._numba_type_ for item in context))
            method, this = partial(code, *context), context[0]._address
        else:
            method = partial(getattr(target, name), *context[1:])
            callback = attributes[f"{name}:python"] = partial(_from_compiled, method, len(context) - 1)
            address, this = _callback(declared), id(callback)
        attributes |= {name: method, f"{name}:code": address, f"{name}:self": this}
    return Native(interface, attributes | {"memory": (target, state)}, virtual=True)
