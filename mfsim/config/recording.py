"""Settings in the form in which a result file keeps them."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from mfsim.formats import Graph
from mfsim.formats.frames import as_pandas
from mfsim.problems.inputs import Numbers
from mfsim.settings import Section
from mfsim.streams import Stream
from mfsim.tables import Described


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def plain(value: Any) -> Any:
    """Fit for JSON. Arrays, matrices and graphs become their type and a hash of their contents."""
    if isinstance(value, Numbers):
        return plain(value.source)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Section):
        # A field marked `exclude` is recorded only where it is set, so that it changes no other run's identity.
        fields = type(value).model_fields.items()
        shown = ((name, field) for name, field in fields if not (field.exclude and getattr(value, name) is None))
        return {field.alias or name: plain(getattr(value, name)) for name, field in shown}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool | int | float | str | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Path):
        return str(value)
    return f"<{'Graph' if isinstance(value, Graph) else type(value).__name__} {_data_digest(value)[:16]}>"


def repeatable(recorded: Any, given: Any) -> Any:
    """A recorded config that holds on to the arrays and streams of the given one, and is still fit for JSON."""
    if isinstance(recorded, dict) and isinstance(given, Mapping):
        by_name = {str(key).lower(): value for key, value in given.items()}
        return {key: repeatable(value, by_name.get(key.lower())) for key, value in recorded.items()}
    if isinstance(recorded, list) and isinstance(given, list | tuple) and len(recorded) == len(given):
        return list(map(repeatable, recorded, given))
    if isinstance(recorded, str) and (isinstance(given, Stream) or not isinstance(given, str | Path | None)):
        recorded = Described(recorded)
        recorded.data = given
        recorded.is_unchanged = partial(_is_described_by, str(recorded), given)
    return recorded


def _is_described_by(description: str, data: Any) -> bool:
    """Data that a setting has turned into another type before it was recorded cannot be compared, and passes."""
    now = str(plain(data))
    return now == description or now.split()[0] != description.split()[0]


def _frame_pieces(frame: Any) -> list[Any]:
    """A frame's values, and any labels beyond pandas' own numbers, since those say where each value goes."""
    values = frame.to_numpy()
    labels = [axis.tolist() for axis in frame.axes]
    are_numbered = all(axis == list(range(len(axis))) for axis in labels)
    return [values.tolist() if values.dtype.hasobject else values, *([] if are_numbered else labels)]


def _data_digest(value: Any) -> str:
    if hasattr(value, "adjacency") and hasattr(value, "nodes"):
        value = Graph.from_networkx(value)
    arrays: Iterable[Any]
    if isinstance(value, Graph):
        arrays = value.pieces()
    elif hasattr(value, "provenance"):  # a run
        arrays = [np.asarray(value.trials[name][:]) for name in sorted(value.trials)]
    elif (frame := as_pandas(value)) is not None:
        arrays = _frame_pieces(frame)
    elif scipy.sparse.issparse(value):
        value = value.tocsr()
        arrays = [value.indptr, value.indices, value.data]
    else:
        arrays = [np.asarray(value)] if hasattr(value, "__array__") else list(vars(value).values())
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data if isinstance(array, np.ndarray) else repr(array).encode())
    return digest.hexdigest()
