"""Kills, full disks, read-only homes and other hosts."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

import mfsim
from benchmarks import checkpoints, hosts
from tests.cluster.support import BOARD, ROOT, fill, names, need, output_of, slow_run, undisturbed
from tests.support import assert_identical, command, mfsim_cli

pytestmark = pytest.mark.alone


def test_killed_ranks_leave_a_file_that_resumes_to_the_same_bits(tmp_path):
    moments, _ = checkpoints.kills(tmp_path, count=4, seed=1)
    assert moments.total() == 4


@pytest.mark.parametrize(("trials", "final_state"), [(10**6, False), (86_000, True)])
def test_a_disk_that_is_too_small_is_found_before_the_run(trials, final_state, small_disk):
    settings = {"run.trials": trials, "output.final_state": final_state}
    with pytest.raises(mfsim.InputError, match=r"needs about .* MB free"):
        mfsim.run(None, settings, problem={"kind": "queens", "n": 7}, out=small_disk / "run.h5")
    assert not names(small_disk)


def test_a_disk_that_fills_ends_all_ranks_and_keeps_the_last_checkpoint(small_disk):
    output = small_disk / "run.h5"
    with slow_run(command("run", "-n", 2, "-o", output, settings=BOARD)) as process:
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 75
    checkpoint = output.read_bytes()
    Path("running-here").unlink()
    with slow_run(command("run", "-n", 2, "-o", output, "--resume", settings=BOARD)) as process:
        fill(small_disk, spare=len(checkpoint) // 2)
        process.send_signal(signal.SIGTERM)
        _, stderr = process.communicate(timeout=30)
    assert process.returncode == 2
    assert stderr == f"mfsim: cannot write {output}: No space left on device. The file from before is untouched.\n"
    assert output.read_bytes() == checkpoint
    assert names(small_disk) == ["filler", "run.h5"]


@pytest.mark.parametrize("trials", [70, 86_000], ids=["the result", "rows that wait on disk"])
def test_a_disk_that_fills_is_explained(trials, small_disk):
    output_of("mount", "-o", "remount,size=320m", small_disk)

    def fill_once(_):
        if not (small_disk / "filler").exists():
            fill(small_disk)

    settings = {"run.trials": trials, "run.t_max": 0.02, "output.final_state": True, "output.checkpoint_every": 0.01}
    with pytest.raises(mfsim.InputError, match="No space left on device"):
        mfsim.run(None, settings, problem={"kind": "queens", "n": 7}, out=small_disk / "run.h5", progress=fill_once)
    assert names(small_disk) == ["filler"]


def test_a_read_only_folder_is_refused_before_the_run(small_disk):
    output_of("mount", "-o", "remount,ro", small_disk)
    done = mfsim_cli("run", "-o", small_disk / "run.h5", settings=BOARD)
    assert (done.returncode, done.stderr) == (2, f"mfsim: cannot write {small_disk}/run.h5: Read-only file system.\n")


def test_ranks_start_from_a_read_only_install_and_home_with_a_cold_cache(small_disk, tmp_path):
    output_of("cp", "-r", ROOT / "mfsim", small_disk)
    output_of("mount", "-o", "remount,ro", small_disk)
    environment = {
        name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    }
    environment |= {"HOME": str(small_disk), "PYTHONPATH": str(small_disk), "TMPDIR": str(tmp_path)}
    settings = {"problem.kind": "queens", "problem.n": 7, "run.t_max": 0.02, "run.trials": 1}
    line = command("run", "-n", 4, "-o", tmp_path / "run.h5", settings=settings)
    subprocess.run(line, env=environment, cwd=small_disk, check=True, timeout=200)
    assert mfsim.load("run.h5").ranks == 4
    assert any(tmp_path.glob("mfsim-*/*.kernel"))


def test_two_hosts_give_the_bits_of_one(tmp_path):
    need("ip", root=True)
    expected = undisturbed()
    run, carried = hosts.run_across(BOARD, tmp_path / "run.h5")
    assert carried > run.bytes_sent / 2
    assert_identical(run, expected)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_run_saves_when_its_terminal_closes(ranks):
    with slow_run(["env", "--default-signal=HUP", *command("run", "-n", ranks, "-o", "run.h5", settings=BOARD)]) as run:
        run.send_signal(signal.SIGHUP)
        assert run.wait(30) == 75
    assert not mfsim.load("run.h5").complete
