from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfsim
from mfsim.config import Config
from tests.oracle import is_solved_board


def assert_solves(run, rate):
    assert run.success_rate >= rate
    assert all(is_solved_board(columns) for columns in run.trials.solution[run.trials.success])


@pytest.mark.parametrize(("n", "trials"), [(8, 2000), (16, 2000), (32, 1000), (64, 300), (128, 100)])
def test_id_solves_the_board_by_default(n, trials):
    assert_solves(mfsim.run(problem={"kind": "queens", "n": n}, run={"trials": trials}), 0.99)


@pytest.mark.parametrize(("n", "trials"), [(8, 2000), (16, 500), (32, 200)])
def test_id_solves_the_board_in_eight_modules(n, trials):
    settings = {"modules": {"count": 8}, "exchange": {"t_com": 0.3}, "run": {"trials": trials}}
    assert_solves(mfsim.run(settings, problem={"kind": "queens", "n": n}), 0.95)


@pytest.mark.parametrize(("n", "rate"), [(1, 1), (2, 0), (3, 0)])
def test_tiny_boards_succeed_only_where_there_is_a_solution(n, rate):
    assert mfsim.run(problem={"kind": "queens", "n": n}).success_rate == rate


@given(st.lists(st.sets(st.integers(0, 24)), min_size=2, max_size=20))
def test_conflicts_are_attacking_pairs_plus_missing_queens(boards):
    config = Config.parse({"problem": {"kind": "queens", "n": 5}})
    answers = np.array([[square in board for board in boards] for square in range(25)], np.uint8)
    verdict = config.problem.build(config.use()).judge(answers)
    for board, conflicts in zip(boards, verdict.objective, strict=True):
        gaps = [abs(np.subtract(divmod(a, 5), divmod(b, 5))) for a, b in combinations(board, 2)]
        assert conflicts == sum(0 in gap or gap[0] == gap[1] for gap in gaps) + max(0, 5 - len(board))


@pytest.mark.parametrize("penalty", [0.01, 2, 100])
def test_the_other_defaults_follow_the_line_penalty(penalty):
    assert_solves(mfsim.run(problem={"kind": "queens", "n": 16, "line_penalty": penalty}), 0.95)


@pytest.mark.parametrize("n", [16, 64, 128])
def test_hopfields_defaults_follow_n(n):
    assert_solves(mfsim.run(problem={"kind": "queens", "n": n}, dynamics={"kind": "hopfield"}), 0.2)
