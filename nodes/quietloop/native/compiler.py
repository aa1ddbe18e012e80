"""Compile one function for one signature, and keep the result on disk.

Numba's own cache notices edits only in a function's file, and loads the whole compiler and SciPy to read a file.
Here a file's name is a fingerprint of everything that the function can reach, so no edit leaves a stale result,
and two processes that compile at once never write different code to one file.
"""

import hashlib
import logging
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import is_jitted, register_jitable
from platformdirs import user_cache_path

from quietloop.files import drafting
from quietloop.native import vectors

log = logging.getLogger("quietloop.compiler")

LIBRARIES = {"numba", "numpy", "pydantic", "scipy", *sys.stdlib_module_names}
MACHINERY = b"".join(Path(__file__).with_stem(name).read_bytes() for name in ("compiler", "lowering", "vectors"))
STORE = Path(numba.config.CACHE_DIR or user_cache_path("quietloop") / "compiled")


def fingerprint(functions: Iterable[FunctionType], extra: str) -> str:
    """Hash `functions` with the functions and constants that they use, and let Numba compile those too."""
    digest = hashlib.sha256(MACHINERY + extra.encode())
    pending, seen = list(functions), set()
    while pending:
        function = pending.pop()
        if function in seen:
            continue
        seen.add(function)
        for item in _ingredients(function):
            if is_jitted(item):
                pending.append(item.py_func)
            elif isinstance(item, FunctionType) and not _is_library(item.__module__):
                _allow_calls(item)
                pending.append(item)
            elif isinstance(item, np.ndarray):
                digest.update(pickle.dumps(item))
            elif isinstance(item, int | float | complex | str | bytes | tuple | np.generic):
                digest.update(repr(item).encode())
            elif isinstance(item, type):
                digest.update(repr(getattr(item, "_fields", ())).encode())
    return digest.hexdigest()[:16]


def _ingredients(function: FunctionType) -> Iterator[Any]:
    """The function's bytecode and constants, and whatever its names may refer to."""
    codes, names = [function.__code__], list[str]()
    yield from (function.__module__, function.__qualname__)
    for code in codes:
        if not _is_ours(function):
            yield from (code.co_filename, code.co_firstlineno, code.co_linetable)  # Errors name their line.
        yield from (code.co_code, code.co_names)
        names += code.co_names
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                codes.append(constant)
            else:
                yield constant
    yield from function.__defaults__ or ()
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    scopes = [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield value
            elif not _is_library(value.__name__) and not any(vars(value) is known for known in scopes):
                scopes.append(vars(value))


def _is_library(module: str) -> bool:
    return module != "__main__" and module.partition(".")[0] in LIBRARIES


def _is_ours(function: FunctionType) -> bool:
    return function.__module__.startswith("quietloop.")


def _options(function: FunctionType, this: Any = None) -> dict[str, Any]:
    # Division by zero gives infinity, which ends a run as diverged. Users' indices are checked.
    # The methods of our own classes allocate nothing, so they need not count references.
    return {
        "error_model": "numpy",
        "boundscheck": not _is_ours(function),
        "no_cfunc_wrapper": True,
        "forceinline": True,
        "_nrt": not getattr(this, "is_ours", False),
    }


@cache
def _allow_calls(function: FunctionType) -> None:
    if function not in vectors.BUILT_IN:
        register_jitable(**_options(function))(function)


@cache
def compile_inner(function: FunctionType, arguments: tuple[Any, ...]) -> Any:
    """Compile a method that other compiled code calls directly. It is stored with its caller."""
    dispatcher = numba.njit(arguments, no_cpython_wrapper=True, **_options(function, arguments[0]))(function)
    return dispatcher.overloads[arguments]


@cache
def compile_entry(function: FunctionType, signature: Any) -> Any:
    """Compile, or load from disk, a function that Python calls or whose address is taken."""
    dispatcher = numba.njit(**_options(function, signature.args[0]))(function)
    context = dispatcher.targetctx
    platform = numba.__version__, sys.version, context.codegen().magic_tuple()
    path = STORE / f"{function.__name__}-{fingerprint([function], repr((signature, platform)))}"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        stored = pickle.loads(path.read_bytes())
        rtsys.initialize(context)
        dispatcher.add_overload(CompileResult._rebuild(context, *stored))
    if not dispatcher.overloads:
        log.info("Compiling. This happens once, and takes up to half a minute.")
        dispatcher.compile(signature)
        _store(dispatcher.overloads[signature.args], path)
    dispatcher.disable_compile()
    return dispatcher


def _store(result: Any, path: Path) -> None:
    if not result.lifted and not result.library.has_dynamic_globals:  # Those hold addresses in this process.
        with suppress(OSError):  # With nowhere to write, each process compiles for itself.
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafting(path.parent) as draft:
                draft(path.name).write_bytes(dumps(result._reduce()))


@cache
def address_of(dispatcher: Any) -> int:
    (result,) = dispatcher.overloads.values()
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))
