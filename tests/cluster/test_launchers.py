"""The command under each real launcher."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import mfsim
from benchmarks.checkpoints import wait_until
from mfsim.transport import launch_command, libraries
from tests.cluster.support import BOARD, ROOT, assignments, finished, need, output_of, run_here, slow_run, undisturbed
from tests.support import assert_identical, command, mfsim_cli

pytestmark = pytest.mark.alone

LAUNCHERS = {
    "-n": ([], sys.prefix),
    "mpich": (["mpiexec.mpich", "-n", "2"], "libmpich.so.12"),
    "openmpi": (["mpirun.openmpi", "-n", "2"], "Open MPI"),
    "pmi2": (["srun", "--mpi=pmi2", "-n", "2"], "libmpich.so.12"),
    "pmix": (["srun", "--mpi=pmix", "-n", "2"], "Open MPI"),
}


@pytest.fixture
def launch(request):
    """A function from a launcher's name and the arguments of `mfsim run` to a command line."""

    def line(name, *arguments, settings=BOARD):
        prefix = LAUNCHERS[name][0]
        if "srun" in prefix:
            request.getfixturevalue("slurm")
            need("mpiexec.mpich", "mpirun.openmpi")
        need(*prefix[:1])
        return [*prefix, *command("run", "-o", "run.h5", *arguments, *[] if prefix else ["-n", 2], settings=settings)]

    return line


def assert_refused_once(done, cause):
    assert done.returncode == 2, done.stderr
    assert done.stderr.count(cause) == 1
    assert "Traceback" not in done.stderr
    assert not Path("run.h5").exists()


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("-n", signal.SIGINT),
        ("mpich", signal.SIGTERM),
        ("openmpi", signal.SIGUSR1),
        ("pmi2", signal.SIGUSR1),
        ("pmix", signal.SIGUSR1),
    ],
)
def test_a_signal_saves_a_run_that_used_the_launchers_own_library(name, number, launch):
    with slow_run(launch(name, "--json")) as process:
        process.send_signal(number)
        stdout, stderr = process.communicate(timeout=30)
    assert process.returncode == 75, stderr
    assert stderr.count("--resume") == 1
    assert json.loads(stdout)["ranks"] == 2
    assert LAUNCHERS[name][1] in mfsim.load("run.h5").provenance["mpi_version"]
    assert_identical(run_here(out="run.h5", resume=True), undisturbed())


def test_a_signal_to_one_rank_stops_them_all(launch):
    with slow_run(launch("-n")) as process:
        os.kill(int(Path("pid-1").read_text()), signal.SIGTERM)
        assert process.wait(30) == 75


def test_a_signal_that_comes_before_the_ranks_is_not_lost(launch):
    Path("slow").touch()
    with psutil.Popen(launch("-n"), stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: process.children() and process.status() == "sleeping", pause=0.001)
        process.terminate()
        assert process.wait(30) == 75


def test_killing_the_command_leaves_no_ranks_behind(launch):
    with slow_run(launch("-n")) as process:
        ranks = [psutil.Process(int(Path(f"pid-{rank}").read_text())) for rank in (0, 1)]
        process.kill()
        wait_until(lambda: not any(rank.is_running() and rank.status() != "zombie" for rank in ranks))


@pytest.mark.parametrize("name", LAUNCHERS)
def test_bad_input_gives_one_message(name, launch):
    assert_refused_once(finished(launch(name, settings=BOARD | {"run.trails": 3})), "Did you mean 'trials'")


def test_a_bad_option_gives_one_message_before_mpi_starts(launch):
    assert_refused_once(finished(launch("openmpi", "--fource")), "No such option")


@pytest.mark.parametrize("name", ["-n", "openmpi"])
def test_an_exception_on_one_rank_ends_the_job_with_its_message(name, launch):
    Path("crash-1").touch()
    done = finished(launch(name))
    assert done.returncode not in (0, 75)
    assert done.stderr.count("ZeroDivisionError: rigged to crash") == 1


def test_bad_input_that_one_rank_meets_alone_ends_the_job():
    script = """
from mfsim import InputError
from mfsim.transport import world
group = world()
from mfsim.transport import mpi
mpi._PATIENCE = 0.2
with group.together():
    if group.rank:
        raise InputError("no such file here")
    group.allgather(0)
"""
    assert_refused_once(finished(launch_command(2, "-c", script)), "on rank 1: no such file here")


def test_divergence_keeps_its_status(launch):
    done = finished(launch("-n", settings=BOARD | {"run.dt": 5}))
    assert done.returncode == 1
    assert done.stderr.count("every trial diverged") == 1


def test_srun_without_an_mpi_plugin_is_refused(slurm):
    done = finished(["srun", "--mpi=none", "-n", "2", *command("run", "-o", "run.h5", settings=BOARD)])
    assert_refused_once(done, "srun --mpi=pmi2")


@pytest.mark.parametrize("name", ["mpich", "openmpi"])
def test_a_library_from_another_mpi_is_refused(name, launch, monkeypatch):
    need("mpirun.openmpi")
    monkeypatch.setenv("MPI4PY_LIBMPI", "libmpi.so.40" if name == "mpich" else str(libraries.bundled()[0].library))
    assert_refused_once(finished(launch(name)), "MPI4PY_LIBMPI names another MPI")


@pytest.mark.parametrize(
    "prefix",
    [
        ["mpiexec.mpich", "-pmi-port", "-n", "2"],
        ["mpirun.openmpi", "-n", "2", "env", "-uOMPI_COMM_WORLD_SIZE", "-uOMPI_COMM_WORLD_RANK"],  # leaves PMIX_RANK
    ],
)
def test_a_launcher_that_states_no_size_starts_one_run(prefix):
    need(prefix[0])
    assert json.loads(output_of(*prefix, *command("run", "-n", 2, "--json", settings=BOARD)))["ranks"] == 2


@pytest.mark.parametrize("told", [{"PALS_RANKID": "0", "PALS_LOCAL_SIZE": "2"}, {"ALPS_APP_PE": "1"}])
def test_a_rank_that_mpi_leaves_alone_is_refused_though_no_size_is_stated(told):
    done = mfsim_cli("run", "-o", "run.h5", settings=BOARD, env=os.environ | told)
    assert_refused_once(done, "started at least 2 processes")


def test_n_under_a_launcher_of_one_starts_one_run():
    need("mpirun.openmpi")
    line = "mpirun.openmpi", "-n", 1, "--bind-to", "none", *command("run", "-n", 2, "--json", settings=BOARD)
    assert json.loads(output_of(*line))["ranks"] == 2


@pytest.mark.parametrize(
    ("mpirun", "host"), [("mpiexec.mpich", "localhost:2"), ("mpirun.openmpi", "localhost slots=2")]
)
def test_the_mpirun_script(mpirun, host, monkeypatch):
    need(mpirun)
    monkeypatch.setenv("MPIRUN", mpirun)
    Path("hosts").write_text(f"{host}\n")
    output_of(ROOT / "launch" / "mpirun.sh", "hosts", 2, "-o", "run.h5", *assignments(BOARD))
    assert mfsim.load("run.h5").ranks == 2
    assert_identical(mfsim.load("run.h5"), undisturbed())


def test_doctor_times_an_exchange():
    lines = dict(line.split(maxsplit=1) for line in mfsim_cli("doctor").stdout.splitlines())
    assert lines.keys() >= {"vectors", "cores", "cache", "launcher"}
    assert "MPICH" in lines["MPI"]
    assert "µs" in lines["exchange"] if mfsim.transport.usable_cores() > 1 else "fewer" in lines["fix"]


def test_doctor_names_the_fix_for_too_many_ranks():
    need("taskset")
    done = finished(["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command("doctor", "-n", 2)])
    assert done.returncode == 1
    assert "Use fewer" in done.stdout
