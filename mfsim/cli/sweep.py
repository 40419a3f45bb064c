"""`mfsim sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from mfsim.cli.common import Force, Json, Output, Resume, Settings, progress_bar
from mfsim.errors import InputError

Workers = Annotated[
    int | None,
    typer.Option("-n", "--ranks", help="How many processes share the untimed points; by default one for each core."),
]


def sweep(
    config: Annotated[Path, typer.Argument(help="A TOML file of settings, with a table called sweep.")],
    ranks: Workers = None,
    output: Output = None,
    settings: Settings = None,
    as_json: Json = False,
    csv: Annotated[Path | None, typer.Option(help="Also write the table to this CSV file.")] = None,
    resume: Resume = False,
    force: Force = False,
) -> int:
    """Run every combination of some settings, and keep all the points in one HDF5 file."""
    from mfsim.cli.sweep_table import show_sweep
    from mfsim.config import parse_assignments, read_tables
    from mfsim.results.files import claim, fresh_name
    from mfsim.studies.sweeping import carry_out, plan_sweep
    from mfsim.transport import world

    if resume and output is None:
        raise InputError("to resume, name the sweep's file as the output (-o)")
    group, overrides = world(), parse_assignments(settings or [])
    output = output or group.broadcast(fresh_name(config.stem))
    if csv and csv.resolve() == output.resolve():
        raise InputError(f"--csv and --output are both {csv}; give each its own name")
    plan = group.from_root(lambda: plan_sweep(read_tables(config, overrides), overrides))
    if csv:
        group.from_root(lambda: claim(csv, replace=force))
    for note in plan.outline.notes if group.rank == 0 else ():
        typer.echo(f"mfsim: {note}", err=True)
    with progress_bar("points") as progress:
        result = carry_out(plan, output, group, ranks, resume, force, progress)
    if csv:
        group.from_root(lambda: result.to_csv(csv, force=force))
    if group.rank == 0:
        show_sweep(result, as_json)
    return int(not result.complete or all(record.status == "diverged" for record in result.records))
