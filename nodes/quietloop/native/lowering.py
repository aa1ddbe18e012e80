"""Teach Numba to read a block of memory by attribute name, and to call methods on it.

A block is a row of 8-byte words. A number or a reference takes one word; an array takes its address and then
its shape. Python owns all of this memory, so compiled code counts no references.
"""

import re
from functools import cache
from typing import Any, get_args, get_type_hints

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.ir import SetAttr
from numba.core.rewrites import Rewrite, register_rewrite
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, register_model, unbox
from numba.np.arrayobj import populate_array

from quietloop.native.compiler import compile_inner

WORD = ir.IntType(64)
SCALARS = {float: types.float64, int: types.int64, bool: types.boolean, type(None): types.none}

SHORT_LOOPS = re.compile(r"quietloop\.(roles|record|parts\.(integrator|players|quantizers|references|triggers))\b")
"""These modules loop over a few signals, and are quicker if LLVM neither unrolls nor vectorises."""

OWNERS: dict[str, type] = {}
"""The class behind each `Block`. It is kept apart because Numba pickles types into its cache."""


class Block(types.Type):
    """The type of a block. `fields` gives each attribute's type and first word.

    The block of an interface (`virtual`) has the word `state`, and for each method the words `NAME:code`
    and `NAME:self`.
    """

    def __init__(self, name: str, fields: dict[str, tuple[Any, int]], virtual: bool, is_ours: bool) -> None:
        self.fields, self.virtual, self.is_ours = fields, virtual, is_ours
        super().__init__(name)


class Method(types.Callable):
    """The type of `block.method`. Its value is the block's address."""

    def __init__(self, block: Block, method: str) -> None:
        self.block, self.method = block, method
        super().__init__(f"{block}.{method}")

    @property
    def function(self) -> Any:
        return getattr(OWNERS[self.block.name], self.method)

    def get_call_type(self, context: Any, args: Any, kwargs: Any) -> Any:
        if self.block.virtual:
            result, wanted = annotated(self.function)
            fits = len(args) == len(wanted) and all(map(context.can_convert, args, wanted))
            return result(*wanted).replace(recvr=self) if fits and not kwargs else None
        wanted = tuple(map(types.unliteral, args))
        result = compile_inner(self.function, (self.block, *wanted)).signature.return_type
        return result(*wanted).replace(recvr=self)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return Method


register_model(Block)(models.OpaqueModel)
register_model(Method)(models.OpaqueModel)


def numba_type(hint: Any) -> Any:
    """The Numba type of a number, of `Vector`, `Matrix` or `Flags`, or of a named tuple of those."""
    if hint in SCALARS:
        return SCALARS[hint]
    if hasattr(hint, "_fields"):
        members = get_type_hints(hint, include_extras=True).values()
        return types.BaseTuple.from_types([numba_type(member) for member in members], hint)
    _, dtype, dimensions = get_args(hint)
    return types.Array(numba.from_dtype(dtype), dimensions, "C")


@cache
def annotated(function: Any) -> tuple[Any, tuple[Any, ...]]:
    """The annotated result and arguments of a method, less `self` and `state`."""
    hints = get_type_hints(function, include_extras=True)
    arguments = [hint for name, hint in hints.items() if name not in ("state", "return")]
    return numba_type(hints["return"]), tuple(map(numba_type, arguments))


def takes_state(function: Any) -> bool:
    return "state" in function.__annotations__


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Block

    def generic_resolve(self, block: Block, name: str) -> Any:
        if name in block.fields:
            return types.unliteral(block.fields[name][0])
        return Method(block, name) if callable(getattr(OWNERS[block.name], name, None)) else None


def _word(builder: Any, block: Any, index: int, kind: Any = WORD) -> Any:
    words = builder.bitcast(block, WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [WORD(index)], inbounds=True), kind.as_pointer())


def _constant(builder: Any, pointer: Any) -> Any:
    """Load a word that only Python changes, so that LLVM may move the load out of loops."""
    value = builder.load(pointer)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(Block)
def _get(context: Any, builder: Any, block: Block, value: Any, name: str) -> Any:
    if SHORT_LOOPS.match(context.fndesc.modname):
        builder.function.attributes.add("optsize")
    if name not in block.fields:
        return value
    kind, index = block.fields[name]
    if isinstance(kind, types.Literal):
        return WORD(kind.literal_value)
    if isinstance(kind, types.Array):
        item = context.get_data_type(kind.dtype)
        shape = [_constant(builder, _word(builder, value, index + 1 + axis)) for axis in range(kind.ndim)]
        strides = [WORD(context.get_abi_sizeof(item))]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(kind)(context, builder)
        data = _constant(builder, _word(builder, value, index, item.as_pointer()))
        return populate_array(array, data, shape, strides, strides[-1], meminfo=None)._getvalue()
    pointer = _word(builder, value, index, context.get_data_type(kind))
    if isinstance(kind, Block):
        return _constant(builder, pointer)
    return context.unpack_value(builder, kind, pointer)


@register_rewrite("after-inference")
class _CheckAssignments(Rewrite):
    """Refuse what Numba would do silently: truncate a real number that is assigned to an integer."""

    def match(self, _: Any, code: Any, typemap: Any, calltypes: Any) -> bool:
        for assignment in code.find_insts(SetAttr):
            block, name = typemap[assignment.target.name], assignment.attr
            if not isinstance(block, Block):
                continue
            kind = block.fields[name][0]
            if kind not in SCALARS.values():
                raise TypingError(f"only numbers can be assigned: write into {name}[i]", assignment.loc)
            if kind != types.float64 and isinstance(typemap[assignment.value.name], types.Float):
                raise TypingError(f"{name} gets a real number, so it must start as one (0.0)", assignment.loc)
        return False


@lower_setattr_generic(Block)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, index = signature.args[0].fields[name]
    context.pack_value(builder, kind, args[1], _word(builder, args[0], index, context.get_data_type(kind)))


@lower_builtin(Method, Method, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (method, *kinds), (block, *values) = signature.args, args
    if not method.block.virtual:
        callee = compile_inner(method.function, (method.block, *kinds))
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, callee.signature, args)

    def word(name: str) -> Any:
        return _constant(builder, _word(builder, block, method.block.fields[name][1], cgutils.voidptr_t))

    leading = [word(f"{method.method}:self"), *([word("state")] if takes_state(method.function) else [])]
    kinds = [types.voidptr] * len(leading) + kinds
    convention, returned = context.call_conv, signature.return_type
    shape = convention.get_function_type(returned, kinds).as_pointer()
    code = builder.bitcast(word(f"{method.method}:code"), shape)
    status, result = convention.call_function(builder, code, returned, kinds, leading + values)
    with cgutils.if_unlikely(builder, status.is_error):
        with builder.if_then(status.is_python_exc):  # A compiled `try` cannot catch what Python has raised.
            convention.return_exc(builder)
        convention.return_status_propagate(builder, status)
    return result


@unbox(Block)
def _unbox(block: Block, native: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(native, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


@intrinsic
def _call_object(_: Any, target: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        context.nrt.incref(builder, arguments, args[1])  # Boxing takes over a reference.
        boxed = python.from_native_value(arguments, args[1], context.get_env_manager(builder))
        returned = python.call(builder.inttoptr(args[0], python.pyobj), boxed)
        python.decref(boxed)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
            context.call_conv.return_exc(builder)
        result = python.float_as_double(returned)
        python.decref(returned)
        return result

    return types.float64(target, arguments), generate


def call_python(target: int, arguments: tuple[Any, ...]) -> float:
    """Call the Python object at address `target`. A tuple is passed member by member, like arguments."""
    return _call_object(target, arguments)  # type: ignore[no-any-return]
