"""The `potts` layout: the network is cut into clusters by mean-field runs of its own, as in Wu, Ban and Wu."""

from contextlib import ExitStack
from math import ceil

import numpy as np

from mfsim.config import Config
from mfsim.engine.recording.session import Session
from mfsim.engine.simulation import Simulation
from mfsim.network.layouts import Blocks
from mfsim.network.term import Matrix
from mfsim.problems.cuts import Edges
from mfsim.studies.settle import settled_job
from mfsim.transport import Group

# A run costs vertices × parts, so many clusters are made in stages, by the first of these that divides their count.
_PARTS = *range(12, 1, -1), *range(13, 64)
_TRIALS = 16


def potts_clusters(graph: Matrix, count: int) -> np.ndarray:
    """Each vertex's cluster. Their sizes differ by at most one."""
    return _dealt(_ordered(graph, count), count)


def _ordered(graph: Matrix, count: int) -> np.ndarray:
    """The vertices, cluster after cluster."""
    size = graph.shape[0]
    if count == 1 or count >= size or not graph.nnz:
        return np.arange(size)
    parts = next((k for k in _PARTS if count % k == 0), _PARTS[0])
    labels = _annealed(graph, parts)
    members = (np.flatnonzero(labels == part) for part in range(parts))
    return np.concatenate([own[_ordered(graph[own][:, own], ceil(count / parts))] for own in members])


def _annealed(graph: Matrix, parts: int) -> np.ndarray:
    """The best trial once each has been evened out, so that it does not matter whether any ended in balance."""
    tables = {
        "problem": {"kind": "partition", "file": graph, "parts": parts, "imbalance": 0},
        "run": {"trials": _TRIALS},
        "output": {"final_state": True, "traced_trials": 0},
    }
    config, alone = Config.parse(tables), Group()
    instance = config.problem.build(config.use())
    job = settled_job(config, instance, Blocks(instance.network.size, 1), alone)
    with ExitStack() as cleanup:
        outputs = Simulation(job, alone, Session(), cleanup).run().trials.x
    chosen = outputs.reshape(_TRIALS, -1, parts).argmax(axis=2)
    labels = np.column_stack([_dealt(np.argsort(trial, kind="stable"), parts) for trial in chosen])
    return labels[:, Edges.of(graph).cut(labels).argmin()]


def _dealt(order: np.ndarray, count: int) -> np.ndarray:
    labels = np.empty(len(order), np.int32)
    labels[order] = np.arange(len(order)) * count // len(order)
    return labels
