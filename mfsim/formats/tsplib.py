"""TSPLIB (Reinelt, "TSPLIB 95"): `KEY: value` lines and sections of numbers.

Published tour lengths hold only for the library's own integer distances, which are kept to the letter.
"""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mfsim.formats.cities import MAX_CITIES, Cities, Metric, distance_matrix, euclidean
from mfsim.formats.text import SAMPLE, Text, narrowed, remark

KEYWORD = re.compile(r"^[ \t]*([A-Za-z]\w+)[ \t]*(?::(.*))?$", re.MULTILINE)


def _degrees(values: np.ndarray) -> np.ndarray:
    """Convert from degrees.minutes to degrees."""
    whole = np.trunc(values)
    return whole + 5 * (values - whole) / 3


def _geographical(point: np.ndarray, points: np.ndarray) -> np.ndarray:
    (lat, lon), (lats, lons) = (3.141592 * _degrees(values).T / 180 for values in (point, points))
    q1, q2, q3 = np.cos(lon - lons), np.cos(lat - lats), np.cos(lat + lats)
    return np.floor(6378.388 * np.arccos(np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)) + 1)


def _rounded(metric: Metric) -> Metric:
    return lambda point, points: np.floor(metric(point, points) + 0.5)


_NORMS: dict[str, Metric] = {
    "euc": euclidean,
    "man": lambda point, points: np.abs(points - point).sum(axis=1),
    "max": lambda point, points: np.abs(points - point).max(axis=1),
}
METRICS: dict[str, Metric] = {
    **{f"{name}_{axes}d": _rounded(norm) for name, norm in _NORMS.items() for axes in (2, 3)},
    "ceil_2d": lambda point, points: np.ceil(euclidean(point, points)),
    "att": lambda point, points: np.ceil(np.sqrt(np.square(points - point).sum(axis=1) / 10)),
    "geo": _geographical,
}
SECTIONS = "NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "TOUR_SECTION"

# Whether the values fill the lower triangle row by row, and whether with the diagonal.
# One triangle by columns is the other by rows.
TRIANGLES = {
    f"{side}{diagonal}_{order}": ((side == "lower") == (order == "row"), bool(diagonal))
    for side in ("upper", "lower")
    for diagonal in ("", "_diag")
    for order in ("row", "col")
}


@dataclass(frozen=True)
class Fields:
    """Each keyword's line, its value, and the text down to the next keyword."""

    text: Text
    found: dict[str, tuple[int, str, Text]]

    @classmethod
    def of(cls, text: Text) -> Self:
        found, line, position = {}, 1, 0
        matches = list(KEYWORD.finditer(text.content))
        ends = [match.start() for match in matches[1:]] + [len(text.content)]
        for match, end in zip(matches, ends, strict=False):
            line, position = line + text.content.count("\n", position, match.start()), match.start()
            below = replace(text, content=text.content[match.end() : end], first_line=line)
            if (key := match[1].upper()) in found and key.endswith("_SECTION"):
                raise text.error(line, f"this is a second {key}. Keep one instance in a file.")
            found[key] = (line, (match[2] or "").strip(), below)
        return cls(text, found)

    def get(self, key: str) -> tuple[int, str, Text]:
        if key not in self.found:
            raise self.text.error(self.text.last_line, f"found no {key}. Is the file cut short?")
        return self.found[key]

    def choice(self, key: str, choices: list[str]) -> str:
        line, value, _ = self.get(key)
        word = value.lower().partition(" ")[0]
        if word not in choices:
            supported = ", ".join(choices).upper()  # none is suggested, since each means other distances
            raise self.text.error(line, f"{key} {value[:40]!r} is not supported. These are: {supported}.")
        return word


def recognise(text: Text) -> bool:
    return any(re.match(r"\s*(dimension|edge_weight_type)\s*:", line, re.I) for _, line in text.head(SAMPLE))


def read(text: Text) -> Cities:
    fields = Fields.of(text)
    if "TYPE" in fields.found:
        fields.choice("TYPE", ["tsp", "atsp"])
    for key, (line, *_) in fields.found.items():
        if key.endswith("_SECTION") and key not in SECTIONS:
            raise text.error(line, f"{key} is not supported: a tour may take any way between the cities.")
    line, value, _ = fields.get("DIMENSION")
    size = text.count(line, value, "cities", MAX_CITIES)
    kind = fields.choice("EDGE_WEIGHT_TYPE", [*METRICS, "explicit"])
    if kind == "explicit":
        drawn = [key for key in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION") if key in fields.found]
        coordinates = _points(fields.get(drawn[0])[2], size) if drawn else None
        return Cities(_explicit(fields, size), coordinates, format="tsplib")
    points = _points(fields.get("NODE_COORD_SECTION")[2], size, 3 if kind.endswith("3d") else 2)
    distances = distance_matrix(points, METRICS[kind], np.int64, str(text.path))
    _remark_on_zeros(text, points, distances)
    return Cities(distances, _degrees(points[:, ::-1]) if kind == "geo" else points[:, :2], format="tsplib")


def _remark_on_zeros(text: Text, points: np.ndarray, distances: np.ndarray) -> None:
    alike = np.unique(points + 0.0, axis=0, return_counts=True)[1]  # cities in one place are rightly 0 apart
    if (lost := (distances.size - np.count_nonzero(distances) - np.square(alike).sum()) // 2) > 0:
        pairs = len(points) * (len(points) - 1) // 2
        remark(
            f"{text.path}: TSPLIB rounds distances to whole numbers, which made {lost:,} of {pairs:,} distances 0. "
            "Scale the coordinates up, or give them as a plain table, whose distances are not rounded."
        )


def _points(section: Text, size: int, axes: int = 2) -> np.ndarray:
    table = section.rows(1 + axes)
    section.expect(size, len(table), "cities")
    numbers = section.indices(table[:, :1], size, base=1)[:, 0]
    order = np.argsort(numbers, kind="stable")
    if (repeats := order[1:][np.diff(numbers[order]) == 0]).size:
        raise section.error(section.line_of(repeats[0]), f"city {numbers[repeats[0]] + 1} is listed twice.")
    return table[order, 1:]


def _explicit(fields: Fields, size: int) -> np.ndarray:
    form = fields.choice("EDGE_WEIGHT_FORMAT", ["full_matrix", *TRIANGLES])
    section = fields.get("EDGE_WEIGHT_SECTION")[2]
    values = narrowed(section.ragged()[0])
    if form == "full_matrix":
        section.expect(size * size, len(values), "distances")
        distances = values.reshape(size, size)
    else:
        lower, diagonal = TRIANGLES[form]
        section.expect(size * (size + 1 if diagonal else size - 1) // 2, len(values), "distances")
        listed = np.tri(size, k=0 if diagonal else -1, dtype=bool)
        listed = listed if lower else listed.T
        distances = np.empty((size, size), values.dtype)
        distances[listed] = distances.T[listed] = values
    np.fill_diagonal(distances, 0)  # some files put a huge number there
    return distances
