"""Reading a config on several ranks at once."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import Any

from mfsim.streams import read_streams
from mfsim.tables import Source, Tables, read_tables, read_toml
from mfsim.transport import Group


def read_together(group: Group, source: Source, overrides: Mapping[str, Any] | None, /, **sections: Any) -> Tables:
    """Collective. As `read_tables`, but only the root reads the config's file and the streams that it names."""
    given = group.from_root(partial(read_toml, source)) if isinstance(source, str | PathLike) else source
    with group.agreed():
        tables = read_tables(given, overrides, **sections)
    return group.broadcast(tables) if group.from_root(lambda: read_streams(tables) != {}) else tables
