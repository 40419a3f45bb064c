"""A plugin: N-Queens, with troubles that a test turns on by making files in the working folder."""

import os
import time
from itertools import count
from pathlib import Path

import mfsim
from mfsim.problems import PROBLEMS, Instance
from mfsim.transport import launched_ranks


@mfsim.register
class Rigged(PROBLEMS["queens"]):
    kind: str = "rigged"

    def build(self, use):
        rank = launched_ranks()[0]
        Path(f"pid-{rank}").write_text(str(os.getpid()))
        if Path(f"crash-{rank}").exists() or ("SLURM_JOB_ID" in os.environ and Path(f"crash-at-{self.n}").exists()):
            raise ZeroDivisionError("rigged to crash")
        return Slowed(super().build(use))


class Slowed(Instance):
    def __init__(self, board):
        self.board, self.calls = board, count()
        self.network, self.objective_name = board.network, board.objective_name
        self.solutions, self.defaults = board.solutions, board.defaults

    def judge(self, answers):
        if next(self.calls) > 2 and Path("slow").exists():
            Path(f"running-{os.environ.get('SLURM_JOB_NAME', 'here')}").touch()
            time.sleep(0.4)
        return self.board.judge(answers)
