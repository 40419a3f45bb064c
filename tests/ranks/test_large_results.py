"""Run under mpiexec, with the limits past which results count as large brought down."""

import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

import mfsim
from mfsim.transport import Group, world
from tests.support import assert_identical

pytestmark = pytest.mark.mpi(min_size=2)

LATTICE = {"kind": "ising", "generator": "lattice", "shape": [6, 5, 4], "distribution": "normal"}
RUN = {
    "problem": LATTICE,
    "modules": {"layout": "boxes", "count": 4},
    "exchange": {"t_com": 3, "delay": 1},
    "run": {"trials": 70, "t_max": 90, "check_every": 20},
    "output": {"final_state": True, "checkpoint_every": 1e-9},
}


@pytest.fixture(autouse=True)
def in_one_folder(tmp_path, monkeypatch, in_scratch_folder):
    monkeypatch.chdir(world().broadcast(tmp_path))
    for limit in "wide_columns._SLAB", "checkpoint.IN_PARTS_FROM", "run_results._IN_MEMORY":
        monkeypatch.setattr(f"mfsim.engine.recording.{limit}", 50)
    monkeypatch.setattr("mfsim.results.storage.hdf5._LOADED_UP_TO", 50)
    monkeypatch.setattr("mfsim.results.storage.hdf5._SLAB", 50)


def interrupt(settings):
    with pytest.raises(mfsim.Interrupted):
        mfsim.run(settings, out="run.h5", resume=True, progress=lambda _: signal.raise_signal(signal.SIGUSR1))
    world().barrier()


@pytest.mark.parametrize("problem", [LATTICE, {"kind": "queens", "n": 12}], ids=["lattice", "board"])
def test_solutions_stream_to_the_file_in_slabs(problem):
    changes = {
        "problem": problem,
        "run": {"trials": 70, "t_max": 9},
        "exchange": {"t_com": 0.2},
        "output": {"final_state": True},
    }
    assert_identical(mfsim.run(RUN | changes, out="run.h5"), mfsim.run(RUN | changes, comm=Group()))


def test_a_checkpoint_in_parts_resumes_on_any_ranks_and_leaves_one_file():
    expected, ranks = mfsim.run(RUN, comm=Group()), world()
    interrupt(RUN)
    interrupt(RUN)
    with h5py.File("run.h5", locking=False) as file:
        named = {name for batch in file["checkpoint/batches"].values() for name in batch["parts"].asstr()}
    assert named == set(map(str, Path().glob("run.h5.parts/*"))) and len(named) == ranks.size
    shutil.copytree(Path.cwd(), copy := Path.cwd().with_suffix(f".{ranks.rank}"))
    assert_identical(mfsim.run(RUN, out=copy / "run.h5", resume=True, comm=Group()), expected)
    ranks.barrier()
    assert_identical(mfsim.run(RUN, out="run.h5", resume=True), expected)
    assert not Path("run.h5.parts").exists()


def test_a_missing_part_is_named():
    interrupt(RUN)
    world().from_root(lambda: min(Path("run.h5.parts").iterdir()).unlink())
    with pytest.raises(mfsim.InputError, match=r"run\.h5\.parts/.*-0\.h5, which is part of its checkpoint, is missing"):
        mfsim.run(RUN, out="run.h5", resume=True)


def test_another_checkpoints_part_is_refused():
    interrupt(RUN | {"run": RUN["run"] | {"seed": 1}})
    world().from_root(lambda: [min(Path("run.h5.parts").iterdir()).rename("other"), Path("run.h5").unlink()])
    interrupt(RUN)
    world().from_root(lambda: Path("other").replace(min(Path("run.h5.parts").iterdir())))
    with pytest.raises(mfsim.InputError, match="is not the part that its checkpoint wrote"):
        mfsim.run(RUN, out="run.h5", resume=True)


def test_where_a_rank_cannot_write_its_part_the_root_writes_all():
    world().from_root(lambda: Path("run.h5.parts").touch())
    interrupt(RUN)
    assert_identical(mfsim.run(RUN, out="run.h5", resume=True), mfsim.run(RUN, comm=Group()))


def test_the_file_has_each_ranks_times_and_cores():
    run = mfsim.run(RUN, {"output.checkpoint_every": 100}, out="run.h5")
    with h5py.File("run.h5", locking=False) as file:
        computing, waiting, cores = (file["ranks"][name][()] for name in ("computing", "waiting", "cores"))
    assert len(cores) == run.ranks and (computing > 0).all() and (waiting > 0).all()
    assert computing[0] + waiting[0] == pytest.approx(run.seconds["compute"] + run.seconds["exchange"])


def test_a_text_file_is_parsed_by_the_root_alone(monkeypatch):
    ring = "".join(f"{k} {(k + 1) % 30} 1\n" for k in range(30))
    world().from_root(lambda: Path("ring.edges").write_text(ring))
    if world().rank > 0:
        monkeypatch.setattr("mfsim.formats.text.Text.read", lambda *_: pytest.fail("another rank parses it"))
    run = mfsim.run(problem={"kind": "maxcut", "file": "ring.edges"})
    assert run.best_objective == 30 and np.ptp(run.trials.solution) == 1
