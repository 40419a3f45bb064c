"""File formats: instances in, solutions out."""

from mfsim.formats.arrays import read_array, read_matrix
from mfsim.formats.checks import check_finite

__all__ = ["check_finite", "read_array", "read_matrix"]
