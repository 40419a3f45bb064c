from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import mfsim
from mfsim.solver.swaps import exchange_places, shorten


def length(distances, tour):
    return distances[tour, np.roll(tour, -1)].sum()


def cost(a, b, p):
    return (a * b[np.ix_(p, p)]).sum()


def descend(kernel, *instance, start):
    rows, busy = start[None].astype(np.int32), np.ones(1, bool)
    while busy.any():
        kernel(*instance, 1e-9, rows, busy)
    assert sorted(rows[0]) == sorted(start)
    return rows[0]


@given(n=st.integers(1, 12), symmetric=st.booleans(), seed=st.integers(0, 999))
def test_no_small_change_shortens_a_descended_tour(n, symmetric, seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(50, size=(n, n)) * (1 - np.eye(n))
    d = d + d.T if symmetric else d
    tour = descend(shorten, d, symmetric, start=rng.permutation(n))
    for turned in (np.roll(tour, k).tolist() for k in range(n)):
        moved = [turned[size:k] + turned[:size] + turned[k:] for size in (1, 2, 3) for k in range(size, n)]
        uncrossed = [turned[:k][::-1] + turned[k:] for k in range(n) if symmetric]
        assert all(length(d, other) >= length(d, tour) for other in moved + uncrossed)


@given(n=st.integers(1, 9), seed=st.integers(0, 999))
def test_no_exchange_improves_a_descended_assignment(n, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-9, 30, (2, n, n)).astype(float)
    p = descend(exchange_places, a, b, start=rng.permutation(n))
    for r, s in combinations(range(n), 2):
        assert cost(a, b, np.where(p == r, s, np.where(p == s, r, p))) >= cost(a, b, p)


def test_a_ring_of_cities_is_toured_in_order():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 40)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    shortest = length(cdist(points, points), np.argsort(angles))
    for data in points, cdist(points, points):
        found = mfsim.solve(data, "tsp", target=shortest, time_limit=60)
        assert length(cdist(points, points), found.values) == pytest.approx(shortest)
        assert found.values[0] == 0
        assert found.summary["descent"]


def test_an_assignment_goes_from_its_file_to_a_solution_file(tmp_path):
    a, b = np.random.default_rng(1).integers(30, size=(2, 7, 7))
    best = min(permutations(range(7)), key=lambda p: cost(a, b, p))
    np.savetxt("small.dat", np.vstack([a, b]), "%d", header="7", comments="")
    found = mfsim.solve("small.dat", target=cost(a, b, best), time_limit=60, out="small.sln")
    assert found.objective == cost(a, b, best)
    assert (tmp_path / "small.sln").read_text().split() == [str(k) for k in (7, cost(a, b, best), *np.add(best, 1))]


def nearest_neighbour_with_two_opt(d):
    tour, left = [0], set(range(1, len(d)))
    while left:
        tour.append(min(left, key=d[tour[-1]].__getitem__))
        left.remove(tour[-1])
    tour = np.array(tour)
    while True:
        after = np.roll(tour, -1)
        gains = np.triu(
            np.add.outer(d[tour, after], d[tour, after]) - d[np.ix_(tour, tour)] - d[np.ix_(after, after)], 2
        )
        i, j = np.unravel_index(gains.argmax(), gains.shape)
        if gains[i, j] < 1e-9:
            return length(d, tour)
        tour[i + 1 : j + 1] = tour[j:i:-1]


def test_a_large_tour_beats_nearest_neighbour_with_two_opt():
    points = np.random.default_rng(3).random((500, 2))
    plain = nearest_neighbour_with_two_opt(cdist(points, points))
    found = mfsim.solve(points, "tsp", target=plain, time_limit=20)
    assert length(cdist(points, points), found.values) <= plain + 1e-9
    assert found.summary["trials"] < 10


def test_a_descent_that_was_cut_short_says_so():
    a, b = np.random.default_rng(1).integers(30, size=(2, 40, 40))
    assert mfsim.solve((a, b), "qap", time_limit=1e-9).summary["cut_short"]
    assert not mfsim.solve(a[:, :2], "tsp", time_limit=1e-9).summary["cut_short"]


def test_with_no_time_the_answer_is_still_a_tour():
    points = np.random.default_rng(2).random((30, 2))
    found = mfsim.solve(points, "tsp", time_limit=1e-6)
    assert sorted(found.values) == list(range(30))
    assert found.objective == pytest.approx(length(cdist(points, points), found.values))


@pytest.mark.parametrize("n", [1, 2, 3])
def test_tiny_instances(n):
    a = np.arange(n * n).reshape(n, n)
    least = min(cost(a, a, p) for p in permutations(range(n)))
    assert mfsim.solve((a, a), "qap", target=least, time_limit=60).objective == least


def test_an_assignment_needs_two_matrices():
    with pytest.raises(mfsim.InputError, match="pair"):
        mfsim.solve(np.ones((4, 4)), "qap")
