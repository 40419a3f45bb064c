import math

import numpy as np
import pytest

from mfsim.results.analysis.points import DONE, Outline, Record, Timing
from mfsim.results.analysis.statistics import mean_interval, wilson_interval
from mfsim.results.sweep import Sweep


def record(seconds, successes=50, oversubscribed=False):
    summary = {"trials": 100, "success_rate": successes / 100, "success_ci": wilson_interval(successes, 100)}
    timing = Timing(1000, [seconds * 2, seconds, seconds / 2], 0.25, 1, oversubscribed)
    return Record(DONE, "", summary, (2000, 1900, 2100), None, tau_steps=100, timing=timing)


def table(values, records):
    keys = [str(k) for k in range(len(values))]
    return Sweep(Outline({}, {}, values, keys, [1] * len(values), None, {}, []), records).table


def test_time_to_solution_joins_success_and_speed():
    half, always, never = table([{"ranks": 1}] * 3, [record(1e-3, successes) for successes in (50, 100, 0)])
    attempts = math.log2(100)  # after which half of half of ... has fallen to 1%
    assert (half["tts_tau"], half["tts_seconds"]) == pytest.approx((20 * attempts, 0.02 * attempts))
    assert half["tts_tau_low"] == pytest.approx(19 * math.log(0.01) / math.log(1 - 0.5962), rel=1e-3)
    assert half["tts_seconds_high"] == pytest.approx(0.042 * math.log(0.01) / math.log(1 - 0.4038), rel=1e-3)
    assert always["tts_tau"] == 20
    assert never["tts_tau_low"] < never["tts_tau"] == math.inf


def test_speed_up_is_over_the_like_point_and_leaves_out_more_ranks_than_cores():
    values = [{"problem.n": n, "ranks": ranks} for n in (8, 16) for ranks in (1, 2, 4)]
    records = [record(seconds, oversubscribed=seconds == 9) for seconds in (1, 0.8, 9, 4, 2, 9)]
    rows = table(values, records)
    np.testing.assert_array_equal(rows["speedup"], [1, 1.25, np.nan, 1, 2, np.nan])
    np.testing.assert_array_equal(np.isnan(rows["tts_seconds"]), rows["oversubscribed"])


def test_paired_cases_compare_with_the_uncut_network():
    values = [{"case": k, "ranks": ranks, "modules.layout": f"{ranks}x1"} for k, ranks in enumerate([1, 2])]
    assert table(values, [record(3), record(2)])["speedup"].tolist() == [1, 1.5]


def test_intervals_cover_the_truth_as_often_as_they_say():
    rng = np.random.default_rng(0)
    rates = [wilson_interval(successes, 200, 0.99) for successes in rng.binomial(200, 0.3, 4000)]
    means = [mean_interval(sample)[1:] for sample in rng.normal(5, 2, (4000, 200))]
    assert np.mean([low < 0.3 < high for low, high in rates]) == pytest.approx(0.99, abs=0.006)
    assert np.mean([low < 5 < high for low, high in means]) == pytest.approx(0.95, abs=0.012)
