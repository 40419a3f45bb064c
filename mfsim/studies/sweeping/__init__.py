"""Sweeps. `plan_sweep`, `open_output`, `run_point` and `merge` are the stages, which need not share a process."""

import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from mfsim.config import Source, read_tables
from mfsim.errors import InputError, Interrupted
from mfsim.results.files import reserved
from mfsim.results.loading import load
from mfsim.results.points import MISSING
from mfsim.results.shelf import Shelf
from mfsim.results.sweep import Sweep
from mfsim.studies.sweeping.planning import Plan, Point, plan_sweep
from mfsim.studies.sweeping.point import run_point
from mfsim.studies.sweeping.store import merge, open_output
from mfsim.studies.sweeping.workers import run_here, run_on
from mfsim.transport import Group, world
from mfsim.transport.spawn import needs_launch

__all__ = ["Plan", "Point", "carry_out", "merge", "open_output", "plan_sweep", "run_point", "sweep"]

Reporter = Callable[[tuple[int, int]], None]


def sweep(
    config: Source = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    ranks: int | None = None,
    comm: Any = None,
    resume: bool = False,
    force: bool = False,
    progress: Reporter | None = None,
    **sections: Any,
) -> Sweep:
    """Run every point of the config's [sweep] section, and return the result on every rank.

    The arguments are those of `mfsim.run`, such as `sweep={"exchange.t_com": [0, 0.3], "ranks": [1, 2]}`, but:

    Args:
        ranks: How many processes share the points that are not timed; by default one for each core.
        resume: Run only the points that `out` lacks.
        progress: Called on rank 0 with the points that have ended and the number of all.

    Raises:
        InputError: The settings or the files of some point are wrong. No point has started.
        Interrupted: A signal stopped the sweep, and `out` holds its finished points.
    """
    if resume and out is None:
        raise InputError("to resume, name the sweep's file as the output (-o)")
    tables, group = read_tables(config, overrides, **sections), world(comm)
    plan = group.from_root(lambda: plan_sweep(tables, overrides))
    with ExitStack() as cleanup:
        output = Path(out) if out else group.from_root(lambda: _scratch(cleanup))
        carry_out(plan, output, group, ranks, resume, force, progress)
        result = group.from_root(lambda: load(output))
    if out is None:
        result.path = None
    return result


def _scratch(cleanup: ExitStack) -> Path:
    """In the working folder if possible, since other hosts are likelier to share that than /tmp."""
    folder = Path.cwd() if os.access(Path.cwd(), os.W_OK) else None
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".mfsim-", dir=folder))) / "sweep.h5"


def carry_out(
    plan: Plan,
    output: Path,
    group: Group,
    workers: int | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Reporter | None = None,
) -> Sweep:
    """Collective. Run the points that `output` lacks, and return the sweep without its arrays."""
    needs_launch(workers, group if group.size > 1 else None)
    with ExitStack() as cleanup:
        group.from_root(lambda: _take_over(output, resume or force, cleanup))
        left = group.from_root(lambda: open_output(plan, output, resume=resume, force=force))
        points, total = [plan.points[k] for k in left], len(plan.points)

        def tick() -> None:
            if progress and group.rank == 0:
                progress((total - len(left) + Shelf(output).count(), total))

        with suppress(Interrupted):
            if points and group.size > 1:
                run_on(group, points, output, tick)
            elif points:
                run_here(points, output, workers, tick)
        result = group.from_root(lambda: merge(output))
    if missing := sum(record.status == MISSING for record in result.records):
        raise Interrupted(f"stopped with {missing} of {total} points to go. To do them, add --resume -o {output}")
    return result


def _take_over(output: Path, replace: bool, cleanup: ExitStack) -> None:
    cleanup.enter_context(reserved(output, replace=replace))
    Shelf(output).tidy()
