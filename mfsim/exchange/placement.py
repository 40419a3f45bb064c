"""The order in which a rank keeps its neurons."""

from itertools import pairwise

import numpy as np

from mfsim.network import Network
from mfsim.network.computed import slabs
from mfsim.network.layouts import Layout
from mfsim.network.rows import PADDING

_WINDOW = 4096  # neurons sorted together: enough to even out rows, few enough to keep a mesh's locality


def place(
    network: Network, module_of: Layout, modules: range, span: int, any_order: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The neuron in each row, or PADDING, and each row's module counted from `modules.start`.

    A module's rows depend on that module alone, so they are the same on any number of ranks.
    """
    neurons, sizes = module_of.neurons_of(modules), module_of.sizes[modules.start : modules.stop]
    pieces = [neurons[first:end] for first, end in pairwise([0, *sizes.cumsum()])]
    for own in pieces if any_order and network.site == 1 else ():
        _sort_by_length(own, network)
    if span > 1:
        pieces = [_padded(own, span, network.board) for own in pieces]
        neurons, sizes = pieces[0] if len(pieces) == 1 else np.concatenate(pieces), np.array(list(map(len, pieces)))
    if len(modules) == 1:
        return neurons, np.broadcast_to(np.int32(0), len(neurons))
    return neurons, np.repeat(np.arange(len(modules), dtype=np.int32), sizes)


def _sort_by_length(neurons: np.ndarray, network: Network) -> None:
    """Neighbouring rows of one length let the processor predict each loop's end, and spans waste less."""
    for slab in slabs(len(neurons), 16 * _WINDOW):
        if (lengths := network.row_lengths(neurons[slab])) is None:
            return
        neurons[slab] = neurons[slab][np.lexsort((lengths, np.arange(len(lengths)) // _WINDOW))]


def _padded(neurons: np.ndarray, span: int, board: tuple[int, int] | None) -> np.ndarray:
    """One module's. A span never crosses its end, nor a board's edge, where the groups' pattern breaks."""
    firsts = np.zeros(1, int)
    if board:
        lines = (np.diff(neurons[slab.start : slab.stop + 1] // board[1]) for slab in slabs(len(neurons)))
        breaks = [
            slab.start + 1 + np.flatnonzero(change) for slab, change in zip(slabs(len(neurons)), lines, strict=True)
        ]
        if len(neurons) >= span / 4 * (1 + sum(map(len, breaks))):  # unless the lines are too short to be worth it
            firsts = np.concatenate([firsts, *breaks])
    lengths = np.diff(firsts, append=len(neurons))
    padded = lengths + -lengths % span
    if padded.sum() == len(neurons):
        return neurons
    rows = np.full(padded.sum(), PADDING, np.int32)
    for start, first, length in zip(padded.cumsum() - padded, firsts, lengths, strict=True):
        rows[start : start + length] = neurons[first : first + length]
    return rows
