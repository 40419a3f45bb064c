"""Neurons with several outputs, each of which has its own field under the same W.

To the share and to the exchange they are sites of k neurons under W ⊗ I, so output c of neuron i has the number
k i + c. Each term splits itself once for each output, and sees only that output's rows.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from mfsim.lanes import Index, Lanes, Table, first
from mfsim.network.rows import PADDING
from mfsim.network.share import Share
from mfsim.network.term import Influence, Nothing, Operator, operator


@dataclass(frozen=True)
class ForEachOutput:
    """What is known of each neuron, by the numbers of its outputs."""

    by_neuron: Any
    outputs: int

    def __len__(self) -> int:
        return len(self.by_neuron) * self.outputs

    def __getitem__(self, numbers: np.ndarray) -> np.ndarray:
        return self.by_neuron[numbers // self.outputs]


def with_rows_for_each(neurons: np.ndarray, owners: np.ndarray, outputs: int, span: int) -> tuple[np.ndarray, ...]:
    """Each row's number and module, where the outputs of a neuron, or of a span, follow each other."""
    spans = neurons.reshape(-1, 1, span)
    numbers = np.where(spans == PADDING, PADDING, spans * outputs + np.arange(outputs)[:, None])
    return numbers.ravel(), np.repeat(owners.reshape(-1, span), outputs, axis=0).ravel()


class OneOutput(Share):
    """A share as if its neurons had this output alone. The rows that a term claims are those of the whole share."""

    def __init__(self, whole: Share, output: int, outputs: int) -> None:
        vars(self).update({field.name: getattr(whole, field.name) for field in fields(whole)})
        self.frame, self.theta_ex, self.ghosts = whole.frame, whole.theta_ex, whole.ghosts
        self.neurons = np.where(whole.neurons % outputs == output, whole.neurons // outputs, PADDING)
        self.module_of = whole.module_of.by_neuron  # type: ignore[attr-defined]
        self._whole, self._output, self._outputs = whole, output, outputs

    def listen(self, listeners: np.ndarray | int, neurons: np.ndarray) -> np.ndarray:
        return self._whole.listen(listeners, neurons * np.int64(self._outputs) + self._output)


def split_for_each(term: Influence, shares: list[Share]) -> tuple[Operator, Operator]:
    """The inner and the outer operator, given the share of each output."""
    parts = term.split(shares[0])
    if len(shares) == 1:
        return parts
    mine = (shares[0].neurons != PADDING).astype(np.uint8)
    inner, outer = (
        own if isinstance(own, Nothing) else ByOutput(mine, own, rest)
        for own, rest in zip(parts, split_for_each(term, shares[1:]), strict=True)
    )
    return inner, outer


@operator
class ByOutput(NamedTuple):
    is_first: Table
    first: Operator
    rest: Operator

    def prepare(self, source: Table, target: Table, theta_ex: Table, module: int) -> None:
        self.first.prepare(source, target, theta_ex, module)
        self.rest.prepare(source, target, theta_ex, module)

    def field(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.first.field(source, i, total) if self.is_first[first(i)] else self.rest.field(source, i, total)

    def add(self, frame: Table, i: Index, x: Lanes) -> None:
        if self.is_first[first(i)]:
            self.first.add(frame, i, x)
        else:
            self.rest.add(frame, i, x)

    def surplus(self, source: Table, i: Index, total: Lanes) -> Lanes:
        return self.first.surplus(source, i, total) if self.is_first[first(i)] else self.rest.surplus(source, i, total)
