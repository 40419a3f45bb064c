"""The scripts of `mfsim sweep --slurm`, which need no Slurm."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfsim
from mfsim import InputError
from mfsim.studies.slurm.arrays import Array, arrays_of
from mfsim.studies.slurm.settings import SlurmSettings
from tests.support import mfsim_cli, mfsim_json

CONFIG = """
[problem]
kind = "queens"
n = 8
[sweep]
"exchange.t_com" = [0, 0.3]
ranks = [1, 6]
[slurm]
Account = "my project"
time = 01:30:00
ranks_per_node = 4
mem_per_cpu = "2G"
exclusive = true
overcommit = false
setup = ["module load openmpi"]
"""


def test_a_dry_run_shows_an_array_for_each_rank_count_and_writes_nothing(tmp_path):
    (tmp_path / "sweep.toml").write_text(CONFIG)
    scripts = mfsim_json("sweep", "sweep.toml", "--slurm", "--dry-run", env=os.environ | {"PATH": ""})
    assert list(scripts) == ["ranks1", "ranks6", "merge"]
    options = [
        'account="my project"',
        "time=01:30:00",
        "mem-per-cpu=2G",
        "exclusive",
        "array=0-1",
        "ntasks=6",
        "nodes=2",
    ]
    assert {*(f"#SBATCH --{option}" for option in options), "module load openmpi"} <= set(
        scripts["ranks6"].splitlines()
    )
    assert "overcommit" not in scripts["ranks6"]
    assert "#SBATCH --exclusive" not in scripts["merge"]
    assert list(tmp_path.iterdir()) == [tmp_path / "sweep.toml"]


def test_ranks_per_node_is_an_axis_that_only_slurm_can_run(tmp_path):
    (tmp_path / "sweep.toml").write_text(CONFIG.replace("[1, 6]", '[6]\nslurm.ranks_per_node = [1, 3, "default"]'))
    scripts = mfsim_json("sweep", "sweep.toml", "--dry-run", env=os.environ | {"PATH": ""})
    for name, nodes, each in ("ranks6-1pernode", 6, 1), ("ranks6-3pernode", 2, 3), ("ranks6", 2, 4):
        assert f"--nodes={nodes}\n#SBATCH --ntasks-per-node={each}\n" in scripts[name]
        assert "--array=0-1\n" in scripts[name]
    with pytest.raises(InputError, match="only Slurm can place"):
        mfsim.sweep("sweep.toml")


def test_too_few_jobs_for_the_rank_counts_are_refused(tmp_path):
    (tmp_path / "sweep.toml").write_text(CONFIG + "max_jobs = 2")
    done = mfsim_cli("sweep", "sweep.toml", "--dry-run", env=os.environ | {"PATH": ""})
    assert done.returncode == 2
    assert "slurm.max_jobs is 2, but the sweep needs 3" in done.stderr


@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.integers(4, 60), st.integers(1, 20))
def test_tasks_get_every_point_once_and_as_few_each_as_the_limits_allow(counts, most_tasks, array_size):
    groups = [Array(f"ranks{r}", r, None, [[100 * r + k] for k in range(n)]) for r, n in enumerate(counts, 1)]
    arrays = arrays_of(groups, most_tasks, array_size)
    tasks = [task for array in arrays for task in array.tasks]
    assert sorted(point for task in tasks for point in task) == [point for group in groups for point in group.points]
    assert all(point // 100 == array.ranks for array in arrays for point in array.points)
    assert len({array.name for array in arrays}) == len(arrays)
    assert all(tasks) and len(tasks) <= most_tasks and all(len(array.tasks) <= array_size for array in arrays)
    fewer = max(map(len, tasks)) - 1
    assert not fewer or sum(len(range(0, count, fewer)) for count in counts) > most_tasks


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"comment": "a\nrm -r x"}, "one line"),
        ({"time\n": 1}, "long name"),
        ({"ntasks_per_node": 4}, "ranks_per_node"),
        ({"ranks_per_node": 0}, "greater than or equal to 1"),
        ("debug", "table of settings"),
    ],
)
def test_bad_settings_are_refused(section, cause):
    with pytest.raises(InputError, match=cause):
        SlurmSettings.of(section)
