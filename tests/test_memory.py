import os
import subprocess
import sys
from pathlib import Path

import pytest

import mfsim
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


def under_a_limit(call):
    """What a call prints as its InputError, with 1.5 GB of address space to spare."""
    script = f"""
import resource, numpy as np, psutil, mfsim
limit = psutil.Process().memory_info().vms + 15 * 10**8
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    {call}
except mfsim.InputError as error:
    print(error)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_dense_network_with_a_module_for_each_neuron_is_refused():
    weights = "np.ones((4500, 4500), np.float32)"
    call = f"mfsim.run(problem={{'kind': 'network', 'weights': {weights}}}, modules={{'count': 4500}})"
    assert "Use fewer modules" in under_a_limit(call)


def test_final_states_that_would_not_fit_are_refused():
    call = "mfsim.run(problem={'kind': 'queens', 'n': 100}, run={'trials': 10**5}, output={'final_state': True})"
    assert "Give `out`" in under_a_limit(call)
    assert "Keep no final states" in under_a_limit(call.replace("run(", "sweep(sweep={'run.seed': [0]}, "))


def test_an_allocation_that_fails_all_the_same_is_explained():
    with pytest.raises(InputError, match="more memory than it may have"):
        mfsim.run(problem={"kind": "queens"}, progress=lambda _: bytearray(2**60))
