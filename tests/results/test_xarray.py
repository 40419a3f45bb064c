"""xarray opens the files as they are, through either of its readers, and sees what `mfsim.load` sees."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray

import mfsim

BOARD = {"problem": {"kind": "queens", "n": 4}, "modules": {"count": 2}, "run": {"t_max": 3, "trials": 4}}

pytestmark = [
    pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"]),
    pytest.mark.filterwarnings("ignore:.*unsupported [Cc]ompound"),  # netCDF4 on /table, whose columns it does get
]


def assert_same(tree, run):
    assert not [name for node in tree.subtree for name in node.dims if "phony" in name]
    for group in "trials", "trace", "network":
        for name, array in getattr(run, group).items():
            seen = tree[group][name].values
            np.testing.assert_array_equal(
                seen.astype(str) if name == "status" else seen, array, strict=name != "status"
            )


def test_axes_of_equal_length_are_told_apart(engine):
    run = mfsim.run(BOARD, output={"neurons": [9, 2, 7, 4], "final_state": True}, out="run.h5")
    with xarray.open_datatree("run.h5", engine=engine) as tree:
        assert_same(tree, run)
        assert dict(tree.trace.x.sizes) == {"t": 4, "traced_trial": 4, "traced_neuron": 4}
        assert dict(tree.trials.solution.sizes) == {"trial": 4, "entry": 4}
        assert tree.trace.x.sel(t=3, traced_neuron=7).values.tolist() == tree.trials.x.isel(neuron=7).values.tolist()


def test_all_neurons_are_traced_in_their_order(engine):
    mfsim.run(BOARD, output={"neurons": "all", "final_state": True}, out="run.h5")
    with xarray.open_datatree("run.h5", engine=engine) as tree:
        np.testing.assert_array_equal(tree.trace.x.isel(t=-1), tree.trials.x)


def test_a_sweep_unstacks_into_its_grid_and_its_points_keep_their_own_lengths(engine):
    axes = {"run.trials": [4, 3], "run.t_max": [2, 3, 5]}
    mfsim.sweep(BOARD, {"output.traced_trials": 0}, sweep=axes, ranks=1, out="sweep.h5")
    sweep = mfsim.load("sweep.h5")
    with xarray.open_datatree("sweep.h5", engine=engine) as tree:
        grid = tree.to_dataset()["trial_tau"].set_index(point=list(axes)).unstack()
        assert grid.sel({"run.trials": 3, "run.t_max": 5}) == sweep[5].trials.t_end.mean()
        for k, run in enumerate(sweep):
            assert_same(tree[f"points/{k}"], run)


def test_an_axis_of_words_is_selected_by_them(engine):
    cases = [{"name": name, "run.seed": seed} for seed, name in enumerate(["plain", "große"])]
    mfsim.sweep(BOARD, sweep={"cases": cases}, ranks=1, out="sweep.h5")
    with xarray.open_datatree("sweep.h5", engine=engine) as tree:
        assert tree["case"].values.tolist() == ["plain", "große"]


def test_an_old_sweep_gains_the_names_as_it_resumes(engine):
    shutil.copy(Path(__file__).parent / "format_1" / "unfinished_sweep.h5", "sweep.h5")
    saved = mfsim.load("sweep.h5")
    sweep = mfsim.sweep(saved.config, sweep=saved.axes, ranks=1, out="sweep.h5", resume=True)
    with xarray.open_datatree("sweep.h5", engine=engine) as tree:
        assert_same(tree["points/0"], sweep[0])
