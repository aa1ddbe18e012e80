"""Error messages that point at the user's line."""

import linecache
import re
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from quietloop.errors import InputError, RunError

PACKAGE = Path(__file__).resolve().parents[2]


@cache
def is_local(file: str) -> bool:
    """Whether code is the user's own, rather than Python's, quietloop's or an installed library's."""
    path = Path(file).resolve()
    libraries = PACKAGE, Path(sysconfig.get_path("stdlib")).resolve()
    is_library = {"site-packages", "dist-packages"} & set(path.parts) or any(map(path.is_relative_to, libraries))
    return not is_library and file.endswith((".py", ">")) and not file.startswith("<frozen")


def at(file: str, line: int, problem: str) -> str:
    linecache.checkcache(file)
    source = linecache.getline(file, line).strip()
    shown = Path(file).relative_to(Path.cwd()) if Path(file).is_relative_to(Path.cwd()) else file
    return f"{shown}:{line}: {problem}" + (f"\n    {source}" if source else "")


def at_definition(function: Any, problem: str) -> str:
    return at(function.__code__.co_filename, function.__code__.co_firstlineno, f"{function.__qualname__} {problem}")


def trace(error: BaseException, home: str = "") -> str | None:
    """`error`, at the last line that it passed in the user's code or in the file `home`; None if at none."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return at(error.filename, error.lineno, f"{type(error).__name__}: {error.msg}")
    if type(error).__module__.startswith("numba") and (compiling := _while_compiling(str(error), home)):
        return compiling
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == home or is_local(frame.filename):
            return at(frame.filename, frame.lineno or 0, _describe(error))
    return None


def _describe(error: BaseException) -> str:
    text = str(error).strip()
    if type(error).__module__.startswith("pydantic"):
        if "frozen_instance" in text:
            return "a part's parameters cannot change; keep what changes in the State that init() returns"
        if "non-annotated" in text and (name := re.search(r"[`'](\w+)", text)):
            return f"the parameter {name[1]} needs a type, as in {name[1]}: float = 1.0"
        text = re.sub(r"\s*For further information.*", "", text)
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def _while_compiling(message: str, home: str) -> str | None:
    message = re.sub(r"\x1b\[\d+m", "", message)
    places = re.findall(r'File "(.+?)", line (\d+)', message) + re.findall(r" at (.+?) \((\d+)\)", message)
    innermost = re.split(r"Failed in \w+ mode pipeline.*", message)[-1]
    reasons = [line.strip() for line in innermost.splitlines() if line.strip()] or [""]
    for file, line in places:
        if (file := str(Path(file).absolute()) if file.endswith(".py") else file) == home or is_local(file):
            reason = " ".join(reasons[: 2 if reasons[0].endswith(":") else 1])
            return at(file, int(line), f"this cannot be compiled; change it, or leave out compiled = True: {reason}")
    return None


@contextmanager
def blaming() -> Iterator[None]:
    """Turn an exception that came through the user's code into an `InputError`."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        if (message := trace(error)) is None:
            raise
        raise InputError(message) from error
