"""Asking for a large network's rows before a step needs them."""

from typing import NamedTuple

from mfsim.engine.stepping.traversal import StepContext, Traversal
from mfsim.lanes import Index, count, first, prefetched, record


@record
class NoPrefetch(NamedTuple):
    """Asks for no rows ahead, which suits a network that the near caches hold whole."""

    def own_rows(self, context: StepContext, i: Index) -> None:
        pass

    def sources(self, traversal: Traversal, context: StepContext, position: int, i: Index) -> None:
        pass


@record
class Prefetch(NamedTuple):
    vectors: int  # how far it looks ahead

    def own_rows(self, context: StepContext, i: Index) -> None:
        for table in (context.latest, context.target, context.theta_ex) + context.variables:  # noqa: RUF005
            prefetched(table)[i + self.vectors * count(i)]

    def sources(self, traversal: Traversal, context: StepContext, position: int, i: Index) -> None:
        """They are many and may lie anywhere, so it looks less far. Spans read theirs in order, and need no help."""
        ahead = self.vectors // 4
        later = i + ahead
        if count(i) == 1 and first(later) < traversal.rows.bounds[context.module + 1]:
            frame = prefetched(traversal.order.seen(context, position + ahead))
            traversal.inner.field(frame, later, frame[later])
