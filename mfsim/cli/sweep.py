"""`mfsim sweep`."""

from os.path import realpath
from pathlib import Path
from typing import Annotated

import typer

from mfsim.cli.common import Force, Json, Output, Resume, Settings, output_or_fresh, progress_bar
from mfsim.errors import InputError, Interrupted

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
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the points as Slurm job arrays.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the scripts that --slurm would submit.")
    ] = False,
    status: Annotated[bool, typer.Option("--status", help="Only show which points of the output are done.")] = False,
) -> int:
    """Run every combination of some settings, and keep all the points in one HDF5 file."""
    from mfsim.cli.sweep_table import show_sweep
    from mfsim.config import parse_assignments, read_tables
    from mfsim.results.files.outputs import claim, refuse_to_overwrite
    from mfsim.studies.sweeping import carry_out, plan_sweep, what_is_left
    from mfsim.studies.sweeping.store import refuse_to_replace_input
    from mfsim.transport import world

    if status and output is None:
        raise InputError("to see its status, name the sweep's file as the output (-o)")
    group, overrides = world(), parse_assignments(settings or [])
    output = output_or_fresh(output, config.stem, resume, group)
    if (slurm or dry_run or status) and group.size > 1:
        raise InputError("--slurm, --dry-run and --status need no ranks. Leave the launcher out.")
    if status:
        from mfsim.cli.sweep_slurm import show_status

        show_status(output, as_json)
        return 0
    if csv and realpath(csv) == realpath(output):
        raise InputError(f"--csv and --output are both {csv}; give each its own name")
    for written in filter(None, [output, csv]):
        refuse_to_overwrite(written, {"the config": config})
    tables = group.from_root(lambda: read_tables(config, overrides))
    plan = group.from_root(lambda: plan_sweep(tables, overrides, output if resume else None))
    replace_csv = force or group.from_root(lambda: bool(csv and resume and _is_table_of(output, csv)))
    if csv and not dry_run:
        group.from_root(lambda: refuse_to_replace_input(plan, csv) if force else None)
        group.from_root(lambda: claim(csv, replace=replace_csv))
    for note in plan.outline.notes if group.rank == 0 else ():
        typer.echo(f"mfsim: {note}", err=True)
    if slurm or dry_run:
        from mfsim.cli.sweep_slurm import show_jobs, show_scripts
        from mfsim.studies.slurm import Submission

        submission = Submission.of(plan, tables.get("slurm", {}), output, resume=resume, ranks=ranks, csv=csv)
        if dry_run:
            show_scripts(submission, as_json)
        else:
            show_jobs(submission, submission.submit(resume=resume, force=force), as_json)
        return 0
    with progress_bar("points") as progress:
        result = carry_out(plan, output, group, ranks, resume, force, progress)
    if left := what_is_left(result):
        raise Interrupted(f"{left}. To do them, add --resume -o {output}")
    if csv:
        group.from_root(lambda: result.to_csv(csv, force=replace_csv))
    if group.rank == 0:
        show_sweep(result, as_json)
    return int(not result.complete or all(record.status == "diverged" for record in result.records))


def _is_table_of(output: Path, csv: Path) -> bool:
    """Whether an earlier attempt wrote it, so that a resumed sweep may replace it."""
    from mfsim.results.analysis.table import has_columns_of
    from mfsim.studies.sweeping.store import read

    return output.is_file() and has_columns_of(read(output, bundles=[]).pooled.table, csv)
