"""Carries a user's part to another host, such as a worker of a cluster."""

import tempfile
from functools import cache
from pathlib import Path
from typing import TypeAlias

from quietloop.parts import catalog
from quietloop.parts.own import files, session

Parcel: TypeAlias = tuple[tuple[str, bytes], ...]
"""Relative paths with their contents, the part's own file first."""

_FOLDERS: list[tempfile.TemporaryDirectory[str]] = []


def pack(kind: str) -> Parcel:
    """Empty for a part that is installed: the other host needs it installed too."""
    if catalog.IN_SESSION.fullmatch(kind):
        return ((kind, session.pickled(kind)),)
    if not (in_file := catalog.IN_FILE.fullmatch(kind)):
        return ()
    parcel = []
    for name, (path, content) in files.sources(Path(in_file[1]).resolve()).items():
        folders = name.split(".") if path.stem == "__init__" else name.removesuffix(path.stem).split(".")
        parcel.append((Path(*folders, path.name).as_posix(), content))
    return tuple(parcel)


def unpack(kind: str, parcel: Parcel) -> str:
    """The kind by which this process finds the part."""
    if not parcel:
        return kind
    if catalog.IN_SESSION.fullmatch(kind):
        session.receive(kind, parcel[0][1])
        return kind
    return f"{lay_out(parcel)}:{kind.rpartition(':')[2]}"


@cache
def lay_out(parcel: Parcel) -> str:
    """Write the files where they last as long as this process, and return the path of the first."""
    _FOLDERS.append(folder := tempfile.TemporaryDirectory(prefix="quietloop-"))
    for name, content in parcel:
        (path := Path(folder.name, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return str(Path(folder.name, parcel[0][0]))
