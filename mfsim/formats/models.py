"""Quadratic models as Python holds them: dictionaries of couplings, and dimod's."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.checks import check_finite
from mfsim.formats.graph import Graph


def graph_of_pairs(weights: Mapping[Any, Any], linear: Any) -> Graph:
    """From {(a, b): weight}. Its diagonal is {a: weight} or, as in dimod, a list for the variables 0, 1, ..."""
    if not isinstance(linear, Mapping):
        if np.ndim(linear) != 1:
            raise InputError(f"beside a dictionary of couplings, bias should be a dictionary too, not {linear!r:.60}")
        linear = dict(enumerate(linear))
    entries = [*(((name, name), weight) for name, weight in linear.items()), *weights.items()]
    for key, _ in entries:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise InputError(f"the keys of the couplings should be pairs of variables, not {key!r:.60}")
    index: dict[Hashable, int] = {}
    ends = np.array([[index.setdefault(name, len(index)) for name in key] for key, _ in entries], np.int64)
    values = np.array([weight for _, weight in entries])
    check_finite(values, "the couplings")
    heads, tails = ends.reshape(-1, 2).T.copy()
    return Graph(len(index), heads, tails, values, names=tuple(index), format="pairs")


def in_order(values: Mapping[Hashable, Any], graph: Graph) -> list[Any]:
    """A value for each vertex, with 0 for those that are not named."""
    names = graph.names or range(graph.size)
    for name in values.keys() - set(names):
        raise InputError(f"bias has a value for {name!r}, which is not a variable of the instance")
    return [values.get(name, 0) for name in names]


def unpack_bqm(bqm: Any) -> tuple[str, Graph, dict[str, Any]]:
    """The kind of problem that a dimod model is, its couplings, and the problem's other settings."""
    linear, (heads, tails, weights), offset, names = bqm.to_numpy_vectors(sort_labels=False, return_labels=True)
    linear, weights = np.asarray(linear, float), np.asarray(weights, float)
    check_finite(np.concatenate([linear, weights]), "the model's biases")
    graph = Graph(len(names), heads.astype(np.int64), tails.astype(np.int64), weights, names=tuple(names), format="bqm")
    return "ising" if bqm.vartype.name == "SPIN" else "qubo", graph, {"bias": linear, "offset": float(offset)}
