"""Final descents for permutations: small changes are made while they lower the cost.

Each kernel makes one pass over every permutation that is still `busy`, and clears that flag where nothing helped.
A change must gain more than `noise`, which is what rounding could make of no gain at all.
"""

import numpy as np

from mfsim.lanes import Table, inline, kernel

_LONGEST_STRETCH = 3


def nearest_neighbour_tour(distances: np.ndarray, city: int) -> np.ndarray:
    tour = np.roll(np.arange(len(distances), dtype=np.int32), -city)
    _visit_nearest(np.ascontiguousarray(distances), tour)
    return tour


@kernel
def _visit_nearest(d: Table, tour: Table) -> None:
    for stop in range(1, len(tour)):
        ways, nearest = d[tour[stop - 1]], stop
        for other in range(stop + 1, len(tour)):
            if (ways[tour[other]], tour[other]) < (ways[tour[nearest]], tour[nearest]):
                nearest = other
        tour[stop], tour[nearest] = tour[nearest], tour[stop]


@kernel
def shorten(distances: Table, symmetric: bool, noise: float, tours: Table, busy: Table) -> None:
    """2-opt or, once that is done, Or-opt moves. Where distances depend on the direction, nothing is reversed."""
    for trial in range(len(tours)):
        if busy[trial]:
            uncrossed = symmetric and _uncross(distances, noise, tours[trial])
            busy[trial] = uncrossed or _move_stretches(distances, symmetric, noise, tours[trial])


@inline
def _uncross(d: Table, noise: float, tour: Table) -> bool:
    n, changed = len(tour), False
    for i in range(n - 2):
        for j in range(i + 2, n):
            a, b, c, e = tour[i], tour[i + 1], tour[j], tour[j + 1 if j + 1 < n else 0]
            if d[a][b] + d[c][e] - d[a][c] - d[b][e] > noise:
                _reverse(tour, i + 1, j)
                changed = True
    return changed


@inline
def _move_stretches(d: Table, symmetric: bool, noise: float, tour: Table) -> bool:
    """Take out a few successive cities, and put them back wherever that is shortest."""
    n, changed = len(tour), False
    for start in range(n):
        for end in range(start, start + min(_LONGEST_STRETCH, n - 2)):
            before, head, tail, after = tour[(start + n - 1) % n], tour[start], tour[end % n], tour[(end + 1) % n]
            least, place, flip = d[before][head] + d[tail][after] - d[before][after] - noise, -1, False
            for j in range(end + 1, start + n - 1):
                a, b = tour[j if j < n else j - n], tour[j + 1 if j + 1 < n else j + 1 - n]
                forward, backward = d[a][head] + d[tail][b] - d[a][b], d[tail][a] + d[head][b] - d[a][b]
                if forward < least:
                    least, place, flip = forward, j, False
                if symmetric and backward < least:
                    least, place, flip = backward, j, True
            if place >= 0:
                if not flip:
                    _reverse(tour, start, end)
                _reverse(tour, end + 1, place)
                _reverse(tour, start, place)
                changed = True
    return changed


@inline
def _reverse(tour: Table, first: int, last: int) -> None:
    for k in range((last - first + 1) // 2):
        i, j = (first + k) % len(tour), (last - k) % len(tour)
        tour[i], tour[j] = tour[j], tour[i]


@kernel
def exchange_places(a: Table, b: Table, noise: float, permutations: Table, busy: Table) -> None:
    """Let two items trade places."""
    for trial in range(len(permutations)):
        if busy[trial]:
            p, busy[trial] = permutations[trial], False
            for r in range(len(p)):
                for s in range(r):
                    if _gain(a, b, p, r, s) > noise:
                        p[r], p[s], busy[trial] = p[s], p[r], True


@inline
def _gain(a: Table, b: Table, p: Table, r: int, s: int) -> float:
    u, v = p[r], p[s]
    gain = (a[r][r] - a[s][s]) * (b[u][u] - b[v][v]) + (a[r][s] - a[s][r]) * (b[u][v] - b[v][u])
    for k in range(len(p)):
        if k != r and k != s:
            w = p[k]
            gain += (a[r][k] - a[s][k]) * (b[u][w] - b[v][w]) + (a[k][r] - a[k][s]) * (b[w][u] - b[w][v])
    return gain
