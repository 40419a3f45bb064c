"""A file gives the numbers that were written to it, or says why it cannot."""

import errno
import os
import shutil
import stat
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

import mfsim
from mfsim.results.files.outputs import atomically
from mfsim.results.storage.hdf5 import creating, opening, read_arrays, write_arrays
from tests.support import assert_identical, command, mfsim_cli

BOARD = {"problem": {"kind": "queens"}, "run": {"t_max": 2}}
BLOCK = 4096


def zeroed(path, start, size=BLOCK):
    content = bytearray(Path(path).read_bytes())
    content[start : start + size] = bytes(len(content[start : start + size]))
    Path("damaged.h5").write_bytes(content)
    return Path("damaged.h5")


@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_a_zeroed_block_never_gives_wrong_numbers(kind):
    if kind == "run":
        runs = [mfsim.run(BOARD, run={"trials": 400}, output={"final_state": True}, out="good.h5")]
    else:
        runs = list(mfsim.sweep(BOARD, sweep={"run.seed": [0, 1]}, out="good.h5"))
    for start in range(0, Path("good.h5").stat().st_size, BLOCK // 2):
        try:
            loaded = mfsim.load(zeroed("good.h5", start))
        except mfsim.InputError as error:
            assert "damaged" in str(error)
        else:
            for run, same in zip(runs, [loaded] if kind == "run" else loaded, strict=True):
                assert_identical(run, same, groups=("trials", "trace", "network"))


def test_a_hole_that_swallows_whole_chunks_is_seen():
    with creating(Path("good.h5"), "run") as file:
        write_arrays(file, {"ones": np.ones((3, 200_001))})
    with opening(Path("good.h5")) as file:
        assert read_arrays(file).ones.all()
        chunk = file["ones"].id.get_chunk_info(2)
    with (
        pytest.raises(mfsim.InputError, match="damaged"),
        opening(zeroed("good.h5", chunk.byte_offset, chunk.size)) as file,
    ):
        read_arrays(file)


def test_the_command_calls_a_damaged_file_of_format_1_damaged():
    done = mfsim_cli("report", zeroed(Path(__file__).parent / "format_1" / "run.h5", 2 * BLOCK))
    assert (done.returncode, done.stderr) == (2, "mfsim: damaged.h5 is damaged\n")


def test_an_error_of_the_caller_is_not_taken_for_damage():
    mfsim.run(BOARD, out="run.h5")
    with pytest.raises(KeyError), opening(Path("run.h5")):
        raise KeyError("mine")


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_h5py_has_open_loads_and_resumes(mode):
    run = mfsim.run(BOARD, out="run.h5")
    with h5py.File("run.h5", mode):
        assert_identical(mfsim.load("run.h5"), run)
        assert len(mfsim.run(BOARD, run={"trials": 70}, out="run.h5", resume=True).trials.steps) == 70


def test_notes_that_a_user_adds_are_no_damage():
    run = mfsim.run(BOARD, out="run.h5")
    with h5py.File("run.h5", "r+") as file:
        file.attrs["note"], file["mine"] = "a good run", [1, 2]
    assert_identical(mfsim.load("run.h5"), run)


def test_a_file_that_cannot_be_read_gives_the_true_cause(tmp_path):
    shutil.copy(Path(__file__).parent / "format_1" / "run.h5", "run.h5")
    Path("run.h5").chmod(0)
    tmp_path.chmod(0o755)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may read anything
    try:
        with pytest.raises(mfsim.InputError, match="Permission denied"), opening(Path("run.h5")):
            pass
    finally:
        os.seteuid(user)
    with pytest.raises(mfsim.InputError, match="Is a directory"):
        mfsim.load(tmp_path)


def replace_text(path, text):
    with atomically(path) as temporary:
        temporary.write_text(text)
        return stat.S_IMODE(temporary.stat().st_mode)


@pytest.mark.parametrize(("code", "kept"), [(errno.EINVAL, "new"), (errno.EIO, "old")])
def test_a_file_is_saved_where_nothing_can_be_synced_but_not_where_syncing_fails(code, kept, monkeypatch):
    def fsync(_):
        raise OSError(code, os.strerror(code))

    (path := Path("file")).write_text("old")
    monkeypatch.setattr(os, "fsync", fsync)
    try:
        replace_text(path, "new")
    except mfsim.InputError as error:
        assert kept == "old" and "untouched" in str(error)
    assert path.read_text() == kept


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o440])
def test_a_replaced_file_keeps_its_mode(mode):
    (path := Path("file")).touch()
    path.chmod(mode)
    assert not replace_text(path, "new") & 0o077 & ~mode
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_loop_of_links_as_the_output_is_refused():
    Path("loop").symlink_to("loop")
    for out in "loop", "loop/run.h5":
        with pytest.raises(mfsim.InputError, match="Too many levels of symbolic links"):
            mfsim.run(BOARD, out=out)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.alone)])
def test_a_full_stdout_is_explained_and_the_result_is_kept(ranks):
    with Path("/dev/full").open("w") as full:
        line = command("run", "-n", ranks, "-o", "run.h5", settings={"problem.kind": "queens", "run.t_max": 2})
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "mfsim: cannot write the output: No space left on device\n")
    assert mfsim.load("run.h5").complete
