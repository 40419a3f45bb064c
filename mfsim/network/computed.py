"""Arrays that are as long as the network, and so are worked out a few entries at a time and never stored."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

SLAB = 2**16  # entries worked on at a time, so that temporaries stay in the cache


class Computed(NDArrayOperatorsMixin):
    """Index it with an array or a slice. Arithmetic with numbers gives another; `np.asarray` writes it out."""

    ndim = 1

    def __init__(self, size: int, at: Callable[[np.ndarray], np.ndarray], dtype: DTypeLike = float) -> None:
        self.shape, self.dtype, self._at = (size,), np.dtype(dtype), at
        self.constant: Any = None  # the value of every entry, where they are known to be alike

    @staticmethod
    def full(size: int, value: float) -> "Computed":
        same = Computed(size, lambda places: np.full(places.shape, value), np.asarray(value).dtype)
        same.constant = value
        return same

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, places: Any) -> Any:
        places = np.arange(*places.indices(len(self))) if isinstance(places, slice) else np.asarray(places)
        return np.asarray(self._at(places.ravel()), self.dtype).reshape(places.shape)[()]

    def __iter__(self) -> Iterator[Any]:
        return (value for slab in slabs(len(self)) for value in self[slab])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        whole = np.empty(len(self), dtype or self.dtype)
        for slab in slabs(len(self)):
            whole[slab] = self[slab]
        return whole

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        lazy = [isinstance(operand, Computed) for operand in operands]
        if (
            method != "__call__"
            or options
            or any(np.ndim(x) for x, is_lazy in zip(operands, lazy, strict=True) if not is_lazy)
        ):
            return getattr(function, method)(
                *(np.asarray(x) if isinstance(x, Computed) else x for x in operands), **options
            )

        def at(places: np.ndarray) -> np.ndarray:
            return function(*(x[places] if isinstance(x, Computed) else x for x in operands))

        if all(x.constant is not None for x in operands if isinstance(x, Computed)):
            return Computed.full(len(self), at(np.zeros(1, int))[0])
        return Computed(len(self), at, at(np.zeros(1, int)).dtype)

    def any(self) -> bool:
        return any(self[slab].any() for slab in slabs(len(self) if self.constant is None else 1))


ByNeuron: TypeAlias = Any  # a NumPy array, or a Computed one


def slabs(size: int, length: int = SLAB) -> Iterator[slice]:
    return (slice(start, min(start + length, size)) for start in range(0, size, length))
