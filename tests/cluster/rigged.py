"""A plugin: N-Queens, with troubles that a test turns on by making files in the working folder."""

import os
import time
from itertools import count
from pathlib import Path

import mfsim
from mfsim.problems import PROBLEMS
from mfsim.transport import launched_ranks


@mfsim.register
class Rigged(PROBLEMS["queens"]):
    kind: str = "rigged"

    def build(self, use):
        rank = launched_ranks()[0]
        Path(f"pid-{rank}").write_text(str(os.getpid()))
        if Path(f"crash-{rank}").exists() or ("SLURM_JOB_ID" in os.environ and Path(f"crash-at-{self.n}").exists()):
            raise ZeroDivisionError("rigged to crash")
        instance = super().build(use)
        judge, calls = instance.judge, count()

        def judge_slowly(answers):
            if next(calls) > 2 and Path("slow").exists():
                Path(f"running-{os.environ.get('SLURM_JOB_NAME', 'here')}").touch()
                time.sleep(0.4)
            return judge(answers)

        instance.judge = judge_slowly
        return instance
