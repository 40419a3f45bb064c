from dataclasses import replace
from itertools import combinations

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib import pyplot, rcParams
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from scipy.spatial.distance import pdist

import mfsim
from mfsim import report
from mfsim.problems.graphs import grid_graph, random_graph
from mfsim.report.embedding import embed
from mfsim.report.grids import borders
from mfsim.report.look import RED
from mfsim.report.traces import thinned
from mfsim.results.run import Arrays
from tests.report.made import legend_of, solved


@pytest.mark.parametrize(
    ("figure", "name"),
    [(report.energy, "energy"), (report.stability, "stability"), (report.objective_over_time, "objective")],
)
def test_a_trace_shows_each_trial_and_their_median(queens, ax, figure, name):
    assert figure(queens, ax) is ax
    *trials, median = (line.get_ydata() for line in ax.lines)
    np.testing.assert_array_equal(np.transpose(trials), queens.trace[name])
    np.testing.assert_array_equal(median, np.median(queens.trace[name], axis=1))


def test_success_ends_at_the_runs_rate_and_interval(queens, ax):
    report.success_over_time(queens, ax)
    band = ax.collections[0].get_paths()[0].vertices
    assert ax.lines[0].get_ydata()[-1] == queens.success_rate
    assert set(band[band[:, 0] == queens.trace.t[-1], 1]) == set(queens.success_ci)


@pytest.mark.parametrize(
    "values", [[3, 3, 3], [0, 1, 1, 700], [0.0, 0.0], [0.5], [1e12, 1e12 + 1], [1e-17, 3e-10, np.nan]]
)
def test_a_histogram_counts_every_valid_trial(queens, ax, values):
    report.objective_histogram(replace(queens, trials=Arrays(objective=np.array(values, float))), ax)
    assert sum(bar.get_height() for bar in ax.patches) == np.isfinite(values).sum()


def test_without_axes_a_figure_makes_its_own_and_leaves_the_users_style_alone(queens):
    before = dict(rcParams.find_all("axes"))
    ax = report.neurons(queens, variable="theta_ex", trial=2)
    pyplot.close(ax.figure)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), queens.trace.theta_ex[:, 2, 1])
    assert dict(rcParams.find_all("axes")) == before


def test_a_trial_that_was_not_traced_is_named(queens, ax):
    with pytest.raises(report.NothingToDraw, match="trial 7"):
        report.modular_energy(queens, ax, trial=7)


def test_thinning_keeps_a_lone_spike():
    values = np.zeros(1_000_003)
    values[[123_457, 999_999]] = 5, -2
    times, kept = thinned(np.arange(len(values)), values)
    assert len(kept) < 4000
    assert (times[kept.argmax()], times[kept.argmin()], times[-1]) == (123_457, 999_999, len(values) - 1)


def test_a_board_has_its_module_borders(queens, ax):
    (lines,) = (c for c in report.solution(queens, ax).collections if isinstance(c, LineCollection))
    assert [line.tolist() for line in lines.get_segments()] == [[[-0.5, 3.5], [7.5, 3.5]], [[3.5, -0.5], [3.5, 7.5]]]


@given(arrays(int, (5, 5), elements=st.integers(0, 2)))
def test_borders_run_between_just_the_squares_of_different_modules(module):
    drawn = set()
    for start, end in borders(module):
        length = round(np.abs(end - start).sum())
        drawn |= {tuple(start + (end - start) / length * (k + 0.5)) for k in range(length)}
    pairs = combinations(np.ndindex(5, 5), 2)
    wanted = [
        np.add(a, b)[::-1] / 2 for a, b in pairs if np.abs(np.subtract(a, b)).sum() == 1 and module[a] != module[b]
    ]
    assert drawn == set(map(tuple, wanted))


def test_queens_stand_on_their_squares_and_are_red_under_attack(queens, ax):
    pieces = report.solution(solved(queens, "queens", [0, 2, -1, 3]), ax).collections[-1]
    centres = [path.get_extents().get_points().mean(axis=0) for path in pieces.get_paths()]
    np.testing.assert_allclose(centres, [[0, 0], [2, 1], [3, 3]], atol=1e-6)
    assert [to_hex(colour) == RED for colour in pieces.get_facecolors()] == [True, False, True]


def test_a_tour_is_closed(queens, ax):
    cities = np.array([[0, 0], [5, 1], [2, 7], [9, 9]])
    report.solution(solved(queens, "tsp", [2, 0, 1, 3], coordinates=cities), ax)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), cities[[2, 0, 1, 3, 2]])


def test_an_assignment_has_a_facility_in_each_row(queens, ax):
    dots = report.solution(solved(queens, "qap", [2, 0, 1]), ax).collections[-1]
    assert dots.get_offsets().tolist() == [[2, 0], [0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("problem", "values"), [("ising", [1, -1, -1]), ("qubo", [1, 0, 0]), ("a plugin's", [1, 0, 0])]
)
def test_binary_variables_fill_a_grid(queens, ax, problem, values):
    assert report.solution(solved(queens, problem, values), ax).collections[0].get_array().tolist() == [[1, 0, 0]]


def test_a_linear_system_shows_its_values(queens, ax):
    assert report.solution(solved(queens, "linear", [1.0, 0.0]), ax).lines[-1].get_ydata().tolist() == [1, 0]


@pytest.mark.parametrize("size", [30, 2000])  # drawn, and as a matrix
@pytest.mark.parametrize("problem", ["maxcut", "coloring"])
def test_a_graph_counts_its_cut_or_conflicts_as_networkx_does(queens, ax, problem, size):
    graph, parts = networkx.gnm_random_graph(size, 4 * size, seed=1), np.arange(size) % 2
    twice_with_a_loop = [*graph.edges, *(edge[::-1] for edge in graph.edges), (3, 3)]
    report.solution(solved(queens, problem, parts.tolist(), edges=twice_with_a_loop), ax)
    cut = networkx.cut_size(graph, range(0, size, 2))
    assert legend_of(ax)[0] == (
        f"{cut:,} edges cut" if problem == "maxcut" else f"{4 * size - cut:,} edges in conflict"
    )
    assert bool(ax.images) == (size > 30)


@pytest.mark.parametrize(("size", "edges"), [(1, []), (2, [[0, 1]]), (5, [[0, 1]]), (400, [])])
def test_graphs_with_few_edges_or_none_are_drawn(queens, ax, size, edges):
    report.solution(
        solved(queens, "bisection", [0] * size, edges=np.array(edges, int)), ax
    ).figure.draw_without_rendering()
    assert legend_of(ax)[0] == "0 edges cut"


@pytest.mark.parametrize("size", [100, 900])
def test_a_mesh_without_positions_is_laid_out_as_a_mesh(size):
    mesh = grid_graph(size)
    edges = mesh.picture()["edges"]
    assert np.corrcoef(pdist(embed(size, edges, np.ones(len(edges)))), pdist(mesh.positions))[0, 1] > 0.97


@pytest.mark.parametrize("make", [grid_graph, lambda n: random_graph(n, 6 / n, np.random.default_rng(0))])
def test_a_huge_graph_is_an_image_of_bounded_size(queens, ax, make):
    size = 200_000
    report.solution(solved(queens, "partition", (np.arange(size) // 50_000).tolist(), **make(size).picture()), ax)
    assert 0 < sum(image.get_array().size for image in ax.images) < 10**6
    assert sum(len(line.get_xdata()) for line in ax.lines) < 10**5


@pytest.mark.parametrize(("kind", "label"), [("kuramoto", "time (τ)"), ("bifurcation", "time (steps)")])
def test_only_discrete_dynamics_count_time_in_steps(ax, kind, label):
    run = mfsim.run(problem={"kind": "maxcut", "n": 8}, dynamics={"kind": kind}, run={"trials": 2, "t_max": 10})
    assert report.energy(run, ax).get_xlabel() == label
