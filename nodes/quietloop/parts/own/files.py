"""Imports a user's file, and does so again once it, or any file of the user's that it imports, has changed."""

import ast
import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import cache_from_source, find_spec, module_from_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from quietloop.parts.own.blame import is_local


class Source(NamedTuple):
    path: Path
    content: bytes


_IMPORTED: dict[Path, tuple[ModuleType, str]] = {}
"""Each file's module, with the digest of what it was made from."""
_PINS: list[None] = []


@contextmanager
def pinned() -> Iterator[None]:
    """Ignore edits meanwhile, so that all the runs of one study have the same code."""
    _PINS.append(None)
    try:
        yield
    finally:
        _PINS.pop()


def is_pinned() -> bool:
    return bool(_PINS)


def note_import(module: ModuleType) -> None:
    """Remember a module that is being imported, so that it is not imported again before it changes."""
    path = Path(module.__file__ or "").resolve()
    if path not in _IMPORTED or _IMPORTED[path][0] is not module:
        with suppress(OSError):
            _IMPORTED[path] = module, digest(sources(path))


def load(path: Path) -> tuple[ModuleType, str]:
    """The module of a file as it is now, and its digest."""
    if is_pinned() and path in _IMPORTED:
        return _IMPORTED[path]
    found = sources(path)
    if path in _IMPORTED and _IMPORTED[path][1] == digest(found):
        return _IMPORTED[path]
    _IMPORTED.pop(path, None)
    folder, name = _home(path)
    is_free = _is_free(name)
    for each, source in found.items():
        if each != name or is_free:
            sys.modules.pop(each, None)
        if is_local(str(source.path)):
            with suppress(OSError):  # Python would trust it after an edit of the same length within a second.
                Path(cache_from_source(str(source.path))).unlink()
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        module = importlib.import_module(name) if is_free and "." not in path.stem else _import_aside(path)
    except BaseException:
        _IMPORTED.pop(path, None)
        raise
    finally:
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # For imports inside functions. At the end, it hides no library.
    _IMPORTED[path] = module, digest(found)
    return _IMPORTED[path]


def sources(path: Path) -> dict[str, Source]:
    """The file and the user's files that it imports, directly or not, by module name."""
    folder, name = _home(path)
    found = {name: Source(path, path.read_bytes())}
    for importer in (pending := [name]):
        package = importer if found[importer].path.stem == "__init__" else importer.rpartition(".")[0]
        for imported in (package, *_imports(found[importer].content, package)):
            for spec in _specs(imported, folder):
                if spec.name not in found and spec.origin and spec.origin.endswith(".py") and is_local(spec.origin):
                    found[spec.name] = Source(Path(spec.origin), Path(spec.origin).read_bytes())
                    pending.append(spec.name)
    return found


def digest(found: dict[str, Source]) -> str:
    """Of the contents alone, so that it is the same wherever the files are, and however their lines end."""
    contents = [source.content.splitlines() for source in found.values()]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def file_of(module: str) -> Path | None:
    """Where `import module` would look. Nothing is imported."""
    specs = _specs(module, Path.cwd())
    return Path(specs[-1].origin) if specs and specs[-1].name == module and specs[-1].origin else None


def _home(path: Path) -> tuple[Path, str]:
    """The folder from which a file is imported, and the name by which."""
    folder, names = path.parent, [path.stem] * (path.stem != "__init__")
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder, names = folder.parent, [folder.name, *names]
    return folder, ".".join(names)


def _is_free(name: str) -> bool:
    """Whether a user's file may have this name without hiding a library, as "control.py" or "signal.py" would."""
    if "." in name:
        return True
    spec = _installed(name)
    return name not in sys.stdlib_module_names and not (spec and spec.origin and not is_local(spec.origin))


def _import_aside(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"own_{path.stem.replace('.', '_')}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@lru_cache(1024)
def _imports(content: bytes, package: str) -> tuple[str, ...]:
    """Whatever a file's import statements may mean as a module, those inside functions included."""
    names = list[str]()
    with suppress(SyntaxError, ValueError):  # Importing the file will report it.
        for node in ast.walk(ast.parse(content)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    names += [f"{base}.{alias.name}" for alias in node.names]
    return tuple(names)


def _specs(name: str, folder: Path) -> list[ModuleSpec]:
    """Those of "a", "a.b" and "a.b.c", as far as they exist."""
    top, *rest = name.split(".")
    if top in sys.stdlib_module_names or top in ("", "__main__"):
        return []
    beside = PathFinder.find_spec(top, [str(folder)])
    spec, specs = beside if beside and beside.origin else _installed(top) or beside, []
    while spec:
        specs.append(spec)
        if not rest or spec.submodule_search_locations is None:
            break
        # Under its last name alone, since the full name of a namespace package makes Python look for its parent.
        child = PathFinder.find_spec(rest[0], list(spec.submodule_search_locations))
        if child:
            child.name = f"{spec.name}.{rest.pop(0)}"
        spec = child
    return specs


def _installed(name: str) -> ModuleSpec | None:
    with suppress(ImportError, ValueError):
        return find_spec(name)
    return None
