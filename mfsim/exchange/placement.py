"""The order in which a rank keeps its neurons."""

import numpy as np

from mfsim.network import Network
from mfsim.network.rows import PADDING

_WINDOW = 4096  # neurons sorted together: enough to even out rows, few enough to keep a mesh's locality


def place(
    network: Network, module_of: np.ndarray, modules: range, span: int, any_order: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The neuron in each row, or PADDING, and each row's module counted from `modules.start`.

    A module's rows depend on that module alone, so they are the same on any number of ranks.
    """
    neurons = np.flatnonzero((module_of >= modules.start) & (module_of < modules.stop))
    neurons = neurons[np.argsort(module_of[neurons], kind="stable")]
    owners = module_of[neurons] - modules.start
    links = network.links()
    if any_order and links is not None and network.site == 1:
        # Neighbouring rows of one length let the processor predict each loop's end, and spans waste less.
        window = (np.arange(len(owners)) - np.searchsorted(owners, owners)) // _WINDOW
        neurons = neurons[np.lexsort((np.diff(links.indptr)[neurons], window, owners))]
    if span == 1:
        return neurons, owners

    # A span never crosses a module's end, nor a board's edge, where the groups' pattern breaks.
    breaks = np.diff(owners, prepend=-1) != 0
    if network.board:
        new_line = breaks | (np.diff(neurons // network.board[1], prepend=-1) != 0)
        long_lines = np.bincount(owners) >= span / 4 * np.bincount(owners, new_line)
        breaks |= new_line & long_lines[owners]
    firsts = np.flatnonzero(breaks)
    lengths = np.diff(firsts, append=len(neurons))
    padded = lengths + -lengths % span
    rows = np.full(padded.sum(), PADDING)
    rows[np.arange(len(neurons)) + np.repeat(padded.cumsum() - padded - firsts, lengths)] = neurons
    return rows, np.repeat(owners[firsts], padded)
