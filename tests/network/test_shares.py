"""What is worked out on demand equals what would have been written out."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mfsim.config import Config
from mfsim.engine.tables.local_network import LocalNetwork
from mfsim.engine.tables.tiling import Tiling
from mfsim.exchange.decomposition import Decomposition
from mfsim.network import Groups
from mfsim.network.computed import Computed
from mfsim.network.layouts import Blocks, Boxes, Listed
from mfsim.network.rows import RowIndex
from mfsim.network.scales import Scales, Spectrum
from mfsim.network.terms.lines import Lines
from mfsim.studies.prepare import prepare
from mfsim.studies.timing.profile import NullGroup
from mfsim.transport import Group


def job_of(problem, **sections):
    return prepare(Config.parse({"problem": problem, **sections}), Group())


@st.composite
def board_layouts(draw):
    n = draw(st.integers(1, 9))
    cuts = st.integers(1, n)
    scattered = Listed(np.unique(np.random.default_rng(draw(cuts)).integers(3, size=n * n), return_inverse=True)[1])
    return n, draw(
        st.sampled_from([Boxes((n, n), (draw(cuts), draw(cuts))), Blocks(n * n, draw(cuts) ** 2), scattered])
    )


@given(board_layouts())
def test_a_layout_lists_the_neurons_that_it_gives_each_module(board):
    layout = board[1]
    modules = np.asarray(layout)
    assert layout.sizes.tolist() == np.bincount(modules).tolist()
    np.testing.assert_array_equal(layout.neurons_of(range(layout.count)), np.argsort(modules, kind="stable"))
    np.testing.assert_array_equal(layout.neurons_of(range(layout.count)[-1:]), np.flatnonzero(modules == modules.max()))


@given(board_layouts(), st.sampled_from([(1, 0), (0, 1), (1, 1), (-1, 1)]))
def test_a_boards_lines_are_known_by_their_ends(board, direction):
    lines = Lines.of(board[0], *direction, weight=1.0)
    labels, modules = np.asarray(lines.labels), np.asarray(board[1])
    np.testing.assert_array_equal(lines.totals, Groups(labels).totals)
    assert lines.shared(board[1]).tolist() == [len(set(modules[labels == k])) > 1 for k in range(labels.max() + 1)]


@pytest.mark.parametrize(
    ("shape", "count", "cuts"), [([8, 8, 8], 8, (2, 2, 2)), ([40, 10], 4, (4, 1)), ([6, 6, 1], 6, (3, 2, 1))]
)
def test_boxes_have_the_least_surface(shape, count, cuts):
    job = job_of({"kind": "ising", "generator": "lattice", "shape": shape}, modules={"layout": "boxes", "count": count})
    assert job.module_of.cuts == cuts


@given(st.lists(st.integers(0, 50), unique=True), st.sampled_from([1, 10**6]), st.booleans())
def test_an_index_finds_each_row_and_no_other(numbers, apart, rising):
    numbers = np.array(sorted(numbers) if rising else numbers, np.int32) * apart
    rows, asked = {number: 3 * k for k, number in enumerate(numbers)}, np.arange(-1, 52) * apart
    assert RowIndex(numbers, 3 * np.arange(len(numbers)))[asked].tolist() == [rows.get(number, -1) for number in asked]


def test_rows_are_found_in_long_runs():
    numbers = np.r_[500:600, 3:90, 95:200].astype(np.int32)
    rows, asked = np.r_[0:150, 160:302], np.arange(700).reshape(-1, 2)
    expected = np.full(700, -1)
    expected[numbers] = rows
    np.testing.assert_array_equal(RowIndex(numbers, rows)[asked], expected[asked])


def test_arithmetic_is_put_off_until_entries_are_asked_for():
    squares, halves = Computed(10**12, lambda k: k**2.0), Computed.full(10**12, 0.5)
    assert (1 - squares * halves)[[3, 10**6]].tolist() == [-3.5, 1 - 5e11]
    assert (4 * halves).constant == 2 and not (halves - 0.5).any()
    assert (Computed(3, lambda k: k**2.0) + np.arange(3)).tolist() == [0, 2, 6]


def test_a_boards_uneven_bias_is_one_pattern_however_it_is_asked_for():
    bias = job_of({"kind": "queens", "n": 40, "bias": 2, "bias_spread": 0.5}).network.bias
    some = np.random.default_rng(0).integers(1600, size=20)
    np.testing.assert_array_equal(bias[some], 2 + 0.5 * np.random.default_rng(0).uniform(-1, 1, 1600)[some])


@pytest.mark.parametrize("kind", ["board", "lattice", "random"])
def test_scales_from_a_sample_are_near_those_of_the_whole(kind):
    half = sparse.random_array((40_000, 40_000), density=1e-4, rng=0)
    problem = {
        "board": {"kind": "queens", "n": 300},
        "lattice": {"kind": "ising", "generator": "lattice", "shape": [200, 200], "distribution": "normal"},
        "random": {"kind": "network", "weights": -(half + half.T)},
    }[kind]
    instance = job_of(problem).instance
    sampled, network = instance.estimate_scales(), instance.network
    whole = Scales(network, Spectrum.of(network.multiply, network.size))
    assert sampled.stiffness == pytest.approx(whole.stiffness, rel=0.15)
    assert sampled.field == pytest.approx(whole.field, rel=0.1)


@pytest.mark.parametrize("kind", ["board", "lattice", "mapped"])
def test_a_share_takes_no_more_memory_in_a_network_a_hundred_times_as_large(kind):
    def peak(modules):
        side, layout = round(128 * modules**0.5), "blocks" if kind == "mapped" else "boxes"
        problem = (
            {"kind": "queens", "n": side}
            if kind == "board"
            else {"kind": "maxcut", "generator": "lattice", "shape": [side] * 2}
        )
        if kind == "mapped":
            sparse.save_npz("w.npz", sparse.eye_array(side**2, k=1, format="csr", dtype=np.float32), compressed=False)
            problem = {"kind": "network", "weights": "w.npz", "bias": 1}
        job = job_of(problem, modules={"layout": layout, "count": modules}, run={"trials": 1})
        group = NullGroup(1, modules, job.module_of.neurons_of(range(1, 2)))
        tracemalloc.start()
        LocalNetwork.of(job.network, job.module_of, Decomposition(modules, modules), group, Tiling.of(job, 1), False)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(400) < 1.5 * peak(4)
