"""An input file that changes under a run never gives a wrong number."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mfsim
from mfsim.problems.custom import CustomNetwork
from tests.support import mfsim_cli, random_network

WEIGHTS = random_network(90, 1.0, symmetric=True)["weights"]
SETTINGS = {
    "problem": {"kind": "network", "weights": "w.npy"},
    "run": {"trials": 8, "t_max": 5},
    "output": {"checkpoint_every": 1e-9},
}


@pytest.fixture(autouse=True)
def weights_file(in_scratch_folder):
    np.save("w.npy", WEIGHTS)


@pytest.fixture
def small_is_large(monkeypatch):
    monkeypatch.setattr("mfsim.formats.numpy_files.MAPPED_FROM", 0)


def save_again(progress):
    np.save("w.npy", 10 * WEIGHTS)


def assert_true_objective(run):
    x = np.array(run.best_solution)
    assert run.best_objective == pytest.approx(-x @ WEIGHTS @ x / 2)


def test_a_small_file_may_be_saved_again():
    assert_true_objective(mfsim.run(SETTINGS, progress=save_again))


@pytest.mark.usefixtures("small_is_large")
def test_a_large_file_that_is_saved_again_stops_the_run_and_leaves_its_checkpoint_right():
    def save_again_at_the_third(progress):
        meetings.append(progress)
        if len(meetings) == 3:
            save_again(progress)

    meetings = []
    with pytest.raises(mfsim.InputError, match=r"problem\.weights: .*w\.npy changed during the run"):
        mfsim.run(SETTINGS, out="run.h5", progress=save_again_at_the_third)
    np.save("w.npy", WEIGHTS)
    assert_true_objective(mfsim.run(SETTINGS, out="run.h5", resume=True))


@pytest.mark.usefixtures("small_is_large")
def test_a_large_file_may_be_replaced_by_another():
    def replace(progress):
        np.save("new.npy", 10 * WEIGHTS)
        Path("new.npy").replace("w.npy")

    assert_true_objective(mfsim.run(SETTINGS, progress=replace))


def test_a_large_file_that_is_emptied_gives_a_message_and_no_bus_error():
    script = f"""
import mfsim, mfsim.formats.numpy_files
mfsim.formats.numpy_files.MAPPED_FROM = 0
try:
    mfsim.run({SETTINGS}, progress=lambda _: open("w.npy", "w").close())
except mfsim.InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=100)
    assert done.returncode == 0
    assert "changed during the run" in done.stdout


def test_a_file_that_changes_between_its_reading_and_its_hash_is_refused(monkeypatch):
    build = CustomNetwork.build
    monkeypatch.setattr(
        CustomNetwork, "build", lambda problem, use: (build(problem, use), np.save("w.npy", WEIGHTS[1:]))[0]
    )
    with pytest.raises(mfsim.InputError, match="changed while it was being read"):
        mfsim.run(SETTINGS, out="run.h5")


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "c.toml", "-o", "c.toml"],
        ["sweep", "c.toml", "-o", "c.toml"],
        ["sweep", "c.toml", "-o", "sweep.h5", "--csv", "c.toml"],
        ["solve", "w.npy", "--problem", "maxcut", "-o", "w.npy"],
    ],
    ids=" ".join,
)
def test_no_command_replaces_its_config_or_instance(arguments):
    Path("c.toml").write_text('problem.kind = "queens"\nsweep."run.seed" = [0]\n')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = mfsim_cli(*arguments, "--force")
    assert (done.returncode, "would be lost" in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_array_that_was_changed_in_place_does_not_pass_for_the_recorded_one():
    bias = np.ones(90)
    run = mfsim.run(SETTINGS, problem={"bias": bias})
    bias *= -1
    with pytest.raises(mfsim.InputError, match=r"problem\.bias has been changed in place"):
        mfsim.run(run.config)
    assert mfsim.run(run.config, problem={"bias": bias}).complete


def test_a_result_never_replaces_an_input():
    with pytest.raises(mfsim.InputError, match=r"is the file of problem\.weights"):
        mfsim.run(SETTINGS, out="w.npy", force=True)
    np.testing.assert_array_equal(np.load("w.npy"), WEIGHTS)
