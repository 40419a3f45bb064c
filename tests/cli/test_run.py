import json
from pathlib import Path

import numpy as np
import pytest

import mfsim
from tests.oracle import is_solved_board
from tests.support import assert_identical, mfsim_cli, mfsim_json

BOARD = {"problem.kind": "queens", "problem.n": 8}


def test_the_summary_shows_the_board_and_each_run_gets_a_fresh_file():
    first, second = (mfsim_cli("run", settings=BOARD) for _ in range(2))
    assert first.stdout.count("♛") == 8
    assert "95% interval" in first.stdout
    assert first.stderr == ""
    assert {done.stdout.split()[-1] for done in (first, second)} == set(map(str, Path("results").iterdir()))
    assert len(list(Path("results").iterdir())) == 2


@pytest.mark.alone
def test_two_ranks_print_one_json_document_and_store_what_one_rank_would():
    settings = BOARD | {"exchange.t_com": 0.3}
    summary = mfsim_json("run", "-n", 2, "-o", "two.h5", settings=settings)
    assert (summary["trials"], summary["modules"], summary["ranks"]) == (64, 2, 2)
    assert is_solved_board(summary["best_solution"])
    assert summary["seconds"].keys() == {"setup", "compute", "exchange", "total"}
    assert_identical(mfsim.load("two.h5"), mfsim.run(None, settings | {"modules.count": 2}))


def test_an_existing_output_is_replaced_only_by_force():
    Path("run.h5").write_text("precious")
    done = mfsim_cli("run", "-o", "run.h5", settings=BOARD)
    assert (done.returncode, Path("run.h5").read_text()) == (2, "precious")
    assert "--force" in done.stderr
    assert mfsim_json("run", "-o", "run.h5", "--force", settings=BOARD)["trials"] == len(
        mfsim.load("run.h5").trials.energy
    )


@pytest.mark.alone
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("fault", [{"run.trails": 3}, {"modules.count": 65}], ids=str)
def test_bad_input_ends_with_status_2_and_one_line(ranks, fault, tmp_path):
    done = mfsim_cli("run", "-n", ranks, settings=BOARD | fault)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert not list(tmp_path.rglob("*.*"))


@pytest.mark.parametrize("dt", [2.05, 50])
def test_a_step_too_large_is_reported_as_diverged_never_as_a_result(dt):
    done = mfsim_cli("run", "--json", "-o", "run.h5", settings=BOARD | {"run.dt": dt})
    summary, trials = json.loads(done.stdout), mfsim.load("run.h5").trials
    assert (done.returncode, summary["best_objective"], summary["best_solution"]) == (1, None, None)
    assert "run.dt" in done.stderr
    assert set(trials.status) == {"diverged"}
    assert np.isnan(trials.objective).all()
    assert not trials.success.any()


@pytest.mark.parametrize("output", [[], ["-o", "new.h5"]], ids=str)
def test_resume_starts_afresh_where_there_is_nothing_to_resume(output):
    summary = mfsim_json("run", "--resume", *output, settings=BOARD)
    assert mfsim.load(summary["output"]).statuses == {"settled": 64}


def test_the_summary_names_both_levels_of_links():
    racks = {"modules.count": 4, "modules.per_rack": 2, "exchange.phases": "even", "exchange.far.t_com": 0.3}
    headline = mfsim_cli("run", settings=BOARD | racks | {"exchange.t_com": 0.1}).stdout.splitlines()[0]
    assert headline.endswith("T_com = 0.1 with even phases, and between 2 racks T_com = 0.3 with even phases")
