"""Several answers are recombined by solving a smaller model, whose spins are the blocks on which they all agree.

After Houdayer and Martin, "Renormalization for discrete optimization". On a lattice every trial gets some regions right
and others wrong, at every scale, and this gathers the right ones.
"""

from typing import cast

import numpy as np
from scipy import sparse

from mfsim.problems.spin_model import Model
from mfsim.solver.annealer import Annealer, Tuning
from mfsim.solver.elimination import Elimination
from mfsim.solver.enumeration import lowest_states
from mfsim.solver.search import RankSearch

_SHRINKING = 0.6  # the most blocks for each spin; where there are more, fewer parents are used
_ENUMERATED = 16  # spins, up to which that is quicker than building a network


def recombined(model: Model, parents: np.ndarray, search: RankSearch, steps: int) -> np.ndarray:
    """An answer that is no worse than the first parent. Those are columns of spins, the better ones first."""
    blocks = _blocks(model, parents)
    reduction = Elimination.of(contracted(model, parents[:, 0], blocks))
    core, unchanged = reduction.core, np.ones((reduction.core.size, 1), np.int8)
    if core.size <= _ENUMERATED:
        flips = cast(np.ndarray, lowest_states(core, 1)).T
    elif search.over() or core.size > _SHRINKING * model.size:
        flips = unchanged
    else:
        annealer = Annealer(core, search, steps, Tuning())
        trials = annealer.sample(annealer.engine.job).spins
        trials = np.hstack([unchanged, trials])
        flips = recombined(core, trials[:, np.argsort(core.objective(trials), kind="stable")], search, steps)[:, None]
    return parents[:, 0] * reduction.restored(flips)[blocks, 0]


def _blocks(model: Model, parents: np.ndarray) -> np.ndarray:
    """The block of each spin: a connected set that each parent has as the first does, or flipped as a whole."""
    differences = (parents != parents[:, :1]) @ (1 << np.arange(parents.shape[1]))
    disputes, used = differences[model.heads] ^ differences[model.tails], parents.shape[1]
    while True:
        agreed = disputes % (1 << used) == 0
        links = np.ones(np.count_nonzero(agreed)), (model.heads[agreed], model.tails[agreed])
        count, blocks = sparse.csgraph.connected_components(sparse.csr_array(links, (model.size,) * 2), directed=False)
        if count <= _SHRINKING * model.size or used <= 2:
            return blocks
        used = (used + 1) // 2


def contracted(model: Model, spins: np.ndarray, blocks: np.ndarray) -> Model:
    """The energy, up to a constant, when each block of this answer is kept (+1) or flipped (−1)."""
    (couplings, bias), count = model.ising, blocks.max() + 1
    members = sparse.csr_array((spins.astype(float), blocks, np.arange(model.size + 1)), (model.size, count))
    pairs = sparse.triu(members.T @ couplings @ members, 1)
    return Model(pairs.row.astype(np.int64), pairs.col.astype(np.int64), -pairs.data, -(bias @ members))
