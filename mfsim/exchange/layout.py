"""Which module each neuron belongs to."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from mfsim.errors import InputError, nearest
from mfsim.network import Dense, Network
from mfsim.problems.inputs import array_from

KEYWORDS = "blocks", "rows", "columns", "metis", "potts"
_GRID = re.compile(r"(\d+)\s*[x×]\s*(\d+)")


def assign_modules(network: Network, layout: Any, count: int | None, default_count: int) -> np.ndarray:
    """Each neuron's module. `count` is the user's, and `default_count` serves where the layout implies none."""
    if isinstance(layout, str):
        module_of = _by_keyword(network, layout, count or default_count)
    else:
        module_of = _as_given(network, layout)
    implied = int(module_of.max()) + 1
    if count not in (None, implied):
        raise InputError(f"modules.count is {count}, but modules.layout has {implied} modules. Leave the count out.")
    sites = module_of.reshape(-1, network.site)
    if (sites != sites[:, :1]).any():
        raise InputError(f"modules.layout must keep each variable's {network.site} neurons in one module")
    return module_of.astype(np.int32)


def site_graph(network: Network, layout: str) -> Any:
    """Which sites are coupled to which, as a symmetric matrix of ones."""
    links = network.links()
    if links is None and network.site == 1:
        links = next((sparse.csr_array(term.matrix) for term in network.terms if isinstance(term, Dense)), None)
    if links is None:
        raise InputError(f"modules.layout = '{layout}' needs a network with sparse couplings; use 'blocks'")
    upper = sparse.triu(abs(links) + abs(links.T), 1, "csr") != 0
    return sparse.csr_array(upper + upper.T, dtype=np.int64)


def check_count(network: Network, count: int) -> None:
    sites = network.size // network.site
    if count > sites:
        unit = "neurons" if network.site == 1 else "variables"
        raise InputError(
            f"there are more modules ({count}) than {unit} ({sites}). Set modules.count to {sites} or less."
        )


def without_empty_modules(parts: np.ndarray, count: int) -> np.ndarray:
    """A partitioner may leave a part empty; each such part takes a site from the largest."""
    sizes = np.bincount(parts, minlength=count)
    for empty in np.flatnonzero(sizes == 0):
        largest = sizes.argmax()
        parts[np.argmax(parts == largest)] = empty
        sizes[[largest, empty]] += [-1, 1]
    return parts


def _by_keyword(network: Network, layout: str, count: int) -> np.ndarray:
    if grid := _GRID.fullmatch(layout.strip()):
        return _on_board(network, layout, int(grid[1]), int(grid[2]))
    if layout in ("rows", "columns"):
        return _on_board(network, layout, *((1, count) if layout == "rows" else (count, 1)))
    if layout not in ("blocks", "metis"):
        raise InputError(f"modules.layout: there is no '{layout}'. {nearest(layout, [*KEYWORDS, 'CxR'])}")
    check_count(network, count)
    sites = network.size // network.site
    parts = _metis(network, count) if layout == "metis" else np.arange(sites) * count // sites
    return np.repeat(parts, network.site)


def _on_board(network: Network, layout: str, across: int, down: int) -> np.ndarray:
    if network.board is None:
        raise InputError(f"modules.layout = '{layout}' needs a problem on a board; use 'blocks' or 'metis'")
    rows, columns = network.board
    if not (1 <= across <= columns and 1 <= down <= rows):
        raise InputError(
            f"modules.layout = '{layout}' cannot cut {columns} columns into {across} parts and {rows} rows into {down}"
        )
    return np.add.outer(np.arange(rows) * down // rows * across, np.arange(columns) * across // columns).ravel()


def _metis(network: Network, count: int) -> np.ndarray:
    import pymetis

    graph = site_graph(network, "metis")
    partition = pymetis.part_graph(count, pymetis.CSRAdjacency(graph.indptr, graph.indices))
    return without_empty_modules(np.array(partition.vertex_part), count)


def _as_given(network: Network, layout: Any) -> np.ndarray:
    given = array_from(layout, "modules.layout")
    if given.shape == (network.size // network.site,):
        given = np.repeat(given, network.site)
    if given.shape not in ((network.size,), network.board):
        raise InputError(
            f"modules.layout should give the modules of {network.size} neurons, but has shape {given.shape}"
        )
    used = np.unique(given)
    if not np.array_equal(used, np.arange(len(used))):
        raise InputError(
            "modules.layout should number its modules 0, 1, 2 and so on, with none left empty, "
            f"but has {len(used)} different numbers from {used[0]} to {used[-1]}"
        )
    return given.ravel()
