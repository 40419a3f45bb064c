import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import pytest

from tests.cluster.support import OPEN_MPI_5, ROOT, environment, need, output_of


@pytest.fixture(autouse=True)
def _outside_any_job(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "MPI4PY_"))]:
        monkeypatch.delenv(name)
    for name, value in environment().items():
        monkeypatch.setenv(name, value)


@contextmanager
def local_slurm(*settings):
    need("slurmctld", "slurmd", "munged", "sbatch", root=True)
    script, folder = ROOT / "launch" / "local-slurm.sh", tempfile.mkdtemp()  # short enough for a socket's name
    try:
        subprocess.run([script, "start", folder, *settings], env=os.environ | {"CPUS": "4"}, check=True)
        yield f"{folder}/slurm.conf"
    finally:
        subprocess.run([script, "stop", folder], check=True)
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def _slurm_daemons():
    with local_slurm("MaxArraySize=2") as conf:
        yield conf


@pytest.fixture
def crowded_slurm(_outside_any_job, monkeypatch):
    """It takes four jobs, and counts each task of an array, as does MaxSubmitJobs, which would need a database."""
    with local_slurm("MaxJobCount=4") as conf:
        monkeypatch.setenv("SLURM_CONF", conf)
        yield


@pytest.fixture
def small_disk(tmp_path):
    """Of 40 MB."""
    need("mount", root=True)
    (disk := tmp_path / "disk").mkdir()
    output_of("mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk)
    yield disk
    output_of("umount", "--lazy", disk)


@pytest.fixture
def open_mpi_5(_outside_any_job, monkeypatch):
    """As if its module were loaded."""
    need(f"{OPEN_MPI_5}/bin/mpiexec")
    monkeypatch.setenv("PATH", f"{OPEN_MPI_5}/bin", prepend=os.pathsep)


@pytest.fixture
def slurm(_slurm_daemons, _outside_any_job, monkeypatch):
    """A real Slurm with four CPUs, and arrays of at most two tasks."""
    monkeypatch.setenv("SLURM_CONF", _slurm_daemons)
    yield
    output_of("scancel", "--partition=local")
