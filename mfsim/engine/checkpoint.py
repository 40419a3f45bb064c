"""Running trials, in the /checkpoint group of an unfinished result file.

A table's rows are stored module by module, so any deal of the modules finds its share as one slab.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import h5py
import numpy as np

from mfsim.engine.team import SavedBatch, Team
from mfsim.engine.trials import TrialRecords
from mfsim.results.hdf5 import new_dataset, read_arrays, write_arrays
from mfsim.transport import Group


class Snapshot:
    """The saved batches of every rank. Making it and draining `pieces` are both collective."""

    def __init__(self, batches: list[SavedBatch], leads: bool, world: Group) -> None:
        names = [f"batches/{batch.records.trial.min()}" for batch in batches]
        tables = {
            f"{name}/state/{key}": t for name, b in zip(names, batches, strict=True) for key, t in b.tables.items()
        }
        records = [(name, batch.step, batch.records) for name, batch in zip(names, batches, strict=True) if leads]
        described = world.gather(({key: (table.shape, table.dtype) for key, table in tables.items()}, records))
        self._forms, self.records = [forms for forms, _ in described], [one for _, some in described for one in some]
        self.pieces = self._stream(list(tables.items()), max(world.allgather(len(tables))), world)

    @staticmethod
    def _stream(tables: list[tuple[str, Any]], rounds: int, world: Group) -> Iterator[tuple[str, np.ndarray]]:
        """One table of one rank at a time, so that the root never holds the whole network."""
        for k in range(rounds):
            yield from filter(None, world.stream((tables[k][0], tables[k][1].read()) if k < len(tables) else None))

    def write(self, group: h5py.Group) -> None:
        """On the root."""
        for name, step, records in self.records:
            write_arrays(group.create_group(f"{name}/records"), records._asdict() | {"step": step})
        heights, filled, datasets = Counter[str](), Counter[str](), {}
        for forms in self._forms:
            heights.update({key: shape[0] for key, (shape, _) in forms.items()})
        for key, piece in self.pieces:
            if key not in datasets:
                datasets[key] = new_dataset(group, key, (heights[key], *piece.shape[1:]), piece.dtype)
            datasets[key][filled[key] : filled[key] + len(piece)] = piece
            filled[key] += len(piece)


class Slab(NamedTuple):
    """Some rows of a dataset or an array."""

    table: Any
    first: int
    end: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.end - self.first, *self.table.shape[1:]

    @property
    def dtype(self) -> np.dtype:
        return self.table.dtype

    def read(self) -> np.ndarray:
        return self.table[self.first : self.end]


def read_batch(group: h5py.Group) -> SavedBatch:
    """With the tables of the whole network, which last while the file is open."""
    records = read_arrays(group["records"])
    return SavedBatch(int(records.pop("step")), TrialRecords(**records), dict(group["state"]))


def share_of(batch: SavedBatch, team: Team, *, lazily: bool) -> SavedBatch:
    """Collective. This rank's rows of each table."""
    heights = team.group.allgather({name: table.shape[0] for name, table in team.saved().tables.items()})
    tables = {}
    for name, height in heights[team.group.rank].items():
        first = sum(earlier[name] for earlier in heights[: team.group.rank])
        slab = Slab(batch.tables[name], first, first + height)
        tables[name] = slab if lazily else Slab(slab.read(), 0, height)
    return batch._replace(tables=tables)
