"""File formats: instances in, solutions out."""

from mfsim.formats.arrays import read_array, read_matrix
from mfsim.formats.checks import check_finite
from mfsim.formats.cities import Cities
from mfsim.formats.graph import Graph
from mfsim.formats.qaplib import Assignment
from mfsim.formats.registry import problems_of, read_graph, read_qap, read_tsp
from mfsim.formats.solutions import solution_text

__all__ = [
    "Assignment",
    "Cities",
    "Graph",
    "check_finite",
    "problems_of",
    "read_array",
    "read_graph",
    "read_matrix",
    "read_qap",
    "read_tsp",
    "solution_text",
]
