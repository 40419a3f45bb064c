"""Asking for a large network's rows before a step needs them."""

from typing import NamedTuple

from mfsim.engine.stepping.traversal import StepContext, Traversal
from mfsim.lanes import Index, count, first, prefetched, record


@record
class NoPrefetch(NamedTuple):
    """Where the near caches hold it all, the compiler drops that work."""

    def own_rows(self, context: StepContext, i: Index) -> None:
        pass

    def sources(self, traversal: Traversal, context: StepContext, position: int, i: Index) -> None:
        pass


@record
class Prefetch(NamedTuple):
    vectors: int

    def own_rows(self, context: StepContext, i: Index) -> None:
        """Of a later neuron."""
        for table in (context.latest, context.target, context.theta_ex) + context.variables:  # noqa: RUF005
            prefetched(table)[i + self.vectors * count(i)]

    def sources(self, traversal: Traversal, context: StepContext, position: int, i: Index) -> None:
        """The rows that one will read. They may lie anywhere and are many, so it looks less far."""
        later = i + self.vectors // 4
        if count(i) == 1 and first(later) < traversal.rows.bounds[context.module + 1]:
            frame = prefetched(traversal.order.seen(context, position + self.vectors // 4))
            traversal.inner.field(frame, later, frame[later])
