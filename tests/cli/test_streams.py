"""Input through a pipe or stdin gives what the same bytes give in a file."""

import hashlib
import io
import json
import os
import subprocess
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

import mfsim
from mfsim.transport.launcher import launch_command
from tests.support import assert_identical, command, mfsim_json

RING = "1000 1000\n" + "".join(f"{k + 1} {(k + 1) % 1000 + 1} 1\n" for k in range(1000))  # longer than a read buffer
EDGES = "".join(f"{k} {(k + 1) % 1000}\n" for k in range(1000))
DIGEST = hashlib.sha256(EDGES.encode()).hexdigest()
SHORT = {"trials": 2, "t_max": 20}
SQUARE = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 4 3\n3 0 3\n4 4 0\n"


def fifo(name, content):
    os.mkfifo(name)
    data = content.encode() if isinstance(content, str) else content
    Thread(target=Path(name).absolute().write_bytes, args=[data], daemon=True).start()
    return name


def config(file):
    return f'[problem]\nkind = "maxcut"\nfile = "{file}"\n[modules]\ncount = 2\n[run]\ntrials = 2\nt_max = 20\n'


@pytest.fixture
def from_file():
    Path("ring").write_text(EDGES)
    return mfsim.run(problem={"kind": "maxcut", "file": "ring"}, modules={"count": 2}, run=SHORT)


def test_a_pipe_is_read_whole_and_hashed_and_its_run_can_be_repeated(from_file):
    fifo("pipe", EDGES)
    piped = mfsim.run(fifo("config", config("pipe")), out="piped.h5")
    assert_identical(piped, from_file)
    assert piped.provenance["inputs"] == {"problem.file": DIGEST}
    assert_identical(mfsim.run(piped.config), from_file)


def test_every_point_of_a_sweep_gets_the_whole_pipe(from_file):
    problem = {"kind": "maxcut", "file": fifo("pipe", EDGES)}
    sweep = mfsim.sweep(problem=problem, modules={"count": 2}, run=SHORT, sweep={"run.seed": [1, 0]}, ranks=1)
    assert sweep.records[1].summary["best_solution"] == from_file.best_solution


def test_the_problem_is_told_from_a_pipe_without_using_it_up():
    assert mfsim.solve(fifo("square", SQUARE), target=14, time_limit=200).objective == 14


def test_an_array_and_its_right_hand_side_come_through_pipes():
    np.save(matrix := io.BytesIO(), np.diag([2.0, 4.0]))
    solution = mfsim.solve(fifo("a", matrix.getvalue()), "linear", rhs=fifo("b", "2\n8\n"), time_limit=200)
    np.testing.assert_allclose(solution.values, [1, 2])


@pytest.mark.alone
@pytest.mark.parametrize("ranks", [1, 2])
def test_solve_reads_stdin(ranks):
    summary = mfsim_json("solve", "-", "-n", ranks, "--time-limit", 150, input=RING)
    assert (summary["best_objective"], summary["ranks"]) == (1000, ranks)
    assert list(Path().iterdir()) == []


@pytest.mark.alone
@pytest.mark.parametrize("launcher", ["-n", "mpiexec"])
def test_ranks_get_a_config_from_one_pipe_and_the_instance_from_another(launcher, from_file):
    line = command("run", fifo("config", config("/dev/stdin")), "-o", "out.h5", "--json")
    line = [*line, "-n", "2"] if launcher == "-n" else launch_command(2, *line[1:])
    done = subprocess.run(line, input=EDGES, capture_output=True, text=True, timeout=200, check=True)
    assert json.loads(done.stdout)["ranks"] == 2
    assert_identical(run := mfsim.load("out.h5"), from_file)
    assert run.provenance["inputs"] == {"problem.file": DIGEST}


@pytest.mark.alone
def test_only_the_root_reads_a_config_from_stdin(from_file):
    script = """if True:
        import mfsim
        assert len(mfsim.sweep("pipe", sweep={"run.seed": [0]}).records) == 1
        assert mfsim.advise("-", network="gigabit", time_limit=1).config["problem"]["kind"] == "maxcut"
    """
    fifo("pipe", config("ring"))
    subprocess.run(launch_command(2, "-c", script), input=config("ring"), text=True, timeout=200, check=True)
