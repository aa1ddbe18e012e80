"""From files and overrides to a validated scenario."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from quietloop.errors import InputError
from quietloop.parts import Part, catalog, systems
from quietloop.parts.settings import suggest
from quietloop.scenario.explaining import Layer, explaining
from quietloop.scenario.model import Scenario, Sending

DEFAULT = "adet"
MAX_BYTES = 1_000_000
MAX_DEPTH = 100

_PACKAGE = Path(__file__).parents[1]
# A wheel has the scenarios inside the package; a checkout has them at its top.
BUNDLED = next(path for path in (_PACKAGE / "bundled", _PACKAGE.parents[1] / "scenarios") if path.is_dir())

Table = dict[str, Any]

_SENDING = {"quantizer": {"kind": "none"}, "trigger": {"kind": "periodic"}}
_KINDS = {
    "plant": {"kind": "helicopter"},
    "reference": {"kind": "constant"},
    "sensor": _SENDING,
    "controller": {"kind": "clinc", **_SENDING},
}


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.toml"), key=lambda path: path.stem)}


def load(source: str | Path | Scenario | Table = DEFAULT, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """A bundled scenario, a file or a table, with `overrides` such as `{"network.delay": "20ms"}`.

    A part may also be given as its class, an instance, or a linear system of python-control or SciPy.
    """
    if isinstance(source, Scenario):
        if not overrides and not catalog.own_kinds(source.table()):  # A user's part may have been edited since.
            return source
        layers = [Layer(source.name, catalog.with_kinds(source.table(), catalog.renewed))]
    elif isinstance(source, dict):
        layers = [Layer(source.get("name", "scenario"), _anchored(_nested(source), Path.cwd()))]
    else:
        layers = _read_layers(source)
    layers.append(Layer("--set", _anchored(_nested(overrides or {}), Path.cwd())))
    table: Table = _KINDS
    for layer in layers:
        table = _merged(table, layer.table)
    with explaining(layers):
        return Scenario(**table)


class Variants:
    """One scenario under many overrides. Only the tables that an override touches are validated again."""

    def __init__(self, table: Table) -> None:
        self._table, self._base = table, load(table)

    def load(self, overrides: Mapping[str, Any]) -> Scenario:
        changes = _anchored(_nested(overrides), Path.cwd())
        table = _merged(self._table, changes)
        with explaining([Layer(self._base.name, self._table), Layer("--vary", changes)]):
            return self._base.but(**{key: table[key] for key in changes})


def parse_overrides(assignments: Iterable[str]) -> Table:
    """From texts such as "network.delay=20ms" to overrides."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f'--set {assignment}: expected KEY=VALUE, as in "network.delay=20ms"')
        overrides[key.strip()] = parse_value(text)
    return overrides


def parse_value(text: str) -> Any:
    """A TOML value, in which words need no quotes, since shells remove them."""
    quoted = re.sub(r"""(?<=[\[,=])[^\[\]{},="']+(?=[,\]}])""", _quote_word, text)
    try:
        return tomllib.loads(f"value = {quoted if text.lstrip().startswith(('[', '{')) else text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text.strip()


def _quote_word(match: re.Match[str]) -> str:
    is_word = match[0].strip() and isinstance(parse_value(match[0]), str)
    return json.dumps(match[0].strip(), ensure_ascii=False) if is_word else match[0]


def locate(source: str | Path, folder: Path = Path()) -> Path:
    """The file of a bundled name, or of a path relative to `folder`. A run's folder stands for its scenario."""
    names = bundled()
    if isinstance(source, str) and source.lower() in names and not (folder / source).is_file():
        return names[source.lower()]
    path = folder / Path(source).expanduser()
    path = path / "scenario.toml" if path.is_dir() else path
    if not path.exists():
        hint = "" if Path(source).suffix else f", and no such bundled scenario; {suggest(str(source), names)}"
        raise InputError(f"{path}: no such file{hint}")
    return path


def _read_layers(source: str | Path) -> list[Layer]:
    """The file and all that it extends, the base first."""
    path = locate(source)
    layers, seen = list[Layer](), list[Path]()
    while True:
        table = _anchored(read_table(path), path.resolve().parent)
        if not table:
            raise InputError(f'{path}: has no keys; start it with extends = "adet", or see `quietloop scenarios`')
        own = {"name": path.stem, "description": ""} | table
        base = own.pop("extends", None)
        layers.insert(0, Layer(path.stem if path.parent == BUNDLED else str(path), own))
        seen.append(path.resolve())
        if base is None:
            return layers
        if not isinstance(base, str):
            raise InputError(f"{path}: extends: expected a bundled name or a path, not {base!r}")
        try:
            child, path = path, locate(base, path.parent)
        except InputError as error:
            raise InputError(f"{path}: extends: {error}") from None
        if path.resolve() in seen:
            chain = " -> ".join(link.name for link in (*seen, path))
            raise InputError(f"{child}: extends: the files extend each other in a circle: {chain}")
        if len(seen) == MAX_DEPTH:
            raise InputError(f"{child}: extends: more than {MAX_DEPTH} files deep")


def read_table(path: Path) -> Table:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path}: past the limit of {MAX_BYTES // 10**6} MB for a scenario")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path}: not valid TOML: nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        shown = f": {text.split(chr(10))[int(line[1]) - 1].strip()[:80]}" if line else ""
        hint = '; put a value with a unit in quotes, as in "20ms"' if re.search(r"= *[\[\d]", shown) else ""
        raise InputError(f"{path}: not valid TOML: {error}{shown}{hint}") from None


def _nested(overrides: Mapping[str, Any]) -> Table:
    table: Table = {}
    for dotted, value in sorted(overrides.items(), key=lambda item: item[0].count(".")):  # Tables before their keys.
        *parents, key = dotted.split(".")
        inner = table
        for parent in parents:
            given = inner.get(parent, {})
            inner[parent] = inner = dict(given) if isinstance(given, dict) else {"kind": given}
        inner[key] = tabled(value)
    return table


def tabled(value: Any) -> Any:
    """`value`, with each part, class of a part and linear system in it as a scenario file would give it."""
    if isinstance(value, Part):
        return {"kind": catalog.name(type(value)), **value.parameters()}
    if isinstance(value, type) and issubclass(value, Part):
        return catalog.name(value)
    if isinstance(value, dict):
        table = {key: tabled(item) for key, item in value.items()}
        return {**table.pop("kind"), **table} if isinstance(table.get("kind"), dict) else table
    return systems.table_of(value) if not isinstance(value, str | float | int) and systems.is_system(value) else value


def _anchored(table: Table, folder: Path) -> Table:
    """`table`, with the files that it names taken relative to `folder`."""
    return _with_files(catalog.with_kinds(table, lambda kind: catalog.anchored(kind, folder)), folder)


def _with_files(table: Table, folder: Path) -> Table:
    table = {key: _with_files(item, folder) if isinstance(item, dict) else item for key, item in table.items()}
    if isinstance(table.get("file"), str | Path):
        table["file"] = str(folder / Path(table["file"]).expanduser())
    return table


def _merged(base: Table, over: Table) -> Table:
    if str(over.get("kind", base.get("kind"))).lower() != str(base.get("kind")).lower():
        # Parameters belong to their kind. How a node sends does not.
        base = {key: value for key, value in base.items() if key in Sending.model_fields}
    merged = dict(base)
    for key, value in over.items():
        below = base.get(key)
        if isinstance(below, dict) and "kind" in below and isinstance(value, str):
            value = {"kind": value}
        merged[key] = _merged(below, value) if isinstance(below, dict) and isinstance(value, dict) else value
    return merged
