"""Running trials, in the /checkpoint group of an unfinished result file.

A table's rows are stored module by module, so any deal of the modules finds its share as one slab. Where the tables are
large, each rank writes its own to a file beside the result, and the result names these *parts*. Each part holds its own
name, which no other checkpoint has, so that no other file can pass for it.
"""

import math
import secrets
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import h5py
import numpy as np

from mfsim.engine.observing.trials import TrialRecords
from mfsim.engine.recording.saved_batch import SavedBatch
from mfsim.errors import InputError
from mfsim.network.computed import slabs
from mfsim.results.storage.hdf5 import creating, new_dataset, opening, read_arrays, write_arrays
from mfsim.transport import Group

IN_PARTS_FROM = 2**26  # bytes
_SLAB = 2**23  # bytes

Forms: TypeAlias = dict[str, tuple[tuple[int, ...], np.dtype]]  # the shape and type of each table, by its place


class Snapshot:
    """The saved batches of every rank. Making it, `write_parts` and `finish` are collective."""

    def __init__(self, batches: list[SavedBatch], leads: bool, world: Group) -> None:
        named = {f"batches/{batch.records.trial.min()}": batch for batch in batches}
        self._tables = {f"{name}/state/{key}": t for name, batch in named.items() for key, t in batch.tables.items()}
        self._own = {key: (table.shape, table.dtype) for key, table in self._tables.items()}
        described = world.gather((self._own, [(name, b.step, b.records) for name, b in named.items() if leads]))
        self._forms, self.records = [forms for forms, _ in described], [one for _, some in described for one in some]
        self._world, self._parts, self._arriving = world, list[Path](), self._stream(world)

    def write_parts(self, output: Path) -> None:
        """Have each rank write its own part, if the tables are large. The parts stay only if the root sees them all."""
        world, size = self._world, sum(math.prod(shape) * kind.itemsize for shape, kind in self._own.values())
        if world.size == 1 or world.total([size])[0] < IN_PARTS_FROM:
            return
        folder, token = world.broadcast((_folder(output), secrets.token_hex(4)))
        self._parts = [folder / f"{token}-{rank}.h5" for rank in range(world.size)]
        with suppress(InputError), creating(self._parts[world.rank], "checkpoint") as file:  # a part is whole or absent
            write_arrays(file, {"name": [self._parts[world.rank].name]})
            _write_tables(file, [self._own], self._pieces())
        world.barrier()
        if world.broadcast(world.rank == 0 and all(part.exists() for part in self._parts)):
            self._arriving = iter(())
        else:
            with suppress(OSError):
                self._parts[world.rank].unlink()
            self._parts = []

    def write(self, group: h5py.Group) -> None:
        """Write the records, and the tables or the names of their parts. Only the root calls this."""
        for name, step, records in self.records:
            write_arrays(group.create_group(f"{name}/records"), records._asdict() | {"step": step})
            if self._parts:
                own = (
                    part
                    for part, forms in zip(self._parts, self._forms, strict=True)
                    if f"{name}/state/frames" in forms
                )
                write_arrays(group[name], {"parts": [f"{part.parent.name}/{part.name}" for part in own]})
        _write_tables(group, self._forms, self._arriving)

    def finish(self, output: Path, *, saved: bool) -> None:
        """Take in whatever the root has not written. If the result is `saved`, older parts go, and else these."""
        deque(self._arriving, maxlen=0)
        if self._world.rank == 0:
            for part in _folder(output).glob(f"*{'[0-9a-f]' * 8}-*.h5*"):
                if (part in self._parts) != saved:
                    part.unlink(missing_ok=True)
            with suppress(OSError):
                _folder(output).rmdir()

    def _pieces(self) -> Iterator[tuple[str, np.ndarray]]:
        return ((key, table.part(rows).read()) for key, table in self._tables.items() for rows in _slabs_of(table))

    def _stream(self, world: Group) -> Iterator[tuple[str, np.ndarray]]:
        """One slab of one rank at a time, so that the root never holds the whole network."""
        pieces = self._pieces()
        for rank, count in enumerate(world.allgather(sum(len(_slabs_of(table)) for table in self._tables.values()))):
            for _ in range(count):
                if rank == world.rank or world.rank == 0:
                    piece: Any = world.to_root(next(pieces) if rank == world.rank else None, rank)
                    if world.rank == 0:
                        yield piece


def _folder(output: Path) -> Path:
    return output.resolve().with_name(f"{output.resolve().name}.parts")


def _slabs_of(table: Any) -> list[slice]:
    rows, *rest = table.shape
    return list(slabs(rows, max(1, _SLAB // (math.prod(rest) * table.dtype.itemsize + 8))))


def _write_tables(group: h5py.Group, ranks: list[Forms], pieces: Iterable[tuple[str, np.ndarray]]) -> None:
    """Write the tables of these ranks, whose pieces come in order."""
    heights, filled, datasets = Counter[str](), Counter[str](), {}
    for forms in ranks:
        heights.update({key: shape[0] for key, (shape, _) in forms.items()})
    for key, piece in pieces:
        if key not in datasets:
            datasets[key] = new_dataset(group, key, (heights[key], *piece.shape[1:]), piece.dtype)
        datasets[key][filled[key] : filled[key] + len(piece)] = piece
        filled[key] += len(piece)


class Slab(NamedTuple):
    """Some rows of the datasets or arrays in `stack`, as if they lay one under another."""

    stack: list[Any]
    first: int
    end: int

    @classmethod
    def of(cls, *stack: Any) -> "Slab":
        return cls(list(stack), 0, sum(map(len, stack)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.end - self.first, *self.stack[0].shape[1:]

    @property
    def dtype(self) -> np.dtype:
        return self.stack[0].dtype

    def part(self, rows: slice) -> "Slab":
        return self._replace(first=self.first + rows.start, end=self.first + rows.stop)

    def read(self) -> np.ndarray:
        tops = np.cumsum([0, *map(len, self.stack)]).tolist()
        within = ((table, self.first - top, self.end - top) for table, top in zip(self.stack, tops, strict=False))
        return np.concatenate(
            [table[max(0, first) : end] for table, first, end in within if end > 0 and first < len(table)]
        )


def read_batch(group: h5py.Group, output: Path, reading: ExitStack) -> SavedBatch:
    """Read a batch with the tables of the whole network, which last until the file and `reading` close."""
    records, states = read_arrays(group["records"]), [group["state"]] if "state" in group else []
    for name in group["parts"].asstr()[()] if "parts" in group else ():
        if not (part := output.resolve().parent / name).exists():
            raise InputError(f"cannot resume {output}: {part}, which is part of its checkpoint, is missing")
        file = reading.enter_context(opening(part))
        if not _belongs_to(group.file, file, part.name):
            raise InputError(f"cannot resume {output}: {part} is not the part that its checkpoint wrote there")
        states.append(file[group.name.removeprefix("/checkpoint")]["state"])
    tables = {name: Slab.of(*(state[name] for state in states)) for name in states[0]}
    return SavedBatch(int(records.pop("step")), TrialRecords(**records), tables)


def _belongs_to(result: h5py.File, part: h5py.File, name: str) -> bool:
    """The parts of format 2 hold no name, so only their kind and their format can be told."""
    if (part.attrs["kind"], part.attrs["format_version"]) != ("checkpoint", result.attrs["format_version"]):
        return False
    return "name" not in part or part["name"].asstr()[0] == name


def share_of(batch: SavedBatch, own: SavedBatch, team: Group, *, lazily: bool) -> SavedBatch:
    """Collective. This rank's rows of each table of `batch`, which are as many as its `own` tables have."""
    heights = team.allgather({name: table.shape[0] for name, table in own.tables.items()})
    tables = {}
    for name, height in heights[team.rank].items():
        first = sum(earlier[name] for earlier in heights[: team.rank])
        slab = batch.tables[name].part(slice(first, first + height))
        tables[name] = slab if lazily else Slab.of(slab.read())
    return batch._replace(tables=tables)
