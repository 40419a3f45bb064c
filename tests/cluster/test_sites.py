"""The ways in which sites, and their users' habits, differ."""

import json
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

import mfsim
from benchmarks.checkpoints import wait_until
from mfsim.transport import launch_command, libraries
from tests.cluster.support import (
    BOARD,
    OPEN_MPI_5,
    ROOT,
    assignments,
    drained,
    need,
    output_of,
    queue,
    slow_run,
    undisturbed,
)
from tests.support import assert_identical, command, mfsim_json

pytestmark = pytest.mark.alone

SHORT = BOARD | {"run.t_max": 1}


@pytest.fixture(autouse=True)
def _config():
    undisturbed()
    Path("sweep.toml").touch()


def python(code):
    return shlex.join([sys.executable, "-c", code])


WORLD = "from mfsim.transport import *; begin_as_rank(); group = world(); group.rank or print('world', group.size)"


@pytest.mark.usefixtures("slurm", "open_mpi_5")
def test_jobs_and_sweeps_run_on_open_mpi_5():
    output_of("sbatch", "--ntasks-per-node=2", ROOT / "launch" / "job.sbatch", "-o", "run.h5", *assignments(SHORT))
    settings = SHORT | {"sweep.run.seed": [0]}
    mfsim_json("sweep", "sweep.toml", "--slurm", "-n", 2, "-o", "sweep.h5", settings=settings)
    drained()
    run, point = mfsim.load("run.h5"), mfsim.load("sweep.h5")[0]
    assert str(OPEN_MPI_5) in run.provenance["mpi_version"]
    assert run.ranks == 2
    assert_identical(run, point)


@pytest.mark.usefixtures("open_mpi_5")
def test_open_mpi_5_leaves_piped_output_plain_and_passes_on_a_request_to_stop(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("MPI4PY_LIBMPI", f"{OPEN_MPI_5}/lib/libmpi.so.40")
    with slow_run(command("run", "-n", 2, "-o", "run.h5", settings=BOARD)) as process:
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=30)
    assert process.returncode == 75, stderr
    assert "run.h5" in stdout
    assert "\x1b" not in stdout + stderr
    assert "Open MPI 5" in mfsim.load("run.h5").provenance["mpi_version"]


def at_a_terminal(*line, typed=""):
    need("script")
    Path("typed").write_text(typed)
    return output_of("sh", "-c", f"script -qec {shlex.quote(shlex.join(line))} /dev/null <typed")


@pytest.mark.usefixtures("slurm")
@pytest.mark.parametrize("plugin", ["none", "pmi2"])
def test_the_shell_of_srun_pty_runs_one_process_and_can_launch_more(plugin):
    need("mpiexec.mpich", "mpirun.openmpi")
    launch = f"from mfsim.transport.spawn import run_ranks; run_ranks(2, '-c', {WORLD!r})"
    Path("lines").write_text(
        f"{python(WORLD)} >alone\n"
        f"{python(launch)} >launched\n"
        f"srun --overlap --mpi=pmi2 -n 2 {python(WORLD)} >step </dev/null\n"
        f"sbatch -n 1 -o batch --wrap {shlex.quote(python(WORLD))}\n"
    )
    at_a_terminal("srun", "-n", "2", f"--mpi={plugin}", "--pty", "bash", "--norc", typed=". ./lines; exit\n")
    drained()
    sizes = {name: Path(name).read_text().strip() for name in ("alone", "launched", "step", "batch")}
    assert sizes == {"alone": "world 1", "launched": "world 2", "step": "world 2", "batch": "world 1"}


@pytest.mark.usefixtures("slurm")
def test_a_program_that_srun_pty_starts_itself_has_all_its_ranks():
    assert "world 2" in at_a_terminal("srun", "-n", "2", "--mpi=pmi2", "--pty", sys.executable, "-c", WORLD)


def lone_library(folder, name):
    """A site's library with no mpiexec. Debian's MPICH, like Cray's, has another name inside."""
    need("mpiexec.mpich", "mpiexec.openmpi")
    mpiexec = shutil.which("mpiexec.mpich" if name.endswith("12") else "mpiexec.openmpi")
    library = Path("site", folder, name).absolute()
    library.parent.mkdir(parents=True)
    library.symlink_to(libraries.Installation.of(Path(mpiexec)).library)
    return library


@pytest.mark.usefixtures("slurm")
def test_a_cray_job_runs_on_the_sites_library_through_srun(monkeypatch):
    library = lone_library("lib-abi-mpich", "libmpi.so.12")
    monkeypatch.setenv("CRAY_MPICH_DIR", str(library.parents[1]))
    monkeypatch.setenv("SLURM_MPI_TYPE", "pmi2")  # in place of the site's default
    Path("slow").touch()
    job = output_of(
        "sbatch", "--parsable", "-n2", "-olog", ROOT / "launch" / "job.sbatch", "-o", "run.h5", *assignments(BOARD)
    )
    wait_until(lambda: any(Path().glob("running-*")) or not queue(), pause=0.2)
    assert "python" in output_of("squeue", "--steps", "--noheader", "--format=%j"), Path("log").read_text()
    output_of("scancel", "--batch", "--signal=TERM", job)
    drained()
    assert "ExitCode=75:0" in output_of("scontrol", "show", "job", job)
    assert str(library) in mfsim.load("run.h5").provenance["mpi_version"]


@pytest.mark.parametrize(
    ("name", "variable", "plugin"),
    [
        ("libmpi.so.12", "LD_LIBRARY_PATH", "pmi2"),
        ("libmpi.so.12", "MPI4PY_LIBMPI", "pmi2"),
        ("libmpi.so.40", "PATH", "pmix"),
    ],
)
def test_a_library_with_no_mpiexec_is_launched_by_srun_only_in_a_job(name, variable, plugin, monkeypatch):
    need("srun")
    library = lone_library("lib", name)
    compiler = library.parents[1] / "bin" / "mpicc"
    compiler.parent.mkdir()
    compiler.touch(0o755)
    value = {"LD_LIBRARY_PATH": library.parent, "MPI4PY_LIBMPI": library, "PATH": compiler.parent}[variable]
    monkeypatch.setenv(variable, str(value), prepend=os.pathsep)
    assert Path(launch_command(2)[0]).name.startswith("mpiexec")
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    assert launch_command(2)[0] == shutil.which("srun")
    assert f"--mpi={plugin}" in launch_command(2)


@pytest.mark.usefixtures("slurm")
def test_a_job_has_its_own_memory_and_not_that_of_the_job_that_submitted_it(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1")
    monkeypatch.setenv("MPI4PY_LIBMPI", str(libraries.bundled()[0].library))  # whose mpiexec goes through srun
    code = "from mfsim.memory import available_memory as a; from mfsim.transport.spawn import on_ranks; "
    code += "print(a() >> 20, on_ranks(2, a) >> 20)"
    output_of("sbatch", "--ntasks=2", "--mem-per-cpu=100", "--output=log", "--wrap", python(code))
    drained()
    assert Path("log").read_text() == "200 200\n"


@pytest.mark.usefixtures("slurm")
def test_the_config_beats_sbatch_variables_which_fill_in_the_rest(monkeypatch):
    habits = {"TIMELIMIT": 5, "MEM_PER_NODE": 900, "EXCLUSIVE": "exclusive", "ARRAY_INX": "0-1", "WAIT": 1}
    for name, value in (habits | {"NO_REQUEUE": 1, "OUTPUT": "elsewhere", "ACCOUNT": "mine"}).items():
        monkeypatch.setenv(f"SBATCH_{name}", str(value))
    slurm = {"slurm.time": 10, "slurm.mem_per_cpu": 100, "slurm.exclusive": "false", "slurm.hold": "true"}
    jobs = mfsim_json("sweep", "sweep.toml", "--slurm", "-o", "s.h5", settings=BOARD | slurm | {"sweep.run.seed": [0]})
    assert queue("%l %m %h %a") == ["10:00 100M OK mine"] * 2
    job = output_of("scontrol", "show", "job", jobs["jobs"]["ranks1"])
    assert "Requeue=1" in job
    assert "s.h5.slurm/ranks1-" in job


@pytest.mark.usefixtures("crowded_slurm")
def test_more_points_than_slurm_takes_share_tasks_and_outlive_one_that_crashes():
    axes = {"sweep.ranks": [1, 2], "sweep.problem.n": [7, 8, 9], "sweep.timing.steps": 10, "sweep.timing.repeats": 1}
    settings = {key: value for key, value in SHORT.items() if key != "problem.n"} | axes | {"slurm.max_running": 1}
    Path("crash-at-8").touch()
    submitted = output_of(*command("sweep", "sweep.toml", "--slurm", "-o", "s.h5", settings=settings))
    assert "3 points on 2 ranks, in 1 task" in submitted
    points = json.loads(output_of(*command("sweep", "sweep.toml", "--status", "--json", "-o", "s.h5")))
    assert "missing" not in {point["status"] for point in points}
    wait_until(lambda: _running_alone() and not queue(), pause=0.2)
    assert mfsim.load("s.h5").table["status"].tolist() == ["done", "failed", "done"] * 2


def _running_alone():
    assert len(queue("%i", "--states=RUNNING")) <= 1
    return True
