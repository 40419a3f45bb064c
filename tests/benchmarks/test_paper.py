from pathlib import Path

import numpy as np
import pytest

from benchmarks.paper import drawn
from benchmarks.paper.__main__ import EXPERIMENTS, main, renewed
from benchmarks.paper.bench import PROJECT
from benchmarks.paper.meanfield import one_by_one
from mfsim.config import Config, read_tables
from mfsim.problems.queens import Queens


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if EXPERIMENTS[name][0].startswith("H")])
def test_a_queens_config_leaves_no_weight_or_gain_to_the_defaults(name):
    config = Config.parse(read_tables(PROJECT / "configs" / f"{name}.toml"))
    assert Queens.model_fields.keys() - config.problem.model_fields_set <= {"n", "coupling", "target"}
    assert type(config.dynamics).model_fields.keys() - config.dynamics.model_fields_set <= {"noise", "alpha"}
    assert {"t_max", "dt", "stop", "check_every", "initial"} <= config.run.model_fields_set


def test_an_experiment_gives_its_figure_and_verdicts():
    main(["linear", "-n", "1", "--set", "run.trials=20"])
    assert Path("results/paper/claims.md").read_text("utf-8").count("**holds**") == 2
    assert Path("results/paper/figures/wu-9.pdf").read_bytes().startswith(b"%PDF")


def test_single_updates_are_recovered_from_whole_sweeps():
    sweeps = np.array([[[0, 0, 0]], [[1, 2, 3]], [[4, 5, 6]]])
    assert one_by_one(sweeps)[:5, 0].tolist() == [[0, 0, 0], [1, 0, 0], [1, 2, 0], [1, 2, 3], [4, 2, 3]]


def test_renewing_the_docs_keeps_the_rows_of_experiments_that_did_not_run():
    head = "figure | claim\n--- | ---\n"
    page = f"Before\n\n{head}H2 | old\nW9 | old\n\nAfter\n"
    assert renewed(page, f"{head}W9 | new\n") == page.replace("W9 | old", "W9 | new")


def test_drawn_sets_are_counted_by_each_criterion():
    gains = np.array([[5, 2, 8], [2, -1, 5], [-4, -7, -1]])
    rates = np.array([[0.4, 0.1], [0.4, 0.21], [0.3, 0.0]])
    reaches = {
        0.99: np.array([[0, 0.1, 0.2], [0.1, 0.1, 0.2], [0.2, 0.1, 0]]),
        0.5: np.array([[0.1, 0.2, 0.3], [0.1, 0.2, 0.3], [0.2, 0.2, 0.3]]),
    }
    rise, collapse, widening = drawn._claims(gains, rates, reaches)
    assert (rise.verdict, collapse.verdict, widening.verdict) == ("1/3", "2/3", "1/3")
    assert rise.ours == "median +2.0; falls in 1"
    assert widening.ours == "for 99%: 1, or 2 from first α to last; for 50%: 2, or 3 from first α to last"
