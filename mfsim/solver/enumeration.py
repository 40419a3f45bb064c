"""Every answer of a tiny instance, a row for each. Each function returns None where there would be too many."""

from math import factorial

import numpy as np

from mfsim.problems.spin_model import Model

MOST_SPINS = 22
_MOST_ROWS = factorial(9)  # about a tenth of a second's work
_MOST_LABELLED = 19  # items, which two labels can split in nearly that many ways


def lowest_states(model: Model, count: int) -> np.ndarray | None:
    """The spins of the `count` best states. A table has the objective for each pair of states of the two halves."""
    if model.size > MOST_SPINS:
        return None
    half, pairs = model.size // 2, np.zeros((model.size, model.size))
    np.add.at(pairs, (model.heads, model.tails), model.pair[1] * model.weights)
    parts, states, alone = (slice(half), slice(half, None)), [], []
    for part in parts:
        size = len(model.linear[part])
        bits = np.arange(2**size)[:, None] >> np.arange(size) & 1
        states.append(values := np.where(bits, 1.0, 0.0 if model.bits else -1.0))
        alone.append(((values @ pairs[part, part] + model.linear[part]) * values).sum(axis=1))
    table = states[0] @ (pairs + pairs.T)[parts] @ states[1].T
    table += alone[0][:, None]
    table += alone[1]
    scores = np.negative(table, out=table).ravel() if model.maximize else table.ravel()
    best = np.argpartition(scores, min(count, len(scores)) - 1)[:count]
    halves = [values[rows] for values, rows in zip(states, np.unravel_index(best, table.shape), strict=True)]
    return np.where(np.hstack(halves) > 0, np.int8(1), np.int8(-1))


def permutations(size: int, fixed: int = 0) -> np.ndarray | None:
    """All that leave the first `fixed` items in place."""
    if factorial(min(size - fixed, 20)) > _MOST_ROWS:
        return None
    rows = np.arange(fixed, dtype=np.int32)[None]
    for item in range(fixed, size):
        rows = np.vstack([np.insert(rows, place, item, axis=1) for place in range(fixed, item + 1)])
    return rows


def labellings(size: int, labels: int) -> np.ndarray | None:
    """Each way to split the items into at most `labels` sets, once: labels first appear in rising order."""
    if size > _MOST_LABELLED:
        return None
    rows, used = np.zeros((1, 0), np.uint8), np.zeros(1, int)
    for _ in range(size):
        choices = np.minimum(used + 1, labels)
        if choices.sum() > _MOST_ROWS:
            return None
        parents, label = np.nonzero(np.arange(choices.max()) < choices[:, None])
        rows, used = np.column_stack([rows[parents], label.astype(np.uint8)]), np.maximum(used[parents], label + 1)
    return rows


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """The same sets, labelled as `labellings` has them."""
    _, firsts, sets = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[sets]
