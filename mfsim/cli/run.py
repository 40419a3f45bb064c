"""`mfsim run`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mfsim.cli.common import Force, Json, Output, Ranks, Resume, Settings, become_ranks, output_or_fresh, progress_bar
from mfsim.errors import Interrupted
from mfsim.garbage import rare_collections
from mfsim.streams import input_path
from mfsim.transport import Group
from mfsim.transport.spawn import needs_launch


def run(
    config: Annotated[Path | None, typer.Argument(help="A TOML file of settings; - for stdin.")] = None,
    ranks: Ranks = None,
    output: Output = None,
    settings: Settings = None,
    as_json: Json = False,
    resume: Resume = False,
    force: Force = False,
) -> int:
    """Run a network, and keep its results in an HDF5 file."""
    from mfsim.tables import parse_assignments, read_tables

    config, overrides = config and input_path(config), parse_assignments(settings or [])
    stem = config.stem if config else "run"
    if needs_launch(ranks):
        output = output_or_fresh(output, stem, resume, Group())
    become_ranks(ranks, lambda: [config, read_tables(config, overrides)], output)
    with rare_collections():
        from mfsim.cli.summary import print_summary
        from mfsim.config.collective import read_together
        from mfsim.results.files.outputs import refuse_to_overwrite
        from mfsim.studies.single import execute, name_to_resume
        from mfsim.transport import world

    group = world()
    tables = read_together(group, config, overrides)
    if "sweep" in tables and group.rank == 0:
        typer.echo("mfsim: this is one run, which passes over [sweep]. `mfsim sweep` runs its points.", err=True)
    output = output_or_fresh(output, stem, resume, group)
    if config:
        group.from_root(lambda: refuse_to_overwrite(output, {"the config": config}))
    with progress_bar("trials") as progress:
        result = execute(tables, group, output, resume, force, progress)
    if group.rank == 0 and as_json:
        print(json.dumps(result.summary), flush=True)
    elif group.rank == 0:
        print_summary(result)
    if not result.summary["complete"]:
        name = name_to_resume(result, output)
        raise Interrupted(f"stopped early and saved. To continue, repeat the command with --resume -o {name}")
    if result.summary["statuses"].keys() == {"diverged"}:
        if group.rank == 0:
            typer.echo(f"mfsim: every trial diverged: {result.summary['divergence']}", err=True)
        return 1
    return 0
