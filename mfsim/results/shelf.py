"""The spool, under the names by which `studies.slurm` imports it."""

from mfsim.results.spool import PointResult as Entry
from mfsim.results.spool import PointSpool as Shelf

__all__ = ["Entry", "Shelf"]
