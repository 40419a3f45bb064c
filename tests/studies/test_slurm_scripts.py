"""The scripts of `mfsim sweep --slurm`, which need no Slurm."""

import os

import pytest

from mfsim import InputError
from mfsim.studies.slurm.settings import SlurmSettings
from tests.support import mfsim_json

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
