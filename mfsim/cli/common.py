"""What the commands share: options, starting ranks, and the terminal."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from mfsim.progress import QUIET_START, counting
from mfsim.streams import InputWarning, read_streams, spooled
from mfsim.transport import Group, idle_tasks, launched_ranks
from mfsim.transport.spawn import needs_launch, run_ranks, shared_folder

if TYPE_CHECKING:
    from rich.console import Console

Ranks = Annotated[int | None, typer.Option("-n", "--ranks", help="Start this many MPI ranks.")]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", help="The result file; by default a new one in results/.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change one setting. Can be repeated."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue from the output file, if there is one.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]

_LOG_EVERY = 60.0  # seconds between lines of progress, where there is no terminal


def _warning_text(message: Any, category: type[Warning], *place: Any, usual: Any = warnings.formatwarning) -> str:
    """Remarks on the input are for the user, and come from one rank only."""
    if not issubclass(category, InputWarning):
        return usual(message, category, *place)
    return "" if launched_ranks()[0] else f"mfsim: {message}\n"


warnings.formatwarning = _warning_text  # type: ignore[assignment]


def become_ranks(ranks: int | None, inputs: Callable[[], Any], output: Path | None = None) -> None:
    """If more ranks are wanted than are running, repeat the command on them and exit with their status.

    Only this process has the user's pipes, so it reads those among `inputs()` for them. The ranks write to `output`,
    if one is given, and this process tidies up there if they are killed.
    """
    if ranks is not None and needs_launch(ranks):
        for name, stream in ("STDOUT", sys.stdout), ("STDERR", sys.stderr):
            if stream.isatty():  # ranks write to the launcher's pipes, and could not tell
                os.environ[f"MFSIM_{name}_COLUMNS"] = str(os.get_terminal_size(stream.fileno()).columns)
        with ExitStack() as cleanup:
            if contents := read_streams(inputs()):
                cleanup.enter_context(spooled(contents, cleanup.enter_context(shared_folder())))
            command, *arguments = sys.argv[1:]
            if output:
                from mfsim.results.files.outputs import tidied_after

                arguments = ["--output", str(output), *arguments]
                cleanup.enter_context(tidied_after(output))
            status = run_ranks(ranks, "-P", "-m", "mfsim", command, *arguments)
        if status not in (0, 1, 2, os.EX_TEMPFAIL):  # none that a rank gives itself
            print(f"mfsim: a rank was killed, or crashed. Its launcher ended with status {status}.", file=sys.stderr)
            status = 1
        sys.exit(status)
    if ranks is None and (idle := idle_tasks()):
        print(f"mfsim: using 1 of this job's {idle + 1} tasks. To use all, pass -n {idle + 1}.", file=sys.stderr)


def output_or_fresh(output: Path | None, stem: str, resume: bool, group: Group) -> Path:
    """The user's file, or a new name that all ranks share."""
    if output is not None:
        return output
    from mfsim.results.files.outputs import fresh_name

    fresh: Path = group.broadcast(fresh_name(stem))
    if resume and group.rank == 0:
        print(f"mfsim: no -o names a file to resume, so this starts afresh in {fresh}", file=sys.stderr)
    return fresh


def live_stream() -> TextIO | None:
    """The stream for progress that is later erased, or None unless stderr is a terminal.

    A launcher keeps no order between its two pipes, so where both lead to the terminal this is stdout.
    """
    if "MFSIM_STDERR_COLUMNS" in os.environ:
        return sys.stdout if "MFSIM_STDOUT_COLUMNS" in os.environ else sys.stderr
    return sys.stderr if sys.stderr.isatty() else None


def console(stream: TextIO | None = None) -> "Console":
    """One that treats all text as text; by default on stdout."""
    from rich.console import Console

    columns = int(os.environ.get(f"MFSIM_{'STDERR' if stream is sys.stderr else 'STDOUT'}_COLUMNS", 0)) or None
    terminal = True if columns else None
    return Console(file=stream, width=columns, force_terminal=terminal, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[tuple[float, int]], None]]:
    """A function that takes (done, total), and shows them on stderr once the work has gone on for a while."""
    bar, shown = None, monotonic()

    def update(progress: tuple[float, int]) -> None:
        nonlocal bar, shown
        done, total = progress
        if bar is None and done < total and monotonic() > shown + QUIET_START and launched_ranks()[0] == 0:
            from rich import progress as rich

            columns = *rich.Progress.get_default_columns(), rich.TimeElapsedColumn()
            bar = rich.Progress(
                *columns, console=console(live_stream() or sys.stderr), transient=True, auto_refresh=False
            )
            bar.add_task(f"{total:,} {unit}", total=total)
            if bar.console.is_terminal:
                bar.start()
        if bar and bar.console.is_terminal:
            bar.update(bar.task_ids[0], completed=done, refresh=True)
        elif bar and monotonic() > shown + _LOG_EVERY:
            print(f"mfsim: {counting(unit)(progress)[1]}", file=sys.stderr, flush=True)
            shown = monotonic()

    def update_if_possible(progress: tuple[float, int]) -> None:
        with suppress(OSError):  # A terminal that has closed, or a log on a full disk, must not cost the work.
            update(progress)

    try:
        yield update_if_possible
    finally:
        if bar and bar.console.is_terminal:
            with suppress(OSError):
                bar.stop()
