"""Run under mpiexec."""

import pytest

import mfsim
from mfsim.transport import Group, world
from tests.random_configs import interrupted, random_config
from tests.support import assert_identical

pytestmark = pytest.mark.mpi(min_size=2)


def test_a_run_begun_alone_and_one_on_all_ranks_have_the_bits_of_one_rank(config_seed, tmp_path, monkeypatch):
    ranks = world()
    monkeypatch.chdir(ranks.broadcast(tmp_path))
    tables = random_config(config_seed).tables
    if tables["modules"]["count"] < ranks.size and ranks.size % tables["modules"]["count"]:
        tables["modules"] |= {"count": ranks.size, "layout": "blocks"}
    expected = ranks.from_root(lambda: mfsim.run(tables, comm=Group()))
    assert_identical(mfsim.run(tables), expected)
    ranks.from_root(lambda: interrupted(tables, meetings=1 + config_seed % 4, comm=Group()))
    assert_identical(mfsim.run(tables, out="run.h5", resume=True), expected)
