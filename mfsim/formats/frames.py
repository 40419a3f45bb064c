"""The labelled arrays of pandas and xarray, which are recognised without importing either library."""

from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.graph import Graph
from mfsim.formats.labels import Labelled, yields_to_names


def as_pandas(data: Any) -> Any:
    """The data as a Series or a DataFrame, or None if it is not a labelled array."""
    if hasattr(data, "coords") and hasattr(data, "to_pandas") and getattr(data, "ndim", 0) in (1, 2):
        return data.to_pandas()
    return data if hasattr(data, "iloc") else None


def labelled_frame(frame: Any, setting: str) -> Labelled:
    """The numbers and labels of a Series or DataFrame.

    As in a file, a column of text labels the rows, unless the index holds names.
    """
    rows = tuple(frame.index.tolist())
    if frame.ndim == 1:
        return Labelled(_numbers(frame, setting), rows)
    is_numeric = np.array([dtype.kind in "biufc" for dtype in frame.dtypes], bool)
    has_one_other_column = np.count_nonzero(~is_numeric) == 1 and is_numeric.any()
    if has_one_other_column and yields_to_names(rows, tuple(frame.columns[is_numeric])):
        column = int(is_numeric.argmin())
        cells = frame.iloc[:, column].tolist()
        is_text = [isinstance(cell, str) for cell in cells]
        is_name_and_value = column == 0 and len(is_numeric) == 2  # there, some of the names may be numbers
        if all(is_text) or (any(is_text) and is_name_and_value):
            rows, frame = tuple(cells), frame.loc[:, is_numeric]
    return Labelled(_numbers(frame, setting), rows, tuple(frame.columns.tolist()))


def listed_edges(frame: Any, setting: str) -> Graph | None:
    """The graph of a DataFrame that has the columns source and target, as `networkx.to_pandas_edgelist` makes it."""
    column = {str(title).lower(): title for title in getattr(frame, "columns", ())}
    ends = next((pair for pair in (("source", "target"), ("from", "to")) if column.keys() >= set(pair)), None)
    if ends is None or column[ends[0]] in frame.index:  # a matrix may have vertices of these names
        return None
    listed = frame[[column[end] for end in ends]]
    if listed.isna().to_numpy().any():
        raise InputError(f"{setting}: an end of an edge is missing.")
    others = [title for name, title in column.items() if name not in ends and frame[title].dtype.kind in "iuf"]
    if "weight" not in column and others:
        raise InputError(f"{setting}: title the column of weights 'weight', or drop the column {others[0]!r}.")
    weights = _numbers(frame[column["weight"]], setting) if "weight" in column else np.ones(len(frame))
    heads, tails = (listed[title].tolist() for title in listed)
    return Graph.from_edges(list(zip(heads, tails, weights, strict=True)), "edge_list")


def _numbers(frame: Any, setting: str) -> np.ndarray:
    values = frame.to_numpy()
    if values.dtype.kind in "biufc":
        return values
    try:  # columns of several types, or of pandas' own, come as objects
        return frame.to_numpy(dtype=float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"{setting} should hold numbers, with any labels in its index: {error}") from None
