"""Which module each neuron belongs to. Regular layouts are formulas, and take no memory for each neuron."""

import math
from abc import ABC, abstractmethod
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np

from mfsim.network.computed import Computed, slabs


class Layout(Computed, ABC):
    """Indexed by neurons, it gives their modules."""

    count: int
    convex: ClassVar[bool] = True  # whether a straight line of a board that ends in one module lies wholly in it

    def __init__(self, size: int, count: int) -> None:
        super().__init__(size, self._modules, np.int32)
        self.count = count

    @abstractmethod
    def _modules(self, neurons: np.ndarray) -> np.ndarray: ...

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray:
        """The number of neurons in each module."""

    @abstractmethod
    def neurons_of(self, modules: range) -> np.ndarray:
        """Module by module, and rising within each, as int32."""


class Blocks(Layout):
    """Runs of consecutive sites."""

    def __init__(self, size: int, count: int, site: int = 1) -> None:
        super().__init__(size, count)
        self._site, self._sites = site, size // site

    def _modules(self, neurons: np.ndarray) -> np.ndarray:
        return neurons.astype(np.int64) // self._site * self.count // self._sites

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(_edges(self._sites, self.count)) * self._site

    def neurons_of(self, modules: range) -> np.ndarray:
        first, end = _edges(self._sites, self.count)[[modules.start, modules.stop]] * self._site
        return np.arange(first, end, dtype=np.int32)


class Boxes(Layout):
    """A board or lattice with each axis cut into even parts. Neurons and boxes are both numbered in C order."""

    def __init__(self, sides: tuple[int, ...], cuts: tuple[int, ...]) -> None:
        super().__init__(math.prod(sides), math.prod(cuts))
        self.sides, self.cuts = sides, cuts

    def _modules(self, neurons: np.ndarray) -> np.ndarray:
        places = zip(np.unravel_index(neurons, self.sides), self.cuts, self.sides, strict=True)
        return np.ravel_multi_index([place * cut // side for place, cut, side in places], self.cuts)

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        return list(map(_edges, self.sides, self.cuts))

    @cached_property
    def sizes(self) -> np.ndarray:
        return reduce(np.multiply.outer, map(np.diff, self._edges)).ravel()

    def neurons_of(self, modules: range) -> np.ndarray:
        boxes = []
        for module in modules:
            neurons = np.zeros((), np.int32)
            for side, edges, k in zip(self.sides, self._edges, np.unravel_index(module, self.cuts), strict=True):
                neurons = np.add.outer(neurons * np.int32(side), np.arange(edges[k], edges[k + 1], dtype=np.int32))
            boxes.append(neurons.ravel())
        return boxes[0] if len(boxes) == 1 else np.concatenate(boxes)


class Listed(Layout):
    """A layout that an array gives, with a module for each site. The array may be mapped from a file."""

    convex = False

    def __init__(self, modules: np.ndarray, site: int = 1) -> None:
        super().__init__(len(modules) * site, 1 + max(int(modules[slab].max()) for slab in slabs(len(modules))))
        self._listed, self._site = modules, site

    def _modules(self, neurons: np.ndarray) -> np.ndarray:
        return self._listed[neurons // self._site]

    @cached_property
    def sizes(self) -> np.ndarray:
        return sum(
            (np.bincount(self[slab], minlength=self.count) for slab in slabs(len(self))), np.zeros(self.count, int)
        )

    def neurons_of(self, modules: range) -> np.ndarray:
        found = [
            slab.start + np.flatnonzero((self[slab] >= modules.start) & (self[slab] < modules.stop))
            for slab in slabs(len(self))
        ]
        neurons = np.concatenate(found, dtype=np.int32)
        return neurons[np.argsort(self[neurons], kind="stable")]


def _edges(length: int, parts: int) -> np.ndarray:
    """The edges of the parts, where item i falls in part number ⌊i · parts / length⌋."""
    return -(-np.arange(parts + 1) * length // parts)
