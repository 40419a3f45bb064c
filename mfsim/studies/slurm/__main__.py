"""The command in a sweep's batch scripts: OUTPUT point ARRAY, or OUTPUT merge [CSV]."""

import sys
from pathlib import Path

from mfsim.errors import InputError
from mfsim.studies.slurm.tasks import merge_all, run_task

_, output, job, *arguments = sys.argv
try:
    sys.exit(run_task(Path(output), *arguments) if job == "point" else merge_all(Path(output), *arguments))
except InputError as error:
    print(f"mfsim: {error}", file=sys.stderr)
    sys.exit(2)
