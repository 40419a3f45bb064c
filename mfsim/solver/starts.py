"""A starting answer, in any form in which `solve` gives one."""

import csv
import json
import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfsim.errors import InputError
from mfsim.formats import numpy_files
from mfsim.formats.labels import Labels, only_count
from mfsim.formats.solutions import inert
from mfsim.formats.table import delimited
from mfsim.formats.text import Text
from mfsim.problems.inputs import by_variable, labelled_from


class NamedAnswer(NamedTuple):
    """An earlier solution in both its forms. The names serve if the instance has names too."""

    values: np.ndarray
    by_name: dict[Hashable, Any]


def starting_answer(start: Any, kind: str, size: int, names: Labels | None, allowed: Any) -> np.ndarray:
    """The start in the form of `Solution.values`. Each value must be among those `allowed`, unless that is None."""
    if isinstance(start, NamedAnswer):
        start = start.values if names is None else start.by_name
    if isinstance(start, Path):
        start = _read(start, kind, size, names or range(size))
    values = by_variable(start, names, size, "start")
    if kind == "tsp" and _is_by_city(start, names) and values.shape == (size,) and len(np.unique(values)) == size:
        values = np.argsort(values)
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


def _is_by_city(start: Any, names: Labels | None) -> bool:
    """Whether a tour is given as each city's position, and not as the cities in order."""
    if isinstance(start, Mapping):
        return True
    labels = labelled_from(start, "start").squeezed().rows
    return labels is not None and (labels == names or not only_count(labels))


def _read(path: Path, kind: str, size: int, names: Sequence[Hashable]) -> Any:
    """What `-o` or `--json` wrote, or plain numbers."""
    if numpy_files.recognise(path):
        return path
    text = Text.read(path)
    content = text.content.strip().lower()
    try:
        if content.startswith("{"):
            return json.loads(content)["best_solution"]
        if re.match(r'"?name\b(?!\s*:)', content):
            rows = csv.reader(text.content.strip().splitlines()[1:], delimiter=delimited(text).delimiter or " ")
            known = {inert(name): name for name in names}
            listed = [(known.get(row[0], row[0]), float(row[1])) for row in rows if any(row)]
            if len(dict(listed)) < len(listed):
                raise ValueError("it lists a name twice")
            return dict(listed)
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
