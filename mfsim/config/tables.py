"""A config as it is written: a TOML file or a mapping, and single settings on top."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from mfsim.errors import InputError
from mfsim.settings import Located

Tables: TypeAlias = dict[str, Any]  # a config as written: section -> setting -> value
Source: TypeAlias = str | Path | Mapping[str, Any] | None


def read_tables(source: Source, overrides: Mapping[str, Any] | None = None, **sections: Any) -> Tables:
    """A config as written, with settings by section and then `overrides` such as {"exchange.t_com": 0.3} applied."""
    if source is None or isinstance(source, Mapping):
        given = source or {}
    else:
        try:
            given = _located(tomllib.loads(Path(source).read_text("utf-8-sig")), Path(source).absolute().parent)
        except OSError as error:
            raise InputError(f"{source}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{source} is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{source} is not valid TOML: {error}") from None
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
    return tables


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
