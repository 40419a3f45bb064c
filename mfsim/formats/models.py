"""Quadratic models as Python holds them: dictionaries of couplings, and dimod's."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from mfsim.errors import InputError
from mfsim.formats.checks import check_finite
from mfsim.formats.graph import Graph, QuadraticModel
from mfsim.formats.labels import in_standard_order

# How each of dimod's other models becomes a binary quadratic one.
_CONVERSIONS = {
    "ConstrainedQuadraticModel": "bqm, invert = dimod.cqm_to_bqm(model)",
    "BinaryPolynomial": "bqm = dimod.make_quadratic(model, strength, model.vartype)",
    "QuadraticModel": "bqm, invert = dimod.cqm_to_bqm(dimod.CQM.from_quadratic_model(model))",
    "DiscreteQuadraticModel": "bqm, invert = dimod.cqm_to_bqm(dimod.CQM.from_discrete_quadratic_model(model))",
}


def graph_of_pairs(weights: Mapping[Any, Any], variables: Iterable[Hashable] = ()) -> Graph:
    """The graph of {(a, b): weight}. It has the given `variables` too, even those that are in no pair."""
    for key in weights:
        if not (isinstance(key, tuple) and len(key) == 2):
            is_product = isinstance(key, tuple | frozenset) and len(key) > 2
            advice = ". Reduce products of more with dimod.make_quadratic." if is_product else ""
            raise InputError(f"the keys of the couplings should be pairs of variables, not {key!r:.60}{advice}")
    return Graph.from_edges([(*pair, weight) for pair, weight in weights.items()], "pairs", variables)


def _dimod_classes(data: Any) -> list[str]:
    return [cls.__name__ for cls in type(data).__mro__ if cls.__module__.startswith("dimod.")]


def is_bqm(data: Any) -> bool:
    return "BinaryQuadraticModel" in _dimod_classes(data)


def refuse_other_models(data: Any) -> None:
    """Refuse those of dimod's models that are not binary and quadratic, and name the conversion to use."""
    for name in _dimod_classes(data):
        if name in _CONVERSIONS:
            raise InputError(f"mfsim takes a BinaryQuadraticModel, not a {name}. Convert it: {_CONVERSIONS[name]}")


def problem_of_vartype(vartype: str) -> str:
    return "ising" if vartype == "SPIN" else "qubo"


def in_fixed_order(data: Any) -> Any:
    """Data that is fit to send to other ranks. dimod sorts a model's variables when it is pickled, so it is read."""
    return graph_of_bqm(data) if is_bqm(data) else data


def graph_of_bqm(bqm: Any) -> QuadraticModel:
    """A dimod model, with its linear biases on the diagonal."""
    names = in_standard_order(bqm.variables)
    linear, (heads, tails, weights), offset = bqm.to_numpy_vectors(variable_order=names)
    biased = np.flatnonzero(linear)
    heads, tails = (np.concatenate([biased, ends]).astype(np.int64) for ends in (heads, tails))
    weights = np.concatenate([linear[biased], weights]).astype(float)
    check_finite(np.append(weights, float(offset)), "the model's biases")
    problems = (problem_of_vartype(bqm.vartype.name),)
    return QuadraticModel(
        len(names), heads, tails, weights, names=names, format="bqm", problems=problems, offset=float(offset)
    )
