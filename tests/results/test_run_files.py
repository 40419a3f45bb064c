import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse, stats

import mfsim
from mfsim.results.analysis.statistics import wilson_interval
from mfsim.results.files.outputs import atomically
from tests.support import assert_identical

BOARD = {"problem": {"kind": "queens"}, "run": {"t_max": 5}}


def test_the_file_opens_with_plain_h5py_and_has_the_documented_shapes():
    output = {"neurons": [0, 33], "traced_trials": 3, "final_state": True}
    run = mfsim.run(BOARD, output=output, run={"stop": "never"}, out="run.h5")
    shapes = {f"trials/{name}": (64,) for name in ("success", "status", "t_end", "t_solved", "energy", "objective")}
    shapes |= {"trials/solution": (64, 8), "trials/x": (64, 64)}
    shapes |= {f"trace/{name}": (6,) for name in ("t", "success", "beta")}
    shapes |= {f"trace/{name}": (6, 3) for name in ("energy", "modular_energy", "stability", "objective")}
    shapes |= {f"trace/{name}": (6, 3, 2) for name in ("x", "u", "theta_ex")}
    with h5py.File("run.h5") as file:
        assert {name: file[name].shape for name in shapes} == shapes
        assert file.attrs["format_version"] == 3
        assert json.loads(file["config"][()])["run"]["dt"] == 0.01
    np.testing.assert_array_equal(run.trace.x[-1], run.trials.x[:3, [0, 33]])
    assert_identical(run, mfsim.run(BOARD, output=output, run={"stop": "never"}))


def test_the_success_trace_counts_every_trial_of_every_batch():
    run = mfsim.run(BOARD, run={"trials": 9000, "t_max": 12, "stop": "solved"})
    np.testing.assert_allclose(run.trace.success, [(run.trials.t_solved <= t).mean() for t in run.trace.t])


def test_a_config_past_64_kb_is_stored_whole():
    bias = np.random.default_rng(0).random(5000).tolist()
    weights = sparse.eye_array(5000)
    mfsim.run(problem={"kind": "network", "weights": weights, "bias": bias}, run={"t_max": 0.01}, out="run.h5")
    assert mfsim.load("run.h5").config["problem"]["bias"] == bias


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "run.h5"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), atomically(path) as temporary:
        temporary.write_text(f"half {1 / 0}")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_files_that_are_not_results_are_refused():
    Path("text.h5").write_text("hello")
    h5py.File("other.h5", "w").close()
    with h5py.File("newer.h5", "w") as file:
        file.attrs.update(format_version=99, kind="run")
    for name, cause in {"text": "not an HDF5", "other": "not a result", "newer": "newer", "no": "not exist"}.items():
        with pytest.raises(mfsim.InputError, match=cause):
            mfsim.load(f"{name}.h5")


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (3, 7), (64, 64), (999, 10_000)])
def test_the_interval_is_wilsons(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson_interval(successes, trials), expected, atol=1e-12)


def test_a_long_solution_stays_out_of_the_summary_and_in_the_file_until_it_is_used(monkeypatch, tmp_path):
    settings = {
        "problem": {"kind": "maxcut", "generator": "lattice", "shape": [200, 200]},
        "run": {"trials": 3, "t_max": 5},
    }
    expected = mfsim.run(settings)
    monkeypatch.setattr("mfsim.engine.recording.summary.LONGEST_LISTED", 1000)
    monkeypatch.setattr("mfsim.results.storage.hdf5._LOADED_UP_TO", 1000)
    run = mfsim.run(settings, out="run.h5")
    with h5py.File("run.h5") as file:
        assert file["network/module"].id.get_storage_size() < 2000
    (tmp_path / "run.h5").unlink()
    assert run.summary["best_solution"] is None
    assert run.best_solution.tolist() == expected.best_solution
    assert not isinstance(run.trials.as_they_are()["solution"], np.ndarray)
    np.testing.assert_array_equal(dict(run.trials)["solution"], expected.trials.solution)
