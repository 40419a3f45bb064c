"""The tests in ranks/ on four ranks, which are slow where ranks must share cores."""

import pytest

from tests.test_under_mpiexec import assert_mpi_tests_pass


@pytest.mark.alone
@pytest.mark.timeout(600)
def test_the_mpi_tests_pass_on_four_ranks():
    assert_mpi_tests_pass(4)
