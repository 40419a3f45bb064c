"""Batches under way, in the /checkpoint group of an unfinished result file.

A table's rows are stored module by module, so any deal of the modules finds its share as one slab.
"""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from mfsim.config import Tables
from mfsim.engine.batch import Batch
from mfsim.engine.runner import Crew, Runner
from mfsim.errors import InputError
from mfsim.results.hdf5 import read_arrays, write_arrays
from mfsim.results.run import Run
from mfsim.transport import Group

_MAY_GROW = "run.trials", "run.t_max"
_MAY_CHANGE = "output.checkpoint_every", "exchange.stagger"


def check_resumable(saved: Run, config: Tables, inputs: dict[str, str]) -> None:
    """Refuse to continue a run whose settings or input files have changed."""
    old, new = _flat(saved.config), _flat(config)
    old_inputs = saved.provenance["inputs"]
    refusal = f"cannot resume {saved.path}: {{}}. Restore it, or start afresh with --force and without --resume."
    for key in sorted(old_inputs.keys() | inputs.keys()):
        if old_inputs.get(key) != inputs.get(key):
            raise InputError(refusal.format(f"the file of {key} is not the one that it ran on"))
    for key in sorted((old.keys() | new.keys()) - inputs.keys() - {*_MAY_CHANGE}):
        before, now = old.get(key), new.get(key)
        if now < before if key in _MAY_GROW else now != before:  # type: ignore[operator]
            raise InputError(refusal.format(f"{key} was {before!r:.60}, and is now {now!r:.60}"))


def _flat(tables: Tables) -> dict[str, Any]:
    sections = {name: section for name, section in tables.items() if isinstance(section, dict)}
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}


class Snapshot:
    """The batches under way on every rank. Making it and draining `pieces` are both collective."""

    def __init__(self, runners: list[Runner], world: Group) -> None:
        tables = [
            (str(runner.trials.start), name, table, rows, runner.batch.running)
            for runner in runners
            for name, (table, rows) in runner.batch.lasting_tables().items()
        ]
        self._shapes = world.gather(
            [
                (batch, name, (len(rows), table.shape[1], len(lanes)), table.dtype)
                for batch, name, table, rows, lanes in tables
            ]
        )
        books = [_book(runner) for runner in runners if runner.ledger]
        self.pieces = self._stream(books, tables, max(world.allgather(len(tables))), world)

    @staticmethod
    def _stream(books: list[Any], tables: list[Any], rounds: int, world: Group) -> Iterator[tuple[str, Any]]:
        """One ledger or table of one rank at a time, so that the root never holds the whole network."""
        yield from ((f"{book['trials'][0]}/ledger", book) for some in world.stream(books) for book in some)
        for k in range(rounds):
            piece = None
            if k < len(tables):
                batch, name, table, rows, lanes = tables[k]
                piece = f"{batch}/state/{name}", _by_row(table, rows, lanes)
            yield from filter(None, world.stream(piece))

    def write(self, group: h5py.Group) -> None:
        """On the root."""
        heights: dict[str, int] = {}
        forms = {}
        for batch, name, (rows, *rest), dtype in (table for tables in self._shapes for table in tables):
            key = f"{batch}/state/{name}"
            heights[key], forms[key] = heights.get(key, 0) + rows, (rest, dtype)
        datasets = {
            key: group.create_dataset(key, (heights[key], *rest), dtype) for key, (rest, dtype) in forms.items()
        }
        filled = dict.fromkeys(datasets, 0)
        for key, piece in self.pieces:
            if key in datasets:
                datasets[key][filled[key] : filled[key] + len(piece)] = piece
                filled[key] += len(piece)
            else:
                write_arrays(group.create_group(key), piece)


def _by_row(table: np.ndarray, rows: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    """(tiles, ring, rows, width) as (rows, ring, lanes)."""
    by_row = np.asarray(table).transpose(2, 1, 0, 3)[rows].reshape(len(rows), table.shape[1], -1)
    return by_row if len(lanes) == by_row.shape[2] else by_row.take(lanes, axis=2)


def _book(runner: Runner) -> dict[str, Any]:
    batch = runner.batch
    place = {"trials": [runner.trials.start, runner.trials.stop], "step": batch.step}
    return runner.ledger.saved(batch.running) | place | {"running": batch.trial_of[batch.running]}


def trials_of(group: h5py.Group) -> range:
    return range(*group["ledger/trials"][()])


def restore(crew: Crew, group: h5py.Group) -> Runner:
    """One saved batch, on every rank of a team."""
    running = group["ledger/running"][()]
    batch = Batch(crew.machine, running, int(group["ledger/step"][()]))
    tables = batch.lasting_tables()
    heights = crew.machine.team.allgather({name: len(rows) for name, (_, rows) in tables.items()})
    for name, (table, rows) in tables.items():
        first = sum(height[name] for height in heights[: crew.machine.team.rank])
        saved = group[f"state/{name}"][first : first + len(rows)]
        for tile, start in enumerate(range(0, len(running), table.shape[-1])):
            lanes = saved[:, :, start : start + table.shape[-1]]
            table[tile][:, rows, : lanes.shape[2]] = lanes.transpose(1, 0, 2)
    runner = Runner(crew, trials_of(group), batch)
    if runner.ledger:
        runner.ledger.restore(read_arrays(group["ledger"]), len(batch.state.frames))
    return runner
