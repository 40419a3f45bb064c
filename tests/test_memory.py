import os
from pathlib import Path

import pytest

from mfsim import InputError, memory
from mfsim.memory import available_memory, require_memory, stale_slurm_variables

MB = 2**20


@pytest.fixture
def job(monkeypatch):
    """A function that enters a job of three CPUs, of which `scontrol` says `request`, or nothing."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(Path.cwd()))

    def enter(request, **variables):
        for name, value in ({"JOB_ID": 7, "CPUS_ON_NODE": 3} | variables).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        if request:
            Path("scontrol").write_text(f"#!/bin/sh\n: >asked\necho '   MinCPUsNode=1 {request} MinTmpDiskNode=0'\n")
            Path("scontrol").chmod(0o755)

    return enter


@pytest.mark.parametrize(
    ("asked", "variables", "megabytes", "stale"),
    [
        (None, {"MEM_PER_NODE": 60}, 60, []),
        (None, {"MEM_PER_CPU": 20}, 60, []),
        (None, {"MEM_PER_NODE": 10, "MEM_PER_CPU": 20}, 60, ["SLURM_MEM_PER_NODE"]),
        ("MinMemoryCPU=20M", {"MEM_PER_NODE": 10, "MEM_PER_CPU": 20}, 60, ["SLURM_MEM_PER_NODE"]),
        ("MinMemoryCPU=20M", {"MEM_PER_NODE": 90, "MEM_PER_CPU": 20}, 60, ["SLURM_MEM_PER_NODE"]),
        ("MinMemoryNode=0.25G", {"MEM_PER_NODE": 256, "MEM_PER_CPU": 20}, 256, ["SLURM_MEM_PER_CPU"]),
    ],
)
def test_a_slurm_job_has_the_memory_that_it_asked_for_itself(asked, variables, megabytes, stale, job):
    job(asked, **variables)
    assert available_memory() == megabytes * MB
    assert stale_slurm_variables() == stale


def test_a_job_with_no_limit_does_not_take_its_submitters(job):
    job("MinMemoryNode=0", MEM_PER_NODE=10)
    assert available_memory() > 100 * MB


def test_slurm_is_asked_only_before_a_refusal(job):
    job("MinMemoryCPU=50M", MEM_PER_NODE=100, MEM_PER_CPU=50)
    require_memory(90 * MB, "it", "")
    assert not Path("asked").exists()
    require_memory(140 * MB, "it", "")
    with pytest.raises(InputError, match="GB is available"):
        require_memory(160 * MB, "it", "")


V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw,memory_recursiveprot"
UNLIMITED = 2**63 - 4096


@pytest.mark.parametrize(
    ("group", "root", "kind", "limits"),
    [
        ("0::/", "/", V2, {".": 50 * MB}),
        ("0::/job/step/task", "/", V2, {"job": 50 * MB, "job/step": 70 * MB, "job/step/task": "max", "other": MB}),
        ("4:memory:/job/step", "/", V1, {".": UNLIMITED, "job": 70 * MB, "job/step": 50 * MB, "cpu": MB}),
        ("4:cpuset,memory:/docker/a/inner", "/docker/a", V1, {".": 70 * MB, "inner": 50 * MB}),
    ],
)
def test_the_tightest_enclosing_control_group_counts(group, root, kind, limits, job, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    Path("cgroup").write_text(f"5:cpu:/cpu\n{group}\n")
    Path("mountinfo").write_text(f"40 36 0:36 {root} {tmp_path}/groups rw,relatime shared:9 - {kind}\n")
    for folder, limit in limits.items():
        Path("groups", folder).mkdir(parents=True, exist_ok=True)
        Path("groups", folder, "memory.max" if kind == V2 else "memory.limit_in_bytes").write_text(f"{limit}\n")
    assert available_memory() == 50 * MB
