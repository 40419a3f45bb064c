"""Plain pytest skips the tests in ranks/, so this starts them under mpiexec and checks that they ran."""

import re
import subprocess
from pathlib import Path

import pytest

from mfsim.transport import launch_command


def assert_mpi_tests_pass(ranks):
    root = Path(__file__).parent.parent
    arguments = "-m", "mpi4py", "-m", "pytest", "-xq", "--only-mpi", "-p", "no:cacheprovider", "tests/ranks"
    done = subprocess.run(launch_command(ranks, *arguments), cwd=root, capture_output=True, text=True, timeout=550)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = re.findall(r"(\d+) passed", done.stdout)
    assert len(passed) == ranks
    assert "skipped" not in done.stdout


@pytest.mark.alone
@pytest.mark.timeout(600)
@pytest.mark.parametrize("ranks", [2, 3])
def test_the_mpi_tests_pass(ranks):
    assert_mpi_tests_pass(ranks)
