"""Sweeps with chosen numbers in them, whose right verdict is plain."""

import csv
import json
import math
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from mfsim.results.analysis.points import DONE, Outline, Record, Timing
from mfsim.results.analysis.statistics import difference, pooled_mean, wilson_interval
from mfsim.results.costs import Prediction
from mfsim.results.sweep import Sweep

T_COM, SEED = "exchange.t_com", "problem.seed"


def record(rate, seconds=None, predicted=None, objective=0.0, trials=1000, **marks):
    """Each trial takes 1,000 steps, and a step of all takes `seconds`, so that at a rate of 1 they are its TTS."""
    summary = {"trials": trials, "success_rate": rate, "success_ci": wilson_interval(round(rate * trials), trials)}
    summary |= {"objective_name": "cut", "maximize": True, "seconds": {"compute": 1.0}}
    timing = seconds and Timing(100, [0.98 * seconds, seconds, 1.02 * seconds], 0.1, 1, False)
    load = predicted and SimpleNamespace(on=lambda wire: Prediction(predicted, 0.1), compute=predicted)
    mean = objective, objective - 0.1, objective + 0.1
    return Record(DONE, "", summary, (1000,) * 3, mean, 100, timing and replace(timing, **marks), load, None, trials)


def sweep(axes, result, modules=None, average=(), config=None):
    """`result` gives a point's record from its values. Unless it is given, the module count follows the ranks."""
    values = [dict(zip(axes, own, strict=True)) for own in product(*axes.values())]
    counts = [modules or point["ranks"] for point in values]
    kept = [[value for axis, value in point.items() if axis not in average] for point in values]
    cells = [list(dict.fromkeys(map(repr, kept))).index(repr(own)) for own in kept] if average else []
    keys = list(map(str, range(len(values))))
    outline = Outline(config or {}, axes, values, keys, counts, None, {}, [], [], False, list(average), cells)
    return Sweep(outline, [result(*point.values()) for point in values])


def cell(candidate):
    return candidate.t_com, candidate.ranks


SECONDS = {
    (0, 2): 0.9,
    (0, 4): 2,
    (0.3, 2): 0.5,
    (0.3, 4): 0.3,
    (0.5, 2): 0.45,
    (0.5, 4): 0.305,
    (1, 2): 0.4,
    (1, 4): 0.2,
}


def board(result=record, ranks=(1, 2, 4), modules=None):
    """Success collapses at T_com = 1, and on four modules 0.3 is as fast as 0.5."""

    def point(t_com, ranks):
        return result(0.05 if t_com == 1 and (modules or ranks) > 1 else 1.0, SECONDS.get((t_com, ranks), 1.0))

    return sweep({T_COM: [0, 0.3, 0.5, 1], "ranks": list(ranks)}, point, modules)


def test_it_names_the_fastest_cell_its_ties_and_the_longest_t_com():
    (found,) = (result := board()).recommendations
    assert (cell(found.choice), list(map(cell, found.ties)), found.longest_t_com) == ((0.3, 4), [(0.5, 4)], 0.5)
    first, ties, limit, *_ = result.verdict.splitlines()
    assert first.startswith("Run 4 modules at T_com = 0.3 on 4 ranks: 300\N{NO-BREAK SPACE}ms to a solution.")
    assert "on 1 rank takes 3.33 times as long" in first
    assert ties.endswith(": 4 modules at T_com = 0.5 on 4 ranks.")
    assert "keeps the unsplit quality is 0.5" in limit
    rows = json.loads(json.dumps(result.summary, allow_nan=False))
    marked = [[tuple(row["point"].values()) for row in rows if row["verdict"][mark]] for mark in ("fastest", "tied")]
    assert marked == [[(0.3, 4)], [(0.5, 4)]]
    assert rows[0]["verdict"]["text"] == result.verdict


@pytest.mark.parametrize(("tiles", "chosen", "seconds"), [(1, 0.3, 1), (3, 0, 1 / 3), (100, 0, 0.25)])
def test_a_split_must_surely_beat_sharing_out_as_many_tiles_as_there_are(tiles, chosen, seconds):
    (found,) = board(lambda *figures: replace(record(*figures), tile_width=math.ceil(1000 / tiles))).recommendations
    assert (found.whole.time[0], found.whole.ranks) == (pytest.approx(seconds), min(tiles, 4))
    assert found.choice.t_com == chosen


def test_a_lucky_split_of_few_trials_does_not_hide_one_that_surely_wins():
    points = {1: record(0.5, 1.0), 2: record(0.5, 0.5), 4: record(0.75, 0.9 * 4 / 1000, trials=4)}
    result = sweep({T_COM: [0.3], "ranks": [1, 2, 4]}, lambda _, ranks: replace(points[ranks], tile_width=1000))
    assert result.recommendations[0].choice.ranks == 2


def test_ranks_that_the_trials_cannot_employ_go_to_teams_of_a_split():
    result = board(lambda *figures: replace(record(*figures), tile_width=500))
    (found,) = result.recommendations
    assert (found.whole.ranks, found.choice.time[0]) == (2, pytest.approx(0.45 / 2))
    assert result.verdict.startswith("Run 2 modules at T_com = 0.5 on 4 ranks in 2 teams: 225")


def test_equal_candidates_are_told_apart_no_more_often_than_their_intervals_allow():
    pairs = np.random.default_rng(0).binomial(200, 0.3, (600, 2)) / 200
    sweeps = (sweep({T_COM: [0, 1]}, lambda k, pair=pair: record(pair[k], trials=200), 2) for pair in pairs.tolist())
    found = [result.recommendations[0] for result in sweeps]
    assert np.mean([not one.ties for one in found]) == pytest.approx(0.05, abs=0.025)
    assert np.mean([one.longest_t_com is None for one in found]) == pytest.approx(0.025, abs=0.018)


def test_with_fixed_modules_the_trials_are_shared_out_from_one_rank():
    result = board(lambda *figures: replace(record(*figures), tile_width=10), modules=4)
    (found,) = result.recommendations
    assert "in 4 separate one-rank runs" in result.verdict
    assert (found.choice.is_split, found.choice.time[0], found.longest_t_com) == (False, pytest.approx(0.25), 0.5)
    assert "add 1 to the ranks" in board(ranks=(2, 4)).verdict


@pytest.mark.parametrize("mark", ["disturbed", "oversubscribed"])
def test_a_timing_that_cannot_be_trusted_gives_way_to_its_prediction(mark):
    records = {1: record(1, 1.0, 1.0), 2: record(1, 0.6, 0.1), 4: record(1, 10.5, 0.3, **{mark: True})}
    result = sweep({"ranks": [1, 2, 4]}, records.get)
    choice, row = result.recommendations[0].choice, result.table[2]
    assert (choice.ranks, choice.predicted, choice.time[0]) == (4, True, pytest.approx(0.3))
    assert (row["timing"], math.isnan(row["speedup"]), math.isnan(row["tts_seconds"])) == (mark, True, True)
    assert ("disturbed the timing of 1 point" in result.verdict) == (mark == "disturbed")
    result.to_csv("t.csv")
    last = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))[-1]
    assert (last["step_seconds"], last["predicted_step_seconds"], last["tts_seconds"]) == ("10.5", "0.3", "")
    assert float(last["predicted_speedup"]) == pytest.approx(1 / 0.3)


@pytest.mark.parametrize(
    ("rates", "cuts", "longest", "words"),
    [
        ([0.5, 0.48, 0.3, 0.1], [9] * 4, 1, "At 2, success is 30.0%"),
        ([0.5] * 4, [9, 9, 9.5, 8], 2, "At 3, success is 50.0%, with mean cut 8.00"),
        ([0.5, 0.1, 0.6, 0.5], [9] * 4, 3, "also lost at 1."),
        ([0.5, 0.1, 0, 0], [9] * 4, None, "is lost at every other T_com"),
    ],
)
def test_quality_is_both_success_and_the_mean_objective(rates, cuts, longest, words):
    result = sweep({T_COM: [0, 1, 2, 3]}, lambda t_com: record(rates[t_com], objective=cuts[t_com]), modules=4)
    assert result.recommendations[0].longest_t_com == longest
    assert words in result.verdict


def test_a_choice_that_trades_quality_for_speed_says_so():
    records = {0: record(1, 1.0), 1: record(0.9, 0.1)}
    verdict = sweep({T_COM: [0, 1], "ranks": [2]}, lambda t_com, ranks: records[t_com]).verdict
    assert "The choice of 1 gains more in speed than it loses" in verdict


def test_few_trials_are_not_passed_off_as_proof():
    def verdict(trials):
        return sweep({T_COM: [0, 1]}, lambda t_com: record(0.5, trials=trials), modules=2).verdict

    assert "could hide a loss of 31 points" in verdict(16)  # √2 times the 22 that Wilson gives 8 of 16
    assert "could hide" not in verdict(1000)


@pytest.mark.parametrize(
    ("t_coms", "exchange"), [([0.1, 1], {}), ([0, 1], {"bits": 2}), ([0, 1], {"far": {"t_com": 3}})]
)
def test_without_an_unsplit_point_the_nearest_stands_in_and_is_named(t_coms, exchange):
    verdict = sweep({T_COM: t_coms}, lambda t_com: record(0.5), 4, config={"exchange": exchange}).verdict
    assert f"keeps the quality of 4 modules at T_com = {t_coms[0]} is 1" in verdict
    assert "For want of an unsplit point" in verdict
    assert "every T_com at 0 and no bits" in verdict


def test_an_unsplit_point_that_has_yet_to_run_is_not_asked_for():
    verdict = sweep({T_COM: [0, 1, 2]}, lambda t_com: record(0.5) if t_com else Record(), 4).verdict
    assert "the nearest stands in" in verdict
    assert "Add one" not in verdict


@pytest.mark.parametrize(
    ("axis", "values", "words"),
    [
        ("phases", ["common", "even"], ["with common phases", "with even phases"]),
        ("far.phases", ["common", [0, 0.5]], ["with common far phases", "(exchange.far.phases = [0, 0.5])"]),
        ("damping", [0, 0.3, None], ["with no damping", "with damping 0.3", "(exchange.damping = default)"]),
    ],
)
def test_each_swept_value_of_a_link_is_named(axis, values, words):
    verdict = sweep({f"exchange.{axis}": values}, lambda value: record(0.5), 4).verdict
    assert all(f"4 modules at T_com = 0 {phrase}" in verdict for phrase in words)


def test_each_device_is_held_to_its_own_unsplit_quality_and_each_problem_has_its_own_verdict():
    def point(n, bits, t_com):
        return record(0.1 if t_com > 16 / n else bits / 10)

    result = sweep({"problem.n": [8, 16], "device.weight_bits": [4, 8], T_COM: [0, 1, 2, 3]}, point, modules=2)
    assert [found.where for found in result.recommendations] == [{"problem.n": 8}, {"problem.n": 16}]
    assert [[limit.longest.t_com for limit in found.limits] for found in result.recommendations] == [[2, 2], [1, 1]]
    assert result.verdict.startswith("problem.n = 8: Run 2 modules at T_com = 0 (device.weight_bits = 8)")


def test_it_says_when_there_is_nothing_to_go_by():
    assert sweep({T_COM: [0, 1]}, lambda t_com: record(0), 2).verdict.startswith("No trial succeeded")
    unfinished = sweep({T_COM: [0, 1]}, lambda t_com: Record() if t_com else record(1), 2)
    assert "nothing to choose" in unfinished.verdict
    assert "leaves out 1 point of 2" in unfinished.verdict
    assert [row["verdict"] for row in unfinished.summary] == [None, None]


def test_an_ensemble_counts_the_spread_between_instances_but_compares_them_one_by_one():
    cuts = np.random.default_rng(0).normal(100, 10, 8)

    def point(seed, t_com):
        return record(0.5, objective=cuts[seed] - (t_com == 2))

    result = sweep({SEED: list(range(8)), T_COM: [0, 1, 2]}, point, modules=2, average=[SEED])
    first = result.pooled.table[0]
    assert (len(result.table), result.pooled.axes, first["instances"]) == (24, {T_COM: [0, 1, 2]}, 8)
    expected = stats.ttest_1samp(cuts, 0).confidence_interval()
    assert (first["mean_objective_low"], first["mean_objective_high"]) == pytest.approx(expected)
    assert result.recommendations[0].longest_t_com == 1  # a loss far smaller than that interval


def test_an_ensemble_pools_the_instances_that_finished_and_the_timings_that_were_clean():
    records = [record(0.2, 1.0), record(0.4, 3.0), record(0.9, 50.0, disturbed=True), Record()]
    result = sweep({SEED: [0, 1, 2, 3], "ranks": [1]}, lambda seed, ranks: records[seed], average=[SEED])
    (row,) = result.pooled.table
    assert (row["instances"], row["timing"], row["step_seconds"]) == (3, "alone", 2)
    assert (row["success_rate"], row["success_low"], row["success_high"]) == (pytest.approx(0.5), 0, 1)


@pytest.mark.parametrize("spread", [0.001, 0.15])
def test_pooled_intervals_cover_the_mean_of_all_instances(spread):
    rng = np.random.default_rng(0)
    successes = rng.binomial(64, np.clip(rng.normal(0.5, spread, (2000, 6)), 0, 1))
    pooled = [pooled_mean([(count / 64, *wilson_interval(count, 64)) for count in row]) for row in successes.tolist()]
    assert 0.935 < np.mean([low < 0.5 < high for _, low, high in pooled]) < 0.99


def test_the_interval_of_a_difference_covers_it():
    pairs = np.random.default_rng(0).binomial(100, [0.9, 0.7], (4000, 2)).tolist()
    gains = [difference(*((count / 100, *wilson_interval(count, 100)) for count in pair)) for pair in pairs]
    assert np.mean([low < 0.2 < high for _, low, high in gains]) == pytest.approx(0.95, abs=0.012)
