"""What `mfsim sweep` prints of Slurm jobs."""

import json
import shlex
from collections import Counter
from pathlib import Path

from mfsim.cli.sweep_table import show_sweep
from mfsim.results.analysis.points import DIVERGED, DONE, FAILED, MISSING
from mfsim.results.text.numbers import counted
from mfsim.studies import slurm
from mfsim.studies.slurm_queue import folder_of


def show_scripts(submission: slurm.Submission, as_json: bool) -> None:
    if as_json:
        print(json.dumps(submission.scripts, default=str))
        return
    for name, script in submission.scripts.items():
        print(f"# {name}.sbatch{', which waits for the others' * (name == 'merge')}\n{script}")


def show_jobs(submission: slurm.Submission, jobs: dict[str, str], as_json: bool) -> None:
    output = submission.output
    if as_json:
        print(
            json.dumps({"output": str(output), "jobs": jobs, "points": {a.name: a.points for a in submission.arrays}})
        )
        return
    for array in submission.arrays:
        placed = f", {array.ranks_per_node} to a node" if array.ranks_per_node else ""
        packed = f", in {counted(len(array.tasks), 'task')}" if len(array.tasks) < len(array.points) else ""
        ranks = counted(array.ranks, "rank")
        print(f"job {jobs[array.name]}: {counted(len(array.points), 'point')} on {ranks}{placed}{packed}")
    print(f"job {jobs['merge']}: merges into {output}\nlogs in {folder_of(output)}")
    print(f"To follow them, repeat the command with --status -o {shlex.quote(str(output))}")


def show_status(output: Path, as_json: bool) -> None:
    sweep, states = slurm.status(output)
    if as_json:
        print(json.dumps([summary | {"status": state} for summary, state in zip(sweep.summary, states, strict=True)]))
        return
    show_sweep(sweep, as_json=False, states=states)
    print(", ".join(f"{count:,} {state}" for state, count in Counter(states).items()))
    if {FAILED, MISSING} & set(states):
        when = " once the other jobs have ended" * bool(set(states) - {DONE, DIVERGED, FAILED, MISSING})
        print(f"To submit just the failed and missing points, use --slurm --resume -o {shlex.quote(str(output))}{when}")
