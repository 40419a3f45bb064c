"""The values of a sweep's settings and figures, by name and as text."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mfsim.results.text.numbers import amount


def flattened(table: Mapping[str, Any], depth: float = math.inf) -> Iterator[tuple[str, Any]]:
    """Yield the entries under dotted keys in lower case, since TOML nests a key whose dots are not in quotes."""
    for key, value in table.items():
        name = str(key).strip().lower()
        if isinstance(value, Mapping) and name.count(".") < depth:
            yield from ((f"{name}.{rest}", v) for rest, v in flattened(value, depth - 1 - name.count(".")))
        else:
            yield name, value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {as_text(value)[:60]}" for name, value in values.items())


def to_width(value: float, width: float) -> str:
    """Write a value with the decimals that give two figures of its interval's width."""
    if not 1e-7 < width < 1e9:
        return amount(value)
    return f"{value:,.{max(0, 1 - math.floor(math.log10(width)))}f}".replace("-", "−")


def listed(items: Sequence[str], most: int, separator: str = "; ") -> str:
    rest = len(items) - most
    return separator.join([*items[:most], *[f"{rest:,} more"] * (rest > 0)])


def distinct(values: list[Any]) -> list[Any]:
    """The distinct values, in order. Lists and tables have no hash, and so go by their text."""
    return list({as_text(value) if isinstance(value, list | dict) else value: value for value in values}.values())
