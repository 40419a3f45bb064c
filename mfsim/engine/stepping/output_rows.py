"""How the outputs of one neuron lie in the rows. Several follow each other, a row or a span apart."""

from typing import NamedTuple, Protocol

from mfsim.engine.stepping.neuron import field_of
from mfsim.engine.stepping.traversal import OneOrSeveral, StepContext
from mfsim.lanes import Index, Lanes, Table, count, first, like, record
from mfsim.network.term import Operator


class OutputRows(Protocol):
    def of(self, frame: Table, i: Index) -> OneOrSeveral:
        """The outputs of the neuron whose first row is i, in the form that its rule takes."""

    def in_row(self, outputs: OneOrSeveral, i: Index) -> Lanes:
        """The one of a neuron's outputs that belongs in row i."""

    def first_row(self, i: Index) -> Index:
        """The first row of the neuron that row i belongs to."""


@record
class OnlyOutput(NamedTuple):
    def of(self, frame: Table, i: Index) -> Lanes:
        return frame[i]

    def in_row(self, outputs: Lanes, i: Index) -> Lanes:
        return outputs

    def first_row(self, i: Index) -> Index:
        return i


@record
class NoOutputs(NamedTuple):
    """The end of a chain of `OneMoreOutput`."""

    def size(self) -> int:
        return 0

    def of(self, frame: Table, i: Index) -> tuple[()]:
        return ()

    def fields(self, inner: Operator, context: StepContext, seen: Table, i: Index) -> tuple[()]:
        return ()


@record
class OneMoreOutput(NamedTuple):
    """Several outputs are a chain of these, so that the compiler knows their number."""

    rest: "OneMoreOutput | NoOutputs"

    def size(self) -> int:
        return 1 + self.rest.size()

    def of(self, frame: Table, i: Index) -> tuple[Lanes, ...]:
        return (frame[i],) + self.rest.of(frame, i + count(i))  # noqa: RUF005

    def fields(self, inner: Operator, context: StepContext, seen: Table, i: Index) -> tuple[Lanes, ...]:
        own = field_of(inner, context, seen, i)
        return (own,) + self.rest.fields(inner, context, seen, i + count(i))  # noqa: RUF005

    def in_row(self, outputs: tuple[Lanes, ...], i: Index) -> Lanes:
        return outputs[first(i) // count(i) % len(outputs)]

    def first_row(self, i: Index) -> Index:
        return like(i, first(i) - first(i) % (self.size() * count(i)))


def several_outputs(outputs: int) -> OneMoreOutput:
    return OneMoreOutput(several_outputs(outputs - 1) if outputs > 1 else NoOutputs())


def output_rows(outputs: int) -> OutputRows:
    """The rows of neurons that have so many outputs."""
    return OnlyOutput() if outputs == 1 else several_outputs(outputs)
