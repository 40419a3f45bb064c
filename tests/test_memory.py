import pytest

from mfsim.memory import available_memory


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": 60}, {"MEM_PER_CPU": 20, "CPUS_ON_NODE": 3}])
def test_a_slurm_job_has_only_the_memory_that_it_asked_for(job, monkeypatch):
    monkeypatch.delenv("SLURM_MEM_PER_NODE", raising=False)
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert available_memory() == 60 * 2**20
