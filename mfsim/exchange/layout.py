"""Which module each neuron belongs to."""

import math
import re
from functools import cache
from typing import Any

import numpy as np
import scipy

from mfsim.errors import InputError, nearest
from mfsim.formats.checks import slabs as stored_slabs
from mfsim.network import Dense, Network
from mfsim.network.computed import SLAB, slabs
from mfsim.network.layouts import Blocks, Boxes, Layout, Listed
from mfsim.problems.inputs import array_from

KEYWORDS = "blocks", "boxes", "rows", "columns", "metis", "potts"
_GRID = re.compile(r"(\d+)\s*[x×]\s*(\d+)")


def assign_modules(network: Network, layout: Any, count: int | None, default_count: int) -> Layout:
    """The layout is a keyword that needs no partitioner, or an array. `count` is the user's,
    and `default_count` serves where the layout implies none."""
    module_of = (
        _by_keyword(network, layout, count or default_count) if isinstance(layout, str) else _as_given(network, layout)
    )
    if count not in (None, module_of.count):
        raise InputError(
            f"modules.count is {count}, but modules.layout has {module_of.count} modules. Leave the count out."
        )
    for slab in slabs(network.size, SLAB * network.site) if network.site > 1 else ():
        if np.ptp(module_of[slab].reshape(-1, network.site), axis=1).any():
            raise InputError(f"modules.layout must keep each variable's {network.site} neurons in one module")
    return module_of


def site_graph(network: Network, layout: str) -> Any:
    """Which sites are coupled to which, as a symmetric matrix of ones."""
    links = network.adjacency()
    if links is None and network.site == 1:
        links = next((scipy.sparse.csr_array(term.matrix) for term in network.terms if isinstance(term, Dense)), None)
    if links is None:
        raise InputError(f"modules.layout = '{layout}' needs a network with sparse couplings; use 'blocks'")
    upper = scipy.sparse.triu(abs(links) + abs(links.T), 1, "csr") != 0
    return scipy.sparse.csr_array(upper + upper.T, dtype=np.int64)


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


def _by_keyword(network: Network, layout: str, count: int) -> Layout:
    if grid := _GRID.fullmatch(layout.strip()):
        return _on_board(network, layout, int(grid[1]), int(grid[2]))
    if layout in ("rows", "columns"):
        return _on_board(network, layout, *((1, count) if layout == "rows" else (count, 1)))
    if layout not in KEYWORDS:
        raise InputError(f"modules.layout: there is no '{layout}'. {nearest(layout, [*KEYWORDS, 'CxR'])}")
    check_count(network, count)
    return _boxes(network, count) if layout == "boxes" else Blocks(network.size, count, network.site)


def _on_board(network: Network, layout: str, across: int, down: int) -> Layout:
    if len(sides := network.board or network.lattice or ()) != 2:
        raise InputError(f"modules.layout = '{layout}' needs a problem on a board; use 'blocks' or 'metis'")
    rows, columns = sides
    if not (1 <= across <= columns and 1 <= down <= rows):
        raise InputError(
            f"modules.layout = '{layout}' cannot cut {columns} columns into {across} parts and {rows} rows into {down}"
        )
    return Boxes(sides, (down, across))


def _boxes(network: Network, count: int) -> Layout:
    """The boxes with the least surface. Of equals, the ones that keep the last axis longest."""
    if (sides := network.board or network.lattice) is None:
        raise InputError("modules.layout = 'boxes' needs a lattice or a board; use 'blocks' or 'metis'")

    @cache
    def best(axis: int, boxes: int) -> tuple[float, tuple[int, ...]]:
        if axis == len(sides):
            return (0.0 if boxes == 1 else math.inf), ()
        most = 1 if network.site > 1 and axis > 0 else sides[axis]
        options = ((cut, *best(axis + 1, boxes // cut)) for cut in divisors if cut <= most and boxes % cut == 0)
        return min(
            ((cut / sides[axis] + rest, (cut, *cuts)) for cut, rest, cuts in options), key=lambda o: round(o[0], 12)
        )

    small = [k for k in range(1, math.isqrt(count) + 1) if count % k == 0]
    divisors = sorted({*small, *(count // k for k in small)}, reverse=True)
    surface, cuts = best(0, count)
    if surface == math.inf:
        raise InputError(f"modules.layout = 'boxes' cannot cut {' × '.join(map(str, sides))} into {count} boxes")
    return Boxes(sides, cuts)


def metis_parts(graph: Any, count: int) -> np.ndarray:
    import pymetis

    partition = pymetis.part_graph(count, pymetis.CSRAdjacency(graph.indptr, graph.indices))
    return without_empty_modules(np.array(partition.vertex_part), count)


def _as_given(network: Network, layout: Any) -> Layout:
    given = array_from(layout, "modules.layout")
    site = network.site if given.shape == (network.size // network.site,) else 1
    if given.shape not in ((network.size // site,), network.board, network.lattice):
        raise InputError(
            f"modules.layout should give the modules of {network.size} neurons, but has shape {given.shape}"
        )
    used = np.unique(np.concatenate([np.unique(slab) for slab in stored_slabs(given)]))
    if not np.array_equal(used, np.arange(len(used))):
        raise InputError(
            "modules.layout should number its modules 0, 1, 2 and so on, with none left empty, "
            f"but has {len(used)} different numbers from {used[0]} to {used[-1]}"
        )
    return Listed(given.ravel(), site)
