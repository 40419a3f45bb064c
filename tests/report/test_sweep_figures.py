from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex

from mfsim import InputError, report
from mfsim.report.look import PINK, RED
from mfsim.report.sweep_section import sweep_section
from mfsim.results.analysis.points import Record, Timing
from mfsim.results.analysis.statistics import wilson_interval
from tests.report.made import T_COM, laid_out, legend_of, record, sweep, timed

ALPHA = "dynamics.alpha"


def curves(ax):
    return [bars.lines[0].get_xydata().tolist() for bars in ax.containers]


@pytest.fixture
def grid(queens):
    """Success is 100 α T_com percent, and the values of T_com are out of order."""
    axes = {T_COM: [0.4, 0, 0.1], ALPHA: [1, 2]}
    return sweep(queens, axes, lambda point: record(queens, round(100 * point[ALPHA] * point[T_COM])))


def test_success_is_against_t_com_with_a_curve_for_each_other_setting(grid, ax):
    assert curves(report.success(grid, ax)) == [[[0, 0], [0.1, 0.1], [0.4, 0.4]], [[0, 0], [0.1, 0.2], [0.4, 0.8]]]
    assert legend_of(ax) == ["α = 1", "α = 2"]
    np.testing.assert_allclose(ax.containers[1].lines[2][0].get_segments()[2][:, 1], wilson_interval(80, 100))


def test_another_abscissa_and_some_of_the_points_can_be_chosen(grid, ax):
    assert curves(report.success(grid, ax, x=ALPHA, where={T_COM: 0.4})) == [[[1, 0.4], [2, 0.8]]]


def test_a_misspelt_axis_is_named(grid, ax):
    with pytest.raises(InputError, match=r"Did you mean 'dynamics\.alpha'"):
        report.success(grid, ax, x="dynamics.alfa")


def test_words_are_not_joined_by_lines(queens, ax):
    words = sweep(queens, {"exchange.order": ["sequential", "concurrent"]}, lambda _: record(queens, 50))
    report.success(words, ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["sequential", "concurrent"]
    assert ax.containers[0].lines[0].get_linestyle() == "None"


def test_a_paired_case_is_one_curve_under_its_name(queens, ax):
    cases = [{"case": name, "problem.n": n, "run.seed": n} for name, n in (("_small", 8), ("$large$", 16))]
    report.success(sweep(queens, {T_COM: [0, 1]}, lambda _: record(queens, 50), cases), ax)
    assert legend_of(ax) == ["\N{ZERO WIDTH SPACE}_small", r"\$large\$"]


def test_ranks_that_change_no_result_add_no_curve(queens, ax):
    fixed = sweep(queens, {T_COM: [0, 1], "ranks": [1, 2]}, lambda _: record(queens, 50), follow=False)
    assert curves(report.success(fixed, ax)) == [[[0, 0.5], [1, 0.5]]]


def test_failed_and_missing_points_are_left_out_and_reported(queens, ax):
    records = {0: record(queens, 50), 1: Record("failed", "no memory"), 2: Record(), 3: record(queens, 10)}
    broken = sweep(queens, {T_COM: list(records)}, lambda point: records[point[T_COM]])
    assert curves(report.success(broken, ax)) == [[[0, 0.5], [3, 0.1]]]
    unfinished, failed = sweep_section(broken, "", queens).warnings
    assert "1 of 4 points still to run" in unfinished
    assert failed == "1 point failed: no memory"


def test_a_speedup_is_measured_only_up_to_the_cores_and_predicted_beyond(queens, ax):
    report.speedup(timed(queens), ax)
    np.testing.assert_allclose(curves(ax), [[[1, 1], [2, 0.5]], [[1, 1], [2, 1.6]]])
    dashed = [line for line in ax.lines if line.get_linestyle() == "--"]
    assert [(line.get_ydata()[-1], line.get_markerfacecolor()) for line in dashed] == [(4, "white")] * 2
    assert {"ideal", "exchange at every step", "measured", "predicted for shared memory"} < set(legend_of(ax))


def test_a_prediction_for_another_network_shows_no_measurement(queens, ax):
    report.speedup(timed(queens), ax, network="gigabit")
    assert not ax.containers
    assert legend_of(ax)[-1] == "predicted for Gigabit Ethernet"
    assert "measured" not in legend_of(ax)


def frames(ax):
    """The column and row of each framed cell, by its colour and whether its line is solid."""
    found = defaultdict(set)
    for patch in ax.patches:
        if not patch.get_hatch():
            look = to_hex(patch.get_edgecolor()), patch.get_linestyle() == "solid"
            found[look].add(tuple(np.round(patch.get_center(), 6)))
    return found


def test_the_map_frames_what_the_verdict_recommends_and_what_ties_with_it(queens, ax):
    seconds = {0: 2e-3, 0.1: 2.1e-4, 0.3: 2e-4, 1: 4e-4}

    def result(point):
        return record(queens, 100, seconds[point[T_COM]] if point["ranks"] == 2 else 1e-3, point["ranks"])

    found = sweep(queens, {T_COM: list(seconds), "ranks": [1, 2]}, result, follow=True)
    assert found.verdict.startswith("Run 2 modules at T_com = 0.3 on 2 ranks")
    assert frames(report.time_to_solution_map(found, ax)) == {(RED, True): {(2, 1)}, (RED, False): {(1, 1)}}
    assert legend_of(ax) == ["recommended: 2 ms", "cannot be told from the recommended"]


def test_where_sharing_out_trials_is_recommended_the_map_says_so(queens, ax):
    found = timed(queens)
    (verdict,) = found.recommendations
    assert not verdict.choice.is_split
    marked = frames(report.time_to_solution_map(found, ax))
    assert marked[RED, True] == {(0.5, 0)}  # the whole row of one rank
    assert marked[PINK, True] == {([0, 0.3].index(verdict.split.t_com), [1, 2, 4].index(verdict.split.ranks))}
    assert legend_of(ax)[0].startswith("recommended, with its trials shared among 4 ranks")
    assert [patch.get_y() for patch in ax.patches if patch.get_hatch()] == [1.5, 1.5]


def test_a_map_for_another_network_frames_nothing(queens, ax):
    assert not frames(report.time_to_solution_map(timed(queens), ax, network="gigabit"))


def test_a_disturbed_timing_is_nowhere_a_measurement(queens):
    found = timed(queens)
    found.records[4] = replace(found.records[4], timing=Timing(100, [0.035] * 3, 0.1, 1, False, disturbed=True))
    steps = laid_out(report.step_time, found)
    assert max(y for curve in curves(steps) for _, y in curve) == 2e-3
    assert steps.get_xlabel().endswith("1 disturbed timing left out")
    assert curves(laid_out(report.speedup, found)) == [[[1, 1], [2, 0.5]]]
    assert (0.5, 0.5) in [p.get_xy() for p in laid_out(report.time_to_solution_map, found).patches if p.get_hatch()]
    table = sweep_section(found, "", queens).points
    assert table.rows[4][table.columns.index("time a step")].split() == ["35", "ms", "disturbed"]


@pytest.fixture
def ensemble(queens):
    axes = {T_COM: [0, 1], "problem.seed": [0, 1, 2]}
    each = sweep(queens, axes, lambda point: record(queens, 20 + 30 * point["problem.seed"] - 10 * point[T_COM]))
    return replace(each, outline=replace(each.outline, average=["problem.seed"], cells=[0, 0, 0, 1, 1, 1]))


def test_an_ensemble_is_one_curve_whose_bars_count_its_spread(ensemble, queens):
    ax = laid_out(report.success, ensemble)
    np.testing.assert_allclose(curves(ax), [[[0, 0.5], [1, 0.4]]])
    low, high = ax.containers[0].lines[2][0].get_segments()[0][:, 1]
    assert low < 0.2 and high > 0.8
    assert "100 trials on each of 3 instances" in ax.figure.get_suptitle()
    assert len(sweep_section(ensemble, "", queens).points.rows) == 2


def test_one_instance_of_an_ensemble_can_be_drawn(ensemble, ax):
    assert curves(report.success(ensemble, ax, where={"problem.seed": 2})) == [[[0, 0.8], [1, 0.7]]]


def test_an_added_column_gets_its_figure(ensemble, queens, ax):
    ensemble.add_column("hit_rate", lambda run: 0.25)
    assert curves(report.quantity(ensemble, ax, y="hit_rate")) == [[[0, 0.25], [1, 0.25]]]
    assert sweep_section(ensemble, "", queens).plots[0].title == "hit_rate against T_com"


def test_a_map_without_ranks_is_in_simulated_time(grid, ax):
    cells = report.time_to_solution_map(grid, ax).collections[0].get_array()
    assert cells.mask[:, 0].all()
    assert cells[1, 2] == pytest.approx(10 * np.log(0.01) / np.log(0.2))


def test_many_axes_become_panels_that_hold_every_point(queens):
    axes = {"problem.n": [8, 9, 10], ALPHA: [1, 2, 3], T_COM: [0, 1]}
    plots = sweep_section(sweep(queens, axes, lambda _: record(queens, 50)), "", queens).plots
    assert [plot.title for plot in plots if plot.name.startswith("success")] == [
        f"Success against T_com: n = {n}" for n in (8, 9, 10)
    ]
