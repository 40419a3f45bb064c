"""`mfsim report`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from mfsim.errors import InputError
from mfsim.transport import launched_ranks

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # at Python's own pace, looking for garbage takes a fifth of the time


def report(
    files: Annotated[list[Path], typer.Argument(help="Result files of runs and sweeps.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The HTML page; by default a new one in results/.")
    ] = None,
    figures: Annotated[Path | None, typer.Option(help="Also put each figure and animation in this folder.")] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="png|svg|pdf", help="Of those figures; png by default. Can be repeated."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a page or figures that exist.")] = False,
) -> int:
    """Turn runs and sweeps into one HTML page of figures."""
    if formats and figures is None:
        raise InputError("--format is for the files of --figures FOLDER; the page itself offers every format")
    if launched_ranks()[0] == 0:  # a batch script may start it as it starts a run
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        from mfsim.report import write
        from mfsim.results.files.outputs import fresh_name

        output = output or fresh_name(files[0].stem if len(files) == 1 else "report", ".html")
        typer.echo(write(files, output, figures=figures, formats=formats or ["png"], force=force))
    return 0
