"""A config as it is written: a TOML file or a mapping, and single settings on top.

This stands apart from `mfsim.config`, which loads Numba, so that a command can read its input before it starts ranks.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from mfsim.errors import InputError
from mfsim.settings import Located
from mfsim.streams import Stream, input_path

Tables: TypeAlias = dict[str, Any]  # a config as written: section -> setting -> value
Source: TypeAlias = str | Path | Mapping[str, Any] | None

_DESCRIPTION = re.compile(r"<\w+ [0-9a-f]{16}>")  # as `config.plain` writes it


class Described(str):
    """What a result records of an array or a stream, together with the thing itself."""

    data: Any
    is_unchanged: Callable[[], bool]  # whether the data is still what the result recorded


def read_tables(source: Source, overrides: Mapping[str, Any] | None = None, **sections: Any) -> Tables:
    """A config as written, with settings by section and then `overrides` such as {"exchange.t_com": 0.3} applied."""
    if not isinstance(source, Mapping | str | PathLike | None):
        raise InputError(
            f"a config is a TOML file or a mapping, not a {type(source).__name__}. "
            'An instance goes in its section, as in problem={"kind": "ising", "file": model}.'
        )
    given = (source or {}) if isinstance(source, Mapping | None) else read_toml(source)
    tables: Tables = {}
    for key, value in given.items():
        if key.lower() in tables:
            raise InputError(f"the section [{key.lower()}] is there twice")
        _put(tables, key, value)
    for name, section in sections.items():
        for key, value in section.items() if isinstance(section, Mapping) else [("", section)]:
            _put(tables, f"{name}.{key}", value)
    for key, value in (overrides or {}).items():
        _put(tables, key, value)
    streams: dict[Path, Stream] = {}
    return {name: table if name == "slurm" else _with_data(table, name, streams) for name, table in tables.items()}


def read_toml(name: str | Path) -> Tables:
    """Paths in it are relative to its folder or, if it comes through a pipe, to the working folder."""
    path = input_path(name)
    folder = Path.cwd() if isinstance(path, Stream) else path.absolute().parent
    try:
        return _located(tomllib.loads(path.read_text("utf-8-sig")), folder)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _with_data(value: Any, key: str, streams: dict[Path, Stream]) -> Any:
    """The value with described data back in place, one `Stream` for all mentions of a pipe, and dimod's models read."""
    if isinstance(value, dict) and not hasattr(value, "tocoo"):  # SciPy's dok_array is a dict too
        return {name: _with_data(item, f"{key}.{name}", streams) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_data(item, key, streams) for item in value)
    if isinstance(value, Described):
        if not value.is_unchanged():
            raise InputError(f"{key} has been changed in place since the run that recorded it. Give it again.")
        return value.data
    if isinstance(value, str) and _DESCRIPTION.fullmatch(value):
        raise InputError(f"{key} was data from Python, of which a result file keeps only a hash. Give it again.")
    if isinstance(value, str | Path) and not key.endswith(".case"):
        path = input_path(value, getattr(value, "folder", Path()))
        return streams.setdefault(path, path) if isinstance(path, Stream) else value
    if hasattr(value, "vartype"):
        from mfsim.formats.models import in_fixed_order  # A config from a file needs no NumPy here.

        return in_fixed_order(value)
    return value


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`SECTION.KEY=VALUE` arguments, where each value is TOML or a bare word."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes SECTION.KEY=VALUE, such as exchange.t_com=0.3, not '{assignment}'")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key.strip()] = text.strip()
    return overrides


def _put(tables: Tables, key: str, value: Any) -> None:
    """Set a dotted key, copying the tables on its way so that the caller's stay as they are."""
    head, _, rest = key.partition(".")
    for written in [name for name in tables if name.lower() == head.lower()]:
        tables[head.lower()] = tables.pop(written)
    head = head.lower()
    if not rest:
        tables[head] = value
        return
    tables[head] = dict(tables[head]) if isinstance(tables.get(head), Mapping) else {}
    if head == "sweep":  # its keys have dots of their own
        tables[head][rest.replace('"', "")] = value
    else:
        _put(tables[head], rest, value)


def _located(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _located(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_located(item, folder) for item in value]
    if isinstance(value, str):
        value = Located(value)
        value.folder = folder
    return value
