"""Asking for a large network's rows before a step needs them."""

from typing import NamedTuple

from mfsim.engine.traversal import Moment, Traversal
from mfsim.lanes import Index, count, first, foreseen, record


@record
class NoForesight(NamedTuple):
    """Where the near caches hold it all, the compiler drops that work."""

    def own_rows(self, moment: Moment, i: Index) -> None:
        pass

    def sources(self, traversal: Traversal, moment: Moment, position: int, i: Index) -> None:
        pass


@record
class Foresight(NamedTuple):
    vectors: int

    def own_rows(self, moment: Moment, i: Index) -> None:
        """Of a later neuron."""
        for table in (moment.latest, moment.target, moment.theta_ex) + moment.variables:  # noqa: RUF005
            foreseen(table)[i + self.vectors * count(i)]

    def sources(self, traversal: Traversal, moment: Moment, position: int, i: Index) -> None:
        """The rows that one will read. They may lie anywhere and are many, so it looks less far."""
        later = i + self.vectors // 4
        if count(i) == 1 and first(later) < traversal.rows.bounds[moment.module + 1]:
            frame = foreseen(traversal.order.seen(moment, position + self.vectors // 4))
            traversal.inner.field(frame, later, frame[later])
