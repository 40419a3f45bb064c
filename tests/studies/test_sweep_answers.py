"""What real sweeps add to their runs: a target, a verdict, pooled instances and columns of the user's."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import mfsim
from mfsim.config import read_tables
from mfsim.studies.sweeping import plan_sweep
from mfsim.studies.sweeping.store import read
from tests.support import mfsim_cli, random_network

T_COM = "exchange.t_com"
OWN = {
    "problem": random_network(53, 0.08, symmetric=True),
    "modules": {"count": 2},
    "run": {"trials": 128, "t_max": 3, "stop": "never"},
}
BOARD = {"problem": {"kind": "queens", "n": 6}, "modules": {"count": 2}, "run": {"trials": 40, "t_max": 12}}


@pytest.fixture(autouse=True, scope="module")
def compiled():
    for config in OWN, BOARD:  # once here, and not in every worker
        mfsim.run(config)


def test_a_network_without_a_target_takes_one_from_its_unsplit_runs():
    sweep = mfsim.sweep(OWN, sweep={T_COM: [3, 0, 0.1]}, out="s.h5")
    unsplit = np.sort(mfsim.run(OWN, modules={"count": 1}).trials.objective)
    assert sweep.table["target"] == pytest.approx([unsplit[32]] * 3)
    reached = [np.mean(run.trials.objective <= unsplit[32] + 1e-9) for run in sweep]
    assert sweep.table["success_rate"].tolist() == [row["success_rate"] for row in sweep.summary] == reached
    assert sweep.table["bytes_per_solution"][1] == pytest.approx(sweep[1].bytes_sent / (128 * reached[1]))
    assert sweep.recommendations[0].longest_t_com == 0.1
    assert "There is no problem.target" in sweep.verdict
    with h5py.File("s.h5") as file:
        assert json.loads(file["verdict"][()])["text"] == read(Path("s.h5")).verdict == sweep.verdict


def test_a_spread_of_tau_leaves_the_unit_of_time_at_its_mean():
    spread = {"kind": "hopfield", "tau": {"mean": 2, "spread": 0.2}}
    assert mfsim.sweep(OWN, dynamics=spread, sweep={T_COM: [0]}).table["trial_tau"] == pytest.approx([3 / 2])


def test_no_target_is_taken_where_there_is_one_or_nothing_to_choose():
    assert np.isnan(mfsim.sweep(OWN, {"problem.target": -1}, sweep={T_COM: [0, 1]}).table["target"]).all()
    assert np.isnan(mfsim.sweep(OWN, sweep={"run.seed": [0, 1]}).table["success_rate"]).all()


def test_each_instance_of_an_ensemble_has_its_own_target():
    cases = [{"problem.bias": bias} for bias in (0.1, 1.0, -0.1)]
    sweep = mfsim.sweep(OWN, sweep={"cases": cases, T_COM: [0, 1], "average": "problem.bias"})
    assert sweep.table["target"].tolist() == [np.sort(sweep[k].trials.objective)[32] for k in (0, 0, 2, 2, 4, 4)]
    assert (sweep.pooled.axes, len(sweep.recommendations)) == ({T_COM: [0, 1]}, 1)


def test_the_command_prints_the_pooled_table_and_ends_with_the_verdict():
    text = '[problem]\nkind = "queens"\nn = 6\n[modules]\ncount = 2\n[run]\ntrials = 40\nt_max = 12\n[sweep]\n'
    Path("c.toml").write_text(text + 'run.seed = [0, 1, 2]\nexchange.t_com = [0, 0.05, 5]\naverage = ["run.seed"]')
    done, sweep = mfsim_cli("sweep", "c.toml", "-o", "s.h5", "--csv", "t.csv"), mfsim.load("s.h5")
    assert "mean conflicts (95%)" in done.stdout.splitlines()[0]
    assert done.stdout.splitlines()[4].startswith("file")
    assert done.stdout.endswith(f"\n{sweep.verdict}\n")
    assert "keeps the unsplit quality is 0.05" in sweep.verdict
    rates = pd.DataFrame(sweep.table).groupby(T_COM)["success_rate"].mean()
    assert pd.read_csv("t.csv")["success_rate"].tolist() == pytest.approx(rates.tolist())
    assert [row["pooled"]["success_rate"] for row in sweep.summary] == pytest.approx(rates.tolist() * 3)


@pytest.mark.parametrize(
    ("sweep", "cells"),
    [
        ({"run.seed": [0, 1], T_COM: [0, 1], "average": ["Run.Seed"]}, [0, 1, 0, 1]),
        ({"problem.n": [6, 12], "run.initial": ["default"], "average": ["problem.n"]}, [0, 0]),
        ({"cases": [{"name": "a", "problem.n": 5}, {"name": "b", "run.seed": 1}], "average": ["case"]}, [0, 0]),
        ({"cases": [{"name": n, "run.seed": k} for k, n in enumerate("aba")], "average": ["run.seed"]}, [0, 1, 0]),
    ],
)
def test_points_pool_if_they_agree_in_all_that_is_not_averaged(sweep, cells):
    assert plan_sweep(read_tables(BOARD, sweep=sweep)).outline.cells == cells


@pytest.mark.parametrize(
    ("average", "message"),
    [(["run.sed"], "Did you mean 'run.seed'"), ([T_COM], "how it is split"), (3, "a list of axes")],
)
def test_a_bad_average_is_refused(average, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.sweep(BOARD, sweep={"run.seed": [0, 1], T_COM: [0, 1], "average": average})


def test_a_function_of_each_run_adds_a_column():
    sweep = mfsim.sweep(BOARD, sweep={"run.seed": [0, 1], "run.dt": [0.01, 3], "average": ["run.seed"]})
    sweep.add_column("solved", lambda run: run.trials.success)
    sweep.add_column("least", lambda run: 7)
    sweep.add_column("least", lambda run: run.trials.objective.min())
    for table, end in ((table, end) for table in (sweep.table, sweep.pooled.table) for end in ("_low", "_high")):
        assert table[f"solved{end}"] == pytest.approx(table[f"success{end}"])
    sweep.to_csv("t.csv")
    np.testing.assert_array_equal(pd.read_csv("t.csv")["least"], [0, np.nan])  # at the long step all diverge
    with pytest.raises(mfsim.InputError, match="cannot name a new column"):
        sweep.add_column("success", lambda run: 1)
    with pytest.raises(mfsim.InputError, match="a number, or one for each trial"):
        sweep.add_column("board", lambda run: run.trials.solution)


def test_the_note_on_rounded_times_stays_short_however_many_there_are():
    t_coms = np.linspace(0.013, 0.5, 200).tolist()
    rounding, coinciding = plan_sweep(read_tables(BOARD, sweep={T_COM: t_coms})).outline.notes
    assert rounding.endswith("most of all exchange.t_com = 0.0154472 as 0.02.")
    assert len(rounding) < 160
    assert len(coinciding) < 500
