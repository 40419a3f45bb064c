import numpy as np
import pytest
from scipy import sparse

import mfsim
from mfsim.problems.bisection import Bisection
from tests.graphs import random_adjacency


def drawing(**settings):
    return Bisection.parse(settings, "problem").drawing()


def test_a_random_graph_has_every_pair_with_the_asked_chance():
    mean = np.mean([drawing(n=7, p=0.3, seed=seed).adjacency.toarray() for seed in range(400)], axis=0)
    np.testing.assert_allclose(mean, 0.3 * (1 - np.eye(7)), atol=0.08)
    assert drawing(n=7, p=1).adjacency.sum() == 42
    assert drawing(n=200_000, degree=3).adjacency.nnz / 200_000 == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("generator", ["random", "planar"])
def test_the_seed_fixes_the_graph(generator):
    first, again, other = (drawing(generator=generator, seed=seed).adjacency.toarray() for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("n", [1, 2, 3, 10, 16])
def test_a_grid_joins_the_nearest_points(n):
    grid = drawing(generator="grid", n=n)
    distances = np.linalg.norm(grid.positions[:, None] - grid.positions, axis=2)
    np.testing.assert_array_equal(grid.adjacency.toarray(), np.isclose(distances, 1 / np.ceil(np.sqrt(n))))


def test_no_edges_of_a_planar_graph_cross():
    picture = drawing(generator="planar", n=60).picture()
    a, b = (picture["positions"] @ [1, 1j])[picture["edges"]].T
    side_of_a, side_of_b = ((np.conj(b - a)[:, None] * (end - a[:, None])).imag for end in (a, b))
    straddles = side_of_a * side_of_b < -1e-14
    assert len(a) > 150
    assert not (straddles & straddles.T).any()


def test_a_file_a_list_and_a_matrix_give_one_graph(tmp_path):
    adjacency = random_adjacency(9, 0.4)
    lines = [f"e {i + 1} {j + 1}" for i, j in np.argwhere(np.triu(adjacency))]
    (tmp_path / "g.col").write_text("\n".join([f"p edge 9 {len(lines)}", *lines]))
    for source in "g.col", adjacency.tolist(), sparse.coo_array(adjacency):
        np.testing.assert_array_equal(drawing(file=source).adjacency.toarray(), adjacency)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"file": "g.col", "n": 5}, "cannot go with 'file'"),
        ({"p": 0.1, "degree": 3}, "not both"),
        ({"generator": "grid", "degree": 3}, "for random graphs"),
        ({"n": 5, "degree": 9}, "cannot have a degree"),
        ({"n": 3_000_000}, "memory"),
        ({"file": np.ones((2, 3))}, "square"),
    ],
)
def test_bad_sources_are_refused(settings, message):
    with pytest.raises(mfsim.InputError, match=message):
        drawing(**settings)


@pytest.mark.parametrize("settings", [{"kind": "network", "weights": None}, {"kind": "maxcut", "file": None}])
def test_a_mask_is_never_ignored(settings):
    masked = np.ma.masked_greater([[0, 9.0], [1, 0]], 5)
    for matrix in masked, list(masked):
        with pytest.raises(mfsim.InputError, match=r"has masked entries.*filled"):
            mfsim.run(problem={key: value or matrix for key, value in settings.items()})
