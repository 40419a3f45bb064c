"""The `mfsim` command. Each command imports the library only when it runs, so that help is instant."""

import errno
import gc
import os
import sys
from typing import Annotated

import typer

from mfsim.cli.advise import advise
from mfsim.cli.doctor import doctor
from mfsim.cli.report import report
from mfsim.cli.run import run
from mfsim.cli.solve import solve
from mfsim.cli.sweep import sweep
from mfsim.errors import InputError, Interrupted
from mfsim.transport import begin_as_rank, launched_ranks
from mfsim.version import __version__

_REFUSED_WRITES = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in run, sweep, report, solve, advise, doctor:
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mfsim {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Simulate modular analogue neural networks on MPI."""


def main() -> None:
    begin_as_rank()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a rank has one core
    speaks = launched_ranks()[0] == 0  # every rank meets the same bad input, and one reports it
    try:
        status = app(prog_name="mfsim", standalone_mode=False)
        print(end="", flush=True)
    except (InputError, Interrupted) as error:
        if speaks:
            print(f"mfsim: {error}", file=sys.stderr, flush=True)
        status = 2 if isinstance(error, InputError) else os.EX_TEMPFAIL
    except OSError as error:
        if error.filename or error.errno not in _REFUSED_WRITES:
            raise
        if error.errno != errno.EPIPE:  # a reader that has seen enough
            print(f"mfsim: cannot write the output: {error.strerror}", file=sys.stderr, flush=True)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        status = 1 if error.errno == errno.EPIPE else 2
    except typer.TyperException as error:
        if speaks:
            error.show()  # type: ignore[attr-defined]
        status = 2
    gc.freeze()  # or Python would spend a sixth of a second on tidying up after Numba
    sys.exit(status if speaks else 0)  # or a launcher might end the one that speaks before it has spoken
