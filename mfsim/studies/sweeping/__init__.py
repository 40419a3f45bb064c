"""Sweeps. `plan_sweep`, `open_output`, `run_point` and `merge` are the stages, which need not share a process."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from mfsim.config import Source
from mfsim.config.collective import read_together
from mfsim.errors import InputError, Interrupted
from mfsim.memory import require_memory
from mfsim.progress import counting, shown_in_notebooks
from mfsim.results.analysis.points import MISSING
from mfsim.results.files.outputs import CannotWrite, Reservation, refuse_to_overwrite, reserved
from mfsim.results.loading import load
from mfsim.results.storage.spool import PointSpool
from mfsim.results.sweep import Sweep
from mfsim.studies.slurm_queue import refuse_while_queued
from mfsim.studies.sweeping.axes import RANKS_PER_NODE
from mfsim.studies.sweeping.planning import Point, SweepPlan, plan_sweep
from mfsim.studies.sweeping.point import run_point
from mfsim.studies.sweeping.store import merge, open_output, read
from mfsim.studies.sweeping.workers import run_here, run_on
from mfsim.transport import Group, world
from mfsim.transport.spawn import needs_launch, shared_folder

__all__ = [
    "Point",
    "SweepPlan",
    "carry_out",
    "merge",
    "open_output",
    "plan_sweep",
    "run_point",
    "sweep",
    "what_is_left",
]

Reporter = Callable[[tuple[int, int]], None]


@shown_in_notebooks(counting("points"))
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
        InputError: The settings or the files of some point are wrong. No point has started. Or the disk is full.
        Interrupted: A signal stopped the sweep, and `out` holds its finished points. So does the error's `result`.
    """
    if resume and out is None:
        raise InputError("to resume, name the sweep's file as `out`")
    group = world(comm)
    tables = read_together(group, config, overrides, **sections)
    plan = group.from_root(lambda: plan_sweep(tables, overrides, Path(out) if out and resume else None))
    results = sum(point.result_memory for point in plan.points)
    advice = "Keep no final states, or use the command `mfsim sweep`, which leaves them in its file."
    group.from_root(lambda: require_memory(results, "the result of this sweep", advice))
    if out and isinstance(config, str | Path):
        group.from_root(lambda: refuse_to_overwrite(Path(out), {"the config": Path(config)}))
    full_disk = None
    with ExitStack() as cleanup:
        output = Path(out) if out else group.from_root(lambda: cleanup.enter_context(shared_folder()) / "sweep.h5")
        try:
            carry_out(plan, output, group, ranks, resume, force, progress)
        except KeyboardInterrupt:  # a second Ctrl-C, which does not wait for the workers
            if out or group.size > 1 or not output.exists():
                raise
        except CannotWrite as error:
            if out or not group.broadcast(output.exists()):
                raise
            full_disk = CannotWrite(f"{error.__cause__ or error} The finished points are in this error's `result`.")
        result = group.from_root(lambda: load(output))
    if not out:
        _forget_file(result)
    if full_disk and what_is_left(result):
        full_disk.result = result
        raise full_disk
    if left := what_is_left(result):
        advice = f"resume=True continues it from {out}" if out else "the others are in this error's `result`"
        interruption = Interrupted(f"{left}; {advice}")
        interruption.result = result
        raise interruption
    return result


def _forget_file(result: Sweep) -> None:
    result.path = None
    for run in filter(None, result.points):
        run.path = run.summary["output"] = None
    for record in result.records:
        record.summary.pop("output", None)


def what_is_left(result: Sweep) -> str | None:
    """Say what is left, if the sweep has stopped early."""
    missing = sum(record.status == MISSING for record in result.records)
    return f"stopped with {missing} of {len(result)} points to go" if missing else None


def carry_out(
    plan: SweepPlan,
    output: Path,
    group: Group,
    workers: int | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Reporter | None = None,
) -> Sweep:
    """Collective. Run the points that `output` lacks, until told to stop. Returns the sweep without arrays."""
    if RANKS_PER_NODE in plan.outline.axes:
        raise InputError(f"only Slurm can place the ranks as {RANKS_PER_NODE} asks. Use `mfsim sweep --slurm`.")
    needs_launch(workers, group if group.size > 1 else None)
    with ExitStack() as cleanup:
        reservations = []  # The root alone has one.
        group.from_root(lambda: reservations.append(_take_over(output, resume or force, cleanup)))
        left = group.from_root(lambda: open_output(plan, output, resume=resume, force=force))
        points, total = [plan.points[k] for k in left], len(plan.points)

        def tick() -> None:
            if progress and group.rank == 0:
                progress((total - len(left) + PointSpool(output).count(), total))

        try:
            with suppress(Interrupted):
                if points and group.size > 1:
                    run_on(group, points, output, tick)
                elif points:
                    run_here(points, output, workers, tick)
            return group.from_root(lambda: _merge_own(plan, output, reservations[0]))
        except CannotWrite as error:
            raise CannotWrite(f"{error} The sweep has stopped, and can be resumed with the points it has.") from error


def _take_over(output: Path, replace: bool, cleanup: ExitStack) -> Reservation:
    """Reserve the output and its spool until `cleanup` closes, and leave nothing of killed workers in the spool."""
    reservation = cleanup.enter_context(reserved(output, replace=replace))
    refuse_while_queued(output)

    def tidy() -> None:
        if reservation.is_held():
            PointSpool(output).tidy()

    tidy()
    cleanup.callback(tidy)
    return reservation


def _merge_own(plan: SweepPlan, output: Path, reservation: Reservation) -> Sweep:
    """Merging into another sweep's file would discard this one's points."""
    if not (reservation.is_held() and output.exists() and read(output, bundles=[]).outline.keys == plan.outline.keys):
        raise InputError(
            f"another program has taken over, replaced or removed {output}. This sweep's new points are kept in "
            f"{PointSpool(output).folder}, where resuming finds them once no other file has that name."
        )
    return merge(output)
