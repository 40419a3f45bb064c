"""Where each of a rank's modules lies in its tables."""

from typing import NamedTuple

from mfsim.lanes import Index, Table, count, like, record


class RowRange(NamedTuple):
    first: int
    end: int


@record
class ModuleRows(NamedTuple):
    """Modules are counted from the first of this rank."""

    bounds: Table  # the first row of each module, and the end of the last
    index: Index  # the kind of index that takes one row at a time, or a span of them

    def modules(self) -> range:
        return range(len(self.bounds) - 1)

    def range_of(self, module: int) -> RowRange:
        return RowRange(self.bounds[module], self.bounds[module + 1])

    def of(self, module: int) -> range:
        """The rows at which the module's vectors begin."""
        return range(self.bounds[module], self.bounds[module + 1], count(self.index))

    def at(self, row: int) -> Index:
        """The index of the vector that begins at this row."""
        return like(self.index, row)

    def own(self, module: int) -> Index:
        """A module's place in a table of measurements, which has a row for each module, or a span of them."""
        return like(self.index, module * count(self.index))
