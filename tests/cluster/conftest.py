import os
import shutil
import subprocess
import tempfile

import pytest

from tests.cluster.support import ROOT, environment, need, output_of


@pytest.fixture(autouse=True)
def _outside_any_job(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "MPI4PY_"))]:
        monkeypatch.delenv(name)
    for name, value in environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def _slurm_daemons():
    need("slurmctld", "slurmd", "munged", "sbatch", root=True)
    script, folder = ROOT / "launch" / "local-slurm.sh", tempfile.mkdtemp()  # short enough for a socket's name
    try:
        subprocess.run([script, "start", folder, "MaxArraySize=2"], env=os.environ | {"CPUS": "4"}, check=True)
        yield f"{folder}/slurm.conf"
    finally:
        subprocess.run([script, "stop", folder], check=True)
        shutil.rmtree(folder)


@pytest.fixture
def slurm(_slurm_daemons, _outside_any_job, monkeypatch):
    """A real Slurm with four CPUs, and arrays of at most two tasks."""
    monkeypatch.setenv("SLURM_CONF", _slurm_daemons)
    yield
    output_of("scancel", "--partition=local")
