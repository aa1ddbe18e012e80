"""Parts whose classes were defined in a script, a notebook or a function, and so cannot be imported.

The kind of such a class is "Name@digest". For nodes and workers it is pickled, with all that it uses, into the
user's cache. They never run the script, so it needs no `if __name__ == "__main__"`.
"""

import hashlib
import io
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
from platformdirs import user_cache_path

from quietloop.errors import InputError
from quietloop.files import drafting
from quietloop.parts.own.blame import is_local
from quietloop.parts.settings import BadKey, Settings

_CLASSES: dict[str, type] = {}
ORIGINALS: dict[str, type] = {}
"""The classes that were passed in this process."""

_WAY_OUT = 'put it in a file, and name it as "FILE.py:Class"'


def remember(part: Any) -> str:
    """The kind of a class, as it and the variables that it uses are now."""
    try:
        kind = f"{part.__name__}@{hashlib.sha256(_dumps(part, _Describer)).hexdigest()[:16]}"
        # Compiled code has the values of its globals built in, so each set of values needs a class of its own.
        if kind not in _CLASSES or not part.compiled:
            _CLASSES[kind] = pickle.loads(_dumps(part, _Copier)) if part.compiled else part
    except Exception:  # Pickling runs the code of whatever it meets. This process can still run the class.
        _CLASSES[kind := f"{part.__name__}@{uuid.uuid4().hex[:16]}"] = part
    ORIGINALS[kind] = part
    return kind


def recall(kind: str) -> type:
    if kind not in _CLASSES:
        try:
            receive(kind, _path(kind).read_bytes())
        except Exception:
            raise BadKey("kind", f"this class lived in a Python session, and cannot be loaded; {_WAY_OUT}") from None
    return _CLASSES[kind]


def receive(kind: str, content: bytes) -> None:
    if kind not in _CLASSES:
        _CLASSES[kind] = pickle.loads(content)


def pickled(kind: str) -> bytes:
    try:
        return _dumps(recall(kind), _Copier)
    except Exception as error:
        raise InputError(
            f"{kind.partition('@')[0]} cannot be copied to other processes ({error}); make that object in init(), "
            f'or use clock="sim" and workers=1, or {_WAY_OUT}'
        ) from None


def share(kind: str) -> None:
    """Let other processes of this user find the class."""
    content, path = pickled(kind), _path(kind)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafting(path.parent) as draft:
            draft(path.name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{path.parent}: cannot keep {kind} there: {error.strerror}; {_WAY_OUT}") from None


def _path(kind: str) -> Path:
    return user_cache_path("quietloop") / "parts" / f"{kind}.{sys.implementation.cache_tag}"


class _Copier(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        reduced = super().reducer_override(item)
        if isinstance(item, type) and isinstance(reduced, tuple) and reduced[0].__name__.startswith("_make_skeleton"):
            # Under its random tracking id, loading a class in this process would overwrite the original.
            return reduced[0], (*reduced[1][:-2], None, reduced[1][-1]), *reduced[2:]
        return reduced


class _Describer(_Copier):
    """For the digest alone. It leaves out pydantic's own data, which holds addresses, so equal code digests alike."""

    def reducer_override(self, item: Any) -> Any:
        reduced = super().reducer_override(item)
        if reduced is NotImplemented or not (isinstance(item, type) and issubclass(item, Settings)):
            return reduced
        members = {
            name: member
            for name, member in vars(item).items()
            if isinstance(member, FunctionType) or not name.startswith(("_", "model_"))
        }
        defaults = {name: field.default for name, field in item.model_fields.items()}
        return str, (item.__name__,), (item.__bases__, members, defaults)


def _dumps(part: type, pickler: type[_Copier]) -> bytes:
    with _local_modules_by_value():
        pickler(file := io.BytesIO()).dump(part)
    return file.getvalue()


@contextmanager
def _local_modules_by_value() -> Iterator[None]:
    """Other processes must run the user's modules as this one has them, whatever their files hold by now."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = {
        module
        for name, module in list(sys.modules.items())
        if name not in already and getattr(module, "__name__", "") == name
        if is_local(getattr(module, "__dict__", {}).get("__file__") or "")
    }
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
