"""An array that is read only when it is used has the values of its own run, whatever becomes of the file."""

import copy
import multiprocessing
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest

import mfsim
from mfsim.results.files.stored_arrays import StoredArray
from mfsim.results.storage.hdf5 import opening, read_run

BOARD = {"problem": {"kind": "queens"}, "run": {"trials": 600, "t_max": 1}, "output": {"final_state": True}}
READERS = 4


@pytest.fixture
def own_x(monkeypatch):
    """The outputs in run.h5. The file other.h5 has the same layout and other values."""
    monkeypatch.setattr("mfsim.results.storage.hdf5._LOADED_UP_TO", 100_000)
    monkeypatch.setattr("mfsim.results.storage.hdf5._CHUNK", 1024)
    mfsim.run(BOARD, out="run.h5")
    mfsim.run(BOARD, {"run.seed": 99}, out="other.h5")
    with h5py.File("run.h5") as file:
        return file["trials/x"][()]


def load_without_x():
    run = mfsim.load("run.h5")
    assert isinstance(run.trials.as_they_are()["x"], StoredArray)
    return run


def read_repeatedly(stored, expected):
    for _ in range(30):
        np.testing.assert_array_equal(stored[()], expected)


def test_forked_workers_read_at_the_same_moment(own_x):
    stored = load_without_x().trials.as_they_are()["x"]
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=read_repeatedly, args=(stored, own_x)) for _ in range(READERS)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * READERS


def test_threads_read_at_the_same_moment(own_x):
    stored = load_without_x().trials.as_they_are()["x"]
    with ThreadPoolExecutor(READERS) as pool:
        list(pool.map(read_repeatedly, [stored] * READERS, [own_x] * READERS))


def test_a_deep_copy_keeps_its_arrays_when_the_file_is_replaced(own_x):
    run = load_without_x()
    Path("other.h5").replace("run.h5")
    np.testing.assert_array_equal(copy.deepcopy(run).trials.x, own_x)


def test_a_pickled_run_refuses_the_file_of_another(own_x):
    pickled = pickle.dumps(load_without_x())
    Path("other.h5").replace("run.h5")
    with pytest.raises(mfsim.InputError, match="has changed since"):
        pickle.loads(pickled).trials["x"]


def test_a_pickled_run_accepts_a_copy_of_its_file_as_another_host_would_see_it(own_x):
    pickled = pickle.dumps(load_without_x())
    shutil.copyfile("run.h5", "copy.h5")
    Path("run.h5").unlink()
    run = pickle.loads(pickled)
    with pytest.raises(mfsim.InputError, match="No such file"):
        run.trials["x"]
    Path("copy.h5").replace("run.h5")
    np.testing.assert_array_equal(run.trials.x, own_x)


def overwrite_keeping_the_time():
    before = Path("run.h5").stat()
    shutil.copyfile("other.h5", "run.h5")
    os.utime("run.h5", ns=(before.st_atime_ns, before.st_mtime_ns))


def edit_one_value():
    with h5py.File("run.h5", "r+") as file:
        file["trials/x"][300, 7] += 1


def truncate():
    os.truncate("run.h5", 5000)


@pytest.mark.parametrize("change", [overwrite_keeping_the_time, edit_one_value, truncate])
def test_a_change_in_place_is_noticed(own_x, change):
    run = load_without_x()
    change()
    with pytest.raises(mfsim.InputError, match="has changed since"):
        run.trials["x"]


def test_a_note_added_to_the_file_is_no_change_of_its_arrays(own_x):
    run = load_without_x()
    with h5py.File("run.h5", "r+") as file:
        file.attrs["note"] = "a good run"
    np.testing.assert_array_equal(run.trials.x, own_x)


def test_a_file_that_is_replaced_while_it_loads_gives_one_run(own_x):
    with opening(Path("run.h5")) as file:
        Path("other.h5").replace("run.h5")
        run = read_run(file)
    np.testing.assert_array_equal(run.trials.x, own_x)


def test_a_change_is_noticed_in_a_file_without_checksums(monkeypatch):
    monkeypatch.setattr("mfsim.results.storage.hdf5._LOADED_UP_TO", 0)
    shutil.copyfile(Path(__file__).parent / "format_1" / "run.h5", "old.h5")
    run = mfsim.load("old.h5")
    with h5py.File("old.h5", "r+") as file:
        steps = file["trials/steps"][()]
        file["trials/solution"][0, 0] += 1
    np.testing.assert_array_equal(run.trials.steps, steps)
    with pytest.raises(mfsim.InputError, match="has changed since"):
        run.trials["solution"]
