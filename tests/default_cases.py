"""Machines and instances on which defaults are checked, by the tests and at full size by benchmarks/defaults.py."""

from itertools import product
from typing import Literal, get_args, get_origin

import numpy as np
from scipy import sparse

from mfsim.dynamics import DYNAMICS


def machines():
    """Every built-in dynamics in each of its updates and forms, by a name such as "pbit-synchronous"."""
    found = {}
    for kind in list(DYNAMICS.kinds):
        if not DYNAMICS[kind].__module__.startswith("mfsim."):
            continue
        fields = DYNAMICS[kind].model_fields.items()
        choices = {
            name: get_args(field.annotation) for name, field in fields if get_origin(field.annotation) is Literal
        }
        for chosen in product(*choices.values()):
            found["-".join([kind, *chosen])] = {"kind": kind, **dict(zip(choices, chosen, strict=True))}
    return found


def random_edges(rng, size, degree):
    """The upper triangle of a random graph."""
    return sparse.csr_array(np.triu(rng.random((size, size)) < degree / size, 1).astype(float))


def independent_set(rng, size, degree, penalty=2):
    """A QUBO whose value is minus the size of a set that holds no edge."""
    return {"kind": "qubo", "file": penalty * random_edges(rng, size, degree), "bias": -1}


def spin_glass(rng, size, degree):
    couplings = random_edges(rng, size, degree)
    couplings.data = rng.choice([-1.0, 1.0], couplings.nnz)
    return {"kind": "ising", "file": couplings}


def with_large_biases(rng, glass, count, strength):
    """The spin glass with a bias of ±strength on its first few spins."""
    bias = np.zeros(glass["file"].shape[0])
    bias[:count] = strength * rng.choice([-1, 1], count)
    return glass | {"bias": bias}


def as_qubo(model, penalty):
    """A model of tests/penalties.py as a problem."""
    matrix, offset = model.qubo(penalty)
    return {"kind": "qubo", "file": matrix.astype(float), "offset": offset}
