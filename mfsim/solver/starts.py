"""A starting answer, in any form in which `solve` gives one."""

import csv
import json
import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.solutions import inert
from mfsim.formats.table import delimited
from mfsim.formats.text import Text
from mfsim.problems.inputs import array_from


def starting_answer(start: Any, kind: str, size: int, names: Sequence[Hashable] | None, allowed: Any) -> np.ndarray:
    """As `Solution.values` has it. Each value must be among those `allowed`, unless that is None."""
    names = names or range(size)
    if isinstance(start, Path):
        start = _read(start, kind, size, names)
    if isinstance(start, Mapping):
        values = array_from(_in_order(start, names), "start")
        start = np.argsort(values) if kind == "tsp" and len(set(values.tolist())) == size else values
    values = array_from(start, "start")
    if values.size != size or values.squeeze().ndim > 1:
        raise InputError(f"start should hold {size:,} values, but has shape {values.shape}")
    if allowed is None:
        return values.ravel().astype(float)
    for value in values[~np.isin(values, allowed)][:1]:
        choice = f"from {allowed[0]} to {allowed[-1]}" if len(allowed) != 2 else f"{allowed[0]} or {allowed[1]}"
        raise InputError(f"start should hold whole numbers that are {choice}, not {value:g}")
    if kind in ("tsp", "qap") and len(np.unique(values)) < size:
        raise InputError(f"start should hold each number from 0 to {size - 1} once")
    return values.ravel().astype(np.int32)


def _in_order(values: Mapping[Any, Any], names: Sequence[Hashable]) -> list[Any]:
    for name in values.keys() - set(names):
        raise InputError(f"start has a value for {name!r}, which is not in the instance")
    for name in set(names) - values.keys():
        raise InputError(f"start has no value for {name!r}")
    return [values[name] for name in names]


def _read(path: Path, kind: str, size: int, names: Sequence[Hashable]) -> Any:
    """What `-o` or `--json` wrote, or plain numbers."""
    if path.suffix.lower() == ".npy":
        return path
    text = Text.read(path)
    content = text.content.strip().lower()
    try:
        if content.startswith("{"):
            return json.loads(content)["best_solution"]
        if re.match(r'"?name\b(?!\s*:)', content):
            rows = csv.reader(text.content.strip().splitlines()[1:], delimiter=delimited(text).delimiter or " ")
            known = {inert(name): name for name in names}
            return {known.get(row[0], row[0]): float(row[1]) for row in rows if any(row)}
        if "tour_section" in content:
            return np.array(re.split("-1|eof", content.partition("tour_section")[2])[0].split(), int) - 1
        if colors := re.findall(r"(?m)^l\s+(\d+)\s+(\d+)", content):
            return [int(color) - 1 for _, color in sorted(colors, key=lambda line: int(line[0]))]
        if re.fullmatch(f"[01]{{{size}}}", content):
            return list(map(int, content))
        if kind == "qap" and len(words := content.replace(",", " ").split()) == size + 2:
            return np.array(words[2:], int) - 1
    except (ValueError, LookupError) as error:
        raise InputError(f"{path} is not a solution as `mfsim solve` writes them: {error}") from None
    return path
