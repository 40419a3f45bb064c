"""One run, from its config to its file."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from mfsim.config import Config, Source, Tables
from mfsim.config.collective import read_together
from mfsim.config.files import InputWatch, input_files
from mfsim.config.recording import repeatable
from mfsim.engine.job.earlier_run import is_result_file
from mfsim.engine.job.job import Job
from mfsim.engine.recording.session import Progress, Session
from mfsim.engine.simulation import Simulation
from mfsim.errors import InputError, Interrupted
from mfsim.memory import refusing_excess
from mfsim.progress import counting, shown_in_notebooks
from mfsim.results.files.outputs import is_same_file, refuse_to_overwrite, reserved, tidied_after
from mfsim.results.loading import load
from mfsim.results.run import Run
from mfsim.results.storage.hdf5 import opening, read_run
from mfsim.settings import locate
from mfsim.studies.first_sample import FirstSample
from mfsim.studies.prepare import prepare
from mfsim.studies.resuming import as_begun, begun_with, check_resumable, plugin_rules, settings_of
from mfsim.transport import Group, world
from mfsim.transport.relay import reporting_on_ranks
from mfsim.transport.signals import stop_requests
from mfsim.transport.spawn import needs_launch
from mfsim.version import __version__


@shown_in_notebooks(counting("trials"))
def run(
    config: Source = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    ranks: int | None = None,
    comm: Any = None,
    resume: bool = False,
    force: bool = False,
    progress: Callable[[Progress], None] | None = None,
    **sections: Any,
) -> Run:
    """Run a network, and return the result on every rank.

    Args:
        config: A TOML file, or a mapping of the same form. Arrays and SciPy matrices may stand in for files.
        overrides: Single settings, such as `{"exchange.t_com": 0.3}`.
        out: An HDF5 file for the result and for checkpoints. Without one, nothing is written.
        ranks: Start this many MPI ranks.
        comm: Or use this mpi4py communicator. Under a launcher, the default is all of its ranks.
        resume: Continue the run in `out`, if there is one.
        force: Replace `out` if it exists.
        progress: Called on rank 0 about twice a second, or with `ranks` here, from a thread. A notebook shows a bar
            by default.
        sections: Settings by section, such as `problem={"kind": "queens", "n": 16}`.

    Raises:
        InputError: The settings or the files are wrong.
        Interrupted: A signal stopped the run, and `out` holds a checkpoint.
    """
    launch = needs_launch(ranks, comm)
    group = Group() if launch else world(comm)
    tables = read_together(group, config, overrides, **sections)
    if out and isinstance(config, str | Path):
        group.from_root(lambda: refuse_to_overwrite(Path(out), {"the config": Path(config)}))
    if launch:
        with tidied_after(None if out is None else Path(out)):
            result = reporting_on_ranks(ranks, _whole_run, tables, None, out, resume, force, progress=progress)
    else:
        result = _whole_run(tables, group, out, resume, force, progress)
    return replace(result, config=repeatable(result.config, tables))


def _whole_run(
    tables: Tables,
    comm: Any,
    out: str | Path | None,
    resume: bool,
    force: bool,
    progress: Callable[[Progress], None] | None = None,
) -> Run:
    group = world(comm)
    result = execute(tables, group, None if out is None else Path(out), resume, force, progress)
    if out and not result.summary["complete"]:
        raise Interrupted(f"the run stopped early; resume=True continues it from {name_to_resume(result, Path(out))}")
    path = result.path
    return group.from_root(lambda: load(path)) if path else result


def execute(
    tables: Tables,
    group: Group,
    output: Path | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Run:
    """Do the work of `run` on the ranks of `group`. A run that goes to a file comes back without its arrays."""
    with group.together(), refusing_excess(), stop_requests(listen=output is not None) as stop, ExitStack() as cleanup:
        session = Session(output, stop=stop, progress=progress)
        # No name is bound to the job, so that only a team's leader goes on holding the instance.
        result = Simulation(_open(tables, group, session, resume, force, cleanup), group, session, cleanup).run()
        return group.from_root(lambda: result.without_arrays() if output else result)


def _open(tables: Tables, group: Group, session: Session, resume: bool, force: bool, cleanup: ExitStack) -> Job:
    session.output, saved = group.from_root(lambda: _claim(tables, session, resume, force, cleanup))
    with group.agreed():
        if saved and begun_with(saved) != session.begun_with:
            session.begun_with = begun_with(saved)
            tables = as_begun(tables, settings_of(saved.config), session.begun_with, saved.provenance["inputs"])
        config = Config.parse(tables)
        files = input_files(config)
        session.watch = InputWatch(files)
        if session.output and not saved:
            refuse_to_overwrite(session.output, files)
    modules = saved.summary["modules"] if saved else None
    job = prepare(config, group, modules, resumed=session.output if saved else None)
    if session.output:
        session.resume = saved is not None
        session.rules = plugin_rules(job)
        session.inputs = group.from_root(job.config.fingerprints)
    with group.agreed():
        session.watch.check_all()
    if saved:
        group.from_root(lambda: check_resumable(saved, config, job.config, session.inputs, session.rules))
    if saved and saved.provenance["mfsim_version"] != __version__:
        first_sample = group.from_root(lambda: _first_sample_in(saved))
        first_sample.check_repeated_by(job, group, saved.provenance["mfsim_version"])
    return job


def _first_sample_in(saved: Run) -> FirstSample:
    assert saved.path is not None
    with opening(saved.path) as file:
        return FirstSample.of(read_run(file, lazily=True))


def simulate(job: Job, group: Group | None = None) -> Run:
    """Run a prepared job in memory."""
    group = group or Group()
    with ExitStack() as cleanup:
        return group.broadcast(Simulation(job, group, Session(), cleanup).run())


def _claim(
    tables: Tables, session: Session, resume: bool, force: bool, cleanup: ExitStack
) -> tuple[Path | None, Run | None]:
    """Reserve the output until `cleanup` closes. Returns the file for checkpoints, and any run in it to resume.

    A run that goes on from the run in its own output needs that file until it has finished, so its checkpoints go to
    another beside it.
    """
    if (output := session.output) is None:
        if resume:
            raise InputError("to resume, name the run's file as `out`")
        return None, None
    session.reservation = cleanup.enter_context(reserved(output, replace=resume or force))
    initial = _initial_file(tables)
    if initial and is_same_file(initial, output) and (unfinished_name(output).exists() or not resume):
        output = unfinished_name(output)
        session.replaced = session.reservation
        session.reservation = cleanup.enter_context(reserved(output, replace=True))
        if not resume and output.exists() and _saved_run(output).summary["complete"]:
            raise InputError(f"{output} holds a finished run, which this one's checkpoints would replace. Move it.")
    return output, _saved_run(output) if resume and output.exists() else None


def unfinished_name(output: Path) -> Path:
    """The file in which a run that is to replace the run in `output` keeps its checkpoints."""
    return output.with_stem(f"{output.stem}.unfinished")


def name_to_resume(result: Run, output: Path) -> Path | None:
    """The output with which to continue a run that was given this one. It may have had to take another."""
    return output if result.path == unfinished_name(output) else result.path


def _saved_run(path: Path) -> Run:
    with opening(path) as file:
        if file.attrs["kind"] != "run":
            raise InputError(f"cannot resume {path}: it holds a {file.attrs['kind']}, not a run")
        return read_run(file, lazily=True).without_arrays()


def _initial_file(tables: Tables) -> Path | None:
    """The result file that the run goes on from, whether that is named or loaded."""
    initial = locate(settings_of(tables).get("run.initial"))
    if isinstance(initial, Run):
        return initial.path
    return initial if is_result_file(initial) else None
