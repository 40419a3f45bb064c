"""The cities of a travelling salesman, and the plain table of coordinates that can hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.checks import check_finite
from mfsim.formats.labels import Labelled, Labels
from mfsim.formats.table import InputTable, is_word
from mfsim.formats.text import Text

MAX_CITIES = 10_000
EARTH_RADIUS = 6371.0088  # km, the mean radius

Metric = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from one point to each of many


def euclidean(point: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(points - point).sum(axis=1))


def great_circle(point: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Kilometres between points of (longitude, latitude) in degrees, by the haversine formula."""
    along, across = np.square(np.sin(np.radians(points - point) / 2)).T
    haversine = across + along * (np.cos(np.radians(point[1])) * np.cos(np.radians(points[:, 1])))
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def distance_matrix(points: np.ndarray, metric: Metric, dtype: type, name: str) -> np.ndarray:
    if not 1 <= len(points) <= MAX_CITIES:
        raise InputError(f"{name}: expected 1 to {MAX_CITIES:,} cities, found {len(points):,}.")
    if np.abs(points).max() > (limit := 1e14 if dtype is np.int64 else 1e150):
        raise InputError(f"{name}: coordinates past {limit:g} would overflow the length of a tour.")
    distances: np.ndarray = np.empty((len(points), len(points)), dtype)
    for row, point in zip(distances, points, strict=True):
        row[:] = metric(point, points)
    np.fill_diagonal(distances, 0)
    return distances


@dataclass(frozen=True, eq=False)
class Cities:
    """`distances[i, j]` is from i to j. `coordinates` are (x, y) for drawing: east is right, north is up."""

    distances: np.ndarray
    coordinates: np.ndarray | None = None
    names: Labels | None = None
    format: str = "coordinates"

    @classmethod
    def from_coordinates(cls, points: Any, name: str = "the coordinates", metric: Metric = euclidean) -> Self:
        """Cities at points of two or three coordinates, with unrounded distances."""
        check_finite(points, name)
        points = np.asarray(points, np.float64)
        if points.shape[1:] not in ((2,), (3,)):
            raise InputError(f"{name}: expected a row (x, y) for each city, found the shape {points.shape}.")
        return cls(distance_matrix(points, metric, np.float64, name), points[:, :2])

    @classmethod
    def from_labelled(cls, table: Labelled, name: str) -> Self:
        """Read a table as a file is read: titles say which columns are the coordinates, and row labels are names."""
        points = table.values
        metric: Metric = euclidean
        if titled := titled_axes(table.columns or ()):
            points, metric = points[:, titled[0]], titled[1]
        if metric is great_circle and (np.abs(points[:, 1]) > 90).any():
            raise InputError(f"{name}: a latitude must be from -90 to 90 degrees.")
        names = None if table.rows == tuple(range(len(table.rows or ()))) else table.rows
        return replace(cls.from_coordinates(points, name, metric), names=names)


def read(text: Text) -> Cities:
    table = InputTable.of(text)
    table.check()
    axes, metric = _axes(table)
    points = table.numbers(axes)
    if metric is great_circle and (beyond := np.abs(points[:, 1]) > 90).any():
        raise text.error(table.body.line_of(beyond.argmax()), "a latitude must be from -90 to 90 degrees.")
    cities = Cities.from_coordinates(points, str(text.path), metric)
    others = [column for column in range(table.width) if column not in axes]
    if not others:
        return cities
    label = next((column for column in others if is_word(table.first_row[column])), others[0])
    return replace(cities, names=tuple(cells[label] for _, cells in table.body.records(table.width)))


def has_axis_titles(table: InputTable) -> bool:
    return titled_axes(table.header) is not None


def titled_axes(titles: Sequence[Any]) -> tuple[list[int], Metric] | None:
    """The columns whose titles make them coordinates, and how distances follow from them."""

    def column(*wanted: str) -> int | None:
        return next((index for index, title in enumerate(titles) if str(title).lower() in wanted), None)

    globe = [column("longitude", "lon", "long", "lng"), column("latitude", "lat")]
    plane = [column("x"), column("y"), column("z")]
    for columns, metric in (globe, great_circle), (plane, euclidean):
        if None not in columns[:2]:
            return [index for index in columns if index is not None], metric
    return None


def _axes(table: InputTable) -> tuple[list[int], Metric]:
    """The columns of the coordinates, and how distances follow from them."""
    if titled := titled_axes(table.header):
        return titled
    axes = [column for column, cell in enumerate(table.first_row) if not is_word(cell)]
    if len(axes) == 3 and (np.diff(table.numbers(axes[:1])[:, 0]) == 1).all():
        del axes[0]  # a running number
    if len(axes) != 2:
        message = "cannot tell which columns are coordinates. Title them x, y (and z), or latitude, longitude."
        raise table.body.error(table.body.first_line, message)
    return axes, euclidean
