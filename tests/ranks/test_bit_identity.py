"""Run under mpiexec. Every rank compares the shared run with one that it makes alone."""

from contextlib import contextmanager
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

import mfsim
from mfsim.engine.links.chunks import Chunking, ChunkTuner
from mfsim.exchange.messages import MessageSet
from mfsim.transport import Group
from tests.support import assert_identical, random_network

pytestmark = pytest.mark.mpi(min_size=2)

BOARD = {"kind": "queens", "n": 7}
SPARSE = random_network(53, 0.08)
DENSE = random_network(53, 1.0)
SIGNS = DENSE | {"weights": np.sign(DENSE["weights"])}
HOPFIELD = {"kind": "hopfield"}
FLAWS = {"phases": "even", "damping": 0.3, "loss": 0.1}
FAR = {"far": {"t_com": 0.3, "delay": 1, "bits": 11}}
CASES = {
    "groups": {"problem": BOARD},
    "sparse": {"problem": SPARSE},
    "dense": {"problem": DENSE},
    "one trial": {"problem": BOARD, "dynamics": HOPFIELD, "run": {"trials": 1}},
    "stretches": {"problem": {"kind": "queens", "n": 21}, "run": {"trials": 1}},
    "diagonals": {"problem": {"kind": "maxcut", "generator": "grid", "n": 700}, "run": {"trials": 1, "t_max": 9}},
    "subset sums": {"problem": SIGNS, "dynamics": HOPFIELD, "run": {"trials": 1}},
    "counted signs": {"problem": SIGNS, "dynamics": {"kind": "pbit"}, "run": {"t_max": 9}},
    "teams": {"problem": BOARD, "modules": {"count": 1}},
    "stopping": {"problem": BOARD, "run": {"t_max": 4, "stop": "solved"}, "exchange": {"t_com": 0.3}},
    "noise": {"problem": SPARSE, "dynamics": {"noise": 0.1}},
    "staggered": {"problem": BOARD, "exchange": {"stagger": True}},
    "delay": {"problem": BOARD, "exchange": {"delay": 2}},
    "packed outputs": {"problem": BOARD, "dynamics": HOPFIELD, "exchange": {"bits": 1}},
    "exact sums": {"problem": BOARD, "dynamics": HOPFIELD, "exchange": {"bits": 16, "delay": 1}},
    "bits": {"problem": SPARSE, "exchange": {"bits": 4, "stagger": True}},
    "sequential groups": {"problem": BOARD, "exchange": {"order": "sequential", "stagger": True}},
    "sequential sparse": {"problem": SPARSE, "exchange": {"order": "sequential", "delay": 1}},
    "turns": {"problem": SPARSE, "dynamics": {"kind": "meanfield"}, "exchange": {"t_com": 0}, "run": {"t_max": 9}},
    "flawed links": {"problem": BOARD, "exchange": FLAWS | {"delay": 1}},
    "copies with multipliers": {
        "problem": {"kind": "bisection", "n": 30, "degree": 4},
        "exchange": {"t_com": 4, "delay": 1, "phases": "even"},
        "run": {"t_max": 30, "check_every": 10},
        "output": {"neurons": [3], "sample_every": 10},
    },
    "racks": {"problem": BOARD, "modules": {"per_rack": 2}, "exchange": FLAWS | FAR, "run": {"t_max": 9}},
    "large racks": {"problem": BOARD, "modules": {"per_rack": 3}, "exchange": FLAWS | FAR | {"delay": 2}},
    "sparse racks": {"problem": SPARSE, "modules": {"per_rack": 3}, "exchange": FAR | {"stagger": True}},
    "sequential racks": {
        "problem": BOARD,
        "modules": {"per_rack": 2},
        "exchange": {"order": "sequential", "far": {"loss": 0.2}},
    },
    "runs of sites": {"problem": SPARSE, "dynamics": {"kind": "meanfield"}, "run": {"t_max": 9}},
    "distance": {"problem": BOARD, "exchange": FLAWS, "output": {"distance": True}},
    "hybrid": {
        "problem": SPARSE,
        "dynamics": {"kind": "meanfield", "update": "delayed", "beta": 2, "noise": 0},
        "modules": {"layout": "metis"},
        "exchange": {"order": "sequential", "t_com": 4},
        "run": {"t_max": 15, "check_every": 8},
        "output": {"sample_every": 8},
    },
}
COMMON = {
    "modules": {"count": 5},
    "exchange": {"t_com": 0.13},
    "run": {"trials": 70, "t_max": 0.6, "check_every": 0.5},
    "output": {"final_state": True, "neurons": [40, 3], "sample_every": 0.4},
}


def assert_as_alone(settings, overrides=None):
    assert_identical(mfsim.run(COMMON, overrides, **settings), mfsim.run(COMMON, **settings, comm=Group()))


@contextmanager
def hosts_of_two(group):
    with group.split(group.rank // 2) as host:
        yield host


@pytest.mark.parametrize("way", ["window", "messages", "two hosts"])
@pytest.mark.parametrize("case", CASES)
def test_any_rank_count_gives_the_same_bits(case, way, monkeypatch):
    if way == "two hosts":
        monkeypatch.setattr("mfsim.transport.mpi.MpiGroup.on_this_host", hosts_of_two)
    assert_as_alone(CASES[case], {"exchange.transport": "messages"} if way == "messages" else None)


def test_large_sums_go_up_a_tree(monkeypatch):
    monkeypatch.setattr("mfsim.exchange.routes.READ_BY_ALL", -1)
    monkeypatch.setattr("mfsim.exchange.routes.SWAPPED_SUMS", 0)
    monkeypatch.setattr("mfsim.exchange.routes.BRANCHES", 2)
    assert_as_alone(CASES["staggered"])


def test_messages_serve_where_the_window_cannot_be_had(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    monkeypatch.setattr("mfsim.exchange.transfer.through_window", lambda *_: pytest.fail("there is no window"))
    assert_as_alone(CASES["groups"])


def test_ranks_of_one_host_send_no_message(monkeypatch):
    monkeypatch.setattr("mfsim.exchange.transfer.MessageSet", lambda *_: pytest.fail("MPI carries an exchange"))
    assert_as_alone(CASES["sparse"])


@pytest.mark.parametrize("case", ["groups", "sequential sparse", "stopping"])
def test_several_teams_of_several_ranks(case):
    from mpi4py import MPI

    modules = 2 if MPI.COMM_WORLD.size == 4 else 5
    assert_as_alone(CASES[case] | {"modules": {"count": modules}})


@pytest.mark.parametrize("transport", ["shared", "messages"])
@pytest.mark.parametrize("exchange", [{}, {"delay": 1}, {"order": "sequential"}], ids=str)
def test_the_chunks_may_change_in_mid_run(exchange, transport, monkeypatch):
    def another(*_):
        chosen.append(next(options))
        return chosen[-1]

    options, chosen = cycle([Chunking(1, 3), Chunking(1, 1), Chunking(2, 2), Chunking(1, 2)]), []
    settings = {"problem": BOARD, "exchange": exchange, "run": {"trials": 130, "check_every": 0.13}}
    expected = mfsim.run(COMMON, **settings, comm=Group())
    monkeypatch.setattr(ChunkTuner, "choose", another)
    run = mfsim.run(COMMON, {"exchange.transport": transport, "output.checkpoint_every": 1e-9}, **settings)
    assert len(set(chosen)) == 4
    assert_identical(run, expected)


def test_racks_that_are_hosts_use_the_network_only_at_the_far_period(monkeypatch):
    from mpi4py import MPI

    def transfers(near, far):
        started.clear()
        settings = {"problem": BOARD, "modules": {"count": MPI.COMM_WORLD.size, "per_rack": 2}}
        mfsim.run(COMMON, {"exchange.stagger": False, "exchange.t_com": near, "exchange.far.t_com": far}, **settings)
        return MPI.COMM_WORLD.allreduce(len(started))

    started, start = [], MessageSet.start
    monkeypatch.setattr("mfsim.transport.mpi.MpiGroup.on_this_host", hosts_of_two)
    monkeypatch.setattr(MessageSet, "start", lambda *arguments: (started.append(1), start(*arguments)))
    assert transfers(0.01, 0.3) == transfers(0.3, 0.3)
    assert (transfers(0.01, 0.1) > transfers(0.01, 0.3)) == (MPI.COMM_WORLD.size > 2)


def test_modules_with_no_outside_edges():
    problem = {"kind": "network", "weights": np.kron(np.eye(12), [[0, -1], [-1, 0]]), "bias": 0.5}
    settings = {"problem": problem, "modules": {"count": 12}, "output": {"neurons": []}}
    run = mfsim.run(COMMON, **settings)
    assert run.bytes_sent == 0
    assert_identical(run, mfsim.run(COMMON, **settings, comm=Group()))


def test_each_rank_owns_one_module_by_default():
    from mpi4py import MPI

    run = mfsim.run(problem=BOARD, run={"t_max": 0.02}, comm=MPI.COMM_WORLD)
    assert run.modules == run.ranks == MPI.COMM_WORLD.size


def test_bad_input_is_raised_on_every_rank():
    with pytest.raises(mfsim.InputError, match="more modules"):
        mfsim.run(problem=BOARD, modules={"count": 50})
