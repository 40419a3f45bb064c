"""Batch jobs and sweeps, on a real Slurm."""

import json
import shlex
import time
from pathlib import Path

import pytest

import mfsim
from benchmarks.checkpoints import wait_until
from mfsim.transport import libraries
from tests.cluster.support import BOARD, ROOT, assignments, drained, need, output_of, queue, undisturbed
from tests.support import assert_identical, command, mfsim_cli, mfsim_json

pytestmark = [pytest.mark.alone, pytest.mark.usefixtures("slurm")]

AWKWARD = 'it\'s "50%j" $(touch hacked) #1'


@pytest.fixture(autouse=True)
def _config():
    undisturbed()
    Path("sweep.toml").touch()


def statuses(output):
    return [point["status"] for point in mfsim_json("sweep", "sweep.toml", "--status", "-o", output)]


def test_a_batch_script_runs_on_one_rank_and_says_so_or_with_n_on_the_sites_mpi():
    need("mpirun.openmpi", "mpiexec.mpich")
    wheel = libraries.bundled()[0].library
    lines = [
        command("run", "-o", "alone.h5", settings=BOARD),
        command("run", "-o", "site.h5", "-n", 2, settings=BOARD),
        [f"MPI4PY_LIBMPI={wheel}", *command("run", "-o", "wheel.h5", "-n", 2, settings=BOARD)],
    ]
    output_of("sbatch", "--ntasks=2", "--output=log", "--wrap", " && ".join(map(shlex.join, lines)))
    drained()
    assert Path("log").read_text().count("To use all, pass -n 2") == 1
    assert mfsim.load("alone.h5").ranks == 1
    for name, library in ("site.h5", "(/usr/lib"), ("wheel.h5", str(wheel)):
        assert library in mfsim.load(name).provenance["mpi_version"]
        assert_identical(mfsim.load(name), undisturbed())


def test_a_sweep_is_cut_into_arrays_and_only_its_failures_are_resubmitted(tmp_path):
    output = tmp_path / AWKWARD / "a sweep.h5"
    axes = {"sweep.cases": '[{"problem.n"=7, ranks=2}, {"problem.n"=7}, {"problem.n"=8}, {"problem.n"=9}]'}
    axes |= {"sweep.timing.steps": 10, "sweep.timing.repeats": 1}
    slurm = {"slurm.comment": AWKWARD + "\\", "slurm.time": 10, "slurm.setup": '["echo set up"]', "slurm.max_jobs": 5}
    settings = {key: value for key, value in BOARD.items() if key != "problem.n"} | axes | slurm
    Path("crash-at-8").touch()
    first = mfsim_json("sweep", "sweep.toml", "--slurm", "-o", output, settings=settings)
    assert first["points"] == {"ranks1-part1": [1, 2], "ranks1-part2": [3], "ranks2": [0]}
    assert set(queue("%k")) == {AWKWARD + "\\"}
    drained()
    assert statuses(output) == ["done", "done", "failed", "done"]
    log = Path(f"{output}.slurm", "ranks1-part1-1.log").read_text()
    assert "set up" in log
    assert "rigged to crash" in log

    Path("crash-at-8").unlink()
    again = output_of(
        ROOT / "launch" / "sweep.sh", "sweep.toml", output, "--json", "--csv=t.csv", *assignments(settings)
    )
    assert json.loads(again)["points"] == {"ranks1": [2]}
    drained()
    sweep = mfsim.load(output)
    assert sweep.complete
    assert sweep.table["ranks"].tolist() == [2, 1, 1, 1]
    assert_identical(sweep[0], undisturbed())
    assert len(Path("t.csv").read_text().splitlines()) == 5
    assert not Path(f"{output}.points").exists()
    assert not Path("hacked").exists()


def test_what_slurm_refuses_leaves_the_old_file_and_no_jobs():
    Path("old.h5").write_text("precious")
    settings = BOARD | {"sweep.run.seed": [0, 1], "slurm.partition": "nowhere"}
    done = mfsim_cli("sweep", "sweep.toml", "--slurm", "--force", "-o", "old.h5", settings=settings)
    assert done.returncode == 2
    assert "partition" in done.stderr
    assert Path("old.h5").read_text() == "precious"
    assert not queue()


@pytest.fixture
def drained_node(slurm):
    output_of("scontrol", "update", "NodeName=localhost", "State=DRAIN", "Reason=test")
    yield
    output_of("scancel", "--partition=local")
    output_of("scontrol", "update", "NodeName=localhost", "State=RESUME")


@pytest.mark.usefixtures("drained_node")
def test_a_sweep_queues_while_nodes_are_drained_and_no_other_takes_its_file():
    settings = BOARD | {"sweep.run.seed": [0, 1]}
    line = "sweep", "sweep.toml", "-o", "sweep.h5"
    for mistake in {"slurm.mem": "9999G"}, {"slurm.cpus_per_task": 9}, {"slurm.partition": "nowhere"}:
        done = mfsim_cli(*line, "--slurm", settings=settings | mistake)
        assert (done.returncode, queue(), Path("sweep.h5").exists()) == (2, [], False), done.stderr
    mfsim_json(*line, "--slurm", settings=settings)
    assert set(queue("%T")) == {"PENDING"}
    assert "still in the queue" in mfsim_cli(*line, "--resume", settings=settings).stderr


def test_cancelled_jobs_save_and_stay_cancelled():
    Path("slow").touch()
    settings = BOARD | {"sweep.ranks": [1]}
    output_of("sbatch", "--ntasks=2", ROOT / "launch" / "job.sbatch", "-o", "run.h5", *assignments(BOARD))
    jobs = mfsim_json("sweep", "sweep.toml", "--slurm", "-o", "sweep.h5", settings=settings)["jobs"]
    wait_until(lambda: len(list(Path().glob("running-*"))) == 2)
    assert statuses("sweep.h5") == ["running"]
    assert mfsim_cli("sweep", "sweep.toml", "--status", "-o", "sweep.h5").stdout.splitlines()[1].endswith("running")
    twice = mfsim_cli("sweep", "sweep.toml", "--slurm", "--resume", "-o", "sweep.h5", settings=settings)
    assert f"scancel {jobs['ranks1']}" in twice.stderr
    output_of("scancel", "--state=RUNNING", "--partition=local")
    drained()
    assert statuses("sweep.h5") == ["missing"]
    (point,) = Path("sweep.h5.points").glob("run-*.h5")
    assert not mfsim.load(point).complete
    assert not mfsim.load("run.h5").complete


def test_jobs_that_reach_their_time_limit_requeue_themselves_and_finish():
    Path("slow").touch()
    settings = BOARD | {"sweep.ranks": [1], "sweep.timing.repeats": 1, "slurm.time": 10, "slurm.save_ahead": 120}
    settings |= {"sweep.run.seed": [0, 1], "sweep.timing.steps": 10, "slurm.max_jobs": 2}  # two points in one task
    output_of("sbatch", "--ntasks=1", ROOT / "launch" / "job.sbatch", "-o", "run.h5", *assignments(BOARD))
    mfsim_json("sweep", "sweep.toml", "--slurm", "-o", "sweep.h5", settings=settings)
    wait_until(lambda: len(list(Path().glob("running-*"))) == 2)
    running = queue("%i", "--states=RUNNING")
    for job in running:
        output_of("scontrol", "update", f"JobId={job}", "TimeLimit=2")
    wait_until(lambda: queue("%T") == ["PENDING"] * 3, pause=0.2)  # Slurm looks at the clock every 30 seconds
    assert not mfsim.load("run.h5").complete
    Path("slow").unlink()
    time.sleep(3)  # Slurm would hold them for two minutes: one restarted in the second of its requeue can be lost
    for job in running:
        output_of("scontrol", "update", f"JobId={job}", "TimeLimit=10", "StartTime=now")
    drained()
    assert_identical(mfsim.load("run.h5"), undisturbed())
    assert_identical(mfsim.load("sweep.h5")[0], undisturbed())
    assert mfsim.load("sweep.h5").complete
    assert not Path("sweep.h5.points").exists()
