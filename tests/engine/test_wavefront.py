"""Large networks are taken in another order, which these tests force on small ones."""

import numpy as np
import pytest

import mfsim
from mfsim.engine.stepping import wavefront
from mfsim.engine.tables import local_network, tiling
from tests.support import assert_identical

TORUS = {"kind": "maxcut", "generator": "lattice", "shape": [90, 20], "distribution": "normal"}
GRID = {"kind": "maxcut", "generator": "grid", "n": 1500}


@pytest.mark.parametrize("problem", [TORUS, GRID], ids=["torus", "grid"])
@pytest.mark.parametrize(
    "settings",
    [
        {"dynamics.noise": 0.1, "run.trials": 20, "run.t_max": 107, "output.sample_every": 50},
        {"run.trials": 1, "run.t_max": 107, "modules.count": 3, "exchange.t_com": 7},
        {"dynamics.kind": "hopfield", "run.trials": 20},
    ],
    ids=["noise", "one trial in modules", "until settled"],
)
def test_a_wavefront_changes_no_bit(monkeypatch, problem, settings):
    def run():
        return mfsim.run({"problem": problem}, settings, output={"final_state": True})

    plain, fronts, of = run(), [], wavefront.Wavefront.of
    monkeypatch.setattr(wavefront, "_FROM_BYTES", 0)
    monkeypatch.setattr(wavefront, "_BLOCK_BYTES", 256)
    monkeypatch.setattr(wavefront.Wavefront, "of", lambda share: fronts.append(of(share)) or fronts[-1])
    assert_identical(plain, run())
    steps = fronts[0].turns[: fronts[0].bounds[1], 0]
    assert np.flatnonzero(steps == 1)[0] < np.flatnonzero(steps == 0)[-1]  # the second begins before the first ends


@pytest.mark.parametrize(
    "settings",
    [
        {"problem.kind": "queens", "run.t_max": 2},
        {"problem.kind": "bisection", "problem.n": 90, "dynamics.update": "delayed", "run.t_max": 20},
        {"problem.kind": "qap", "problem.a": np.eye(9, k=1), "problem.b": np.eye(9, k=2), "dynamics.kind": "id"},
    ],
    ids=["board", "delayed", "product"],
)
def test_asking_for_rows_ahead_changes_no_bit(monkeypatch, settings):
    plain = mfsim.run(None, settings, run={"trials": 8})
    monkeypatch.setattr(local_network, "_NEAR_BYTES", 0)
    assert_identical(plain, mfsim.run(None, settings, run={"trials": 8}))


def test_trials_of_a_large_board_are_those_of_lone_runs(monkeypatch):
    config = {"problem": {"kind": "queens", "n": 19}, "modules": {"count": 2}, "output": {"final_state": True}}
    starts = np.random.default_rng(0).uniform(0.01, 0.1, (5, 19 * 19))
    monkeypatch.setattr(tiling, "_SINGLY", range(1000))
    together = mfsim.run(config, run={"trials": 5, "initial": starts})
    for trial, start in enumerate(starts):
        alone = mfsim.run(config, run={"trials": 1, "initial": start})
        np.testing.assert_array_equal(together.trials.x[trial], alone.trials.x[0])
        assert together.trials.t_end[trial] == alone.trials.t_end[0]
