"""Launching ranks and moving bytes. Nothing else imports mpi4py, and a single process never does."""

from mfsim.transport.group import Group
from mfsim.transport.launcher import begin_as_rank, idle_tasks, launch_command, launched_ranks, usable_cores, world

__all__ = ["Group", "begin_as_rank", "idle_tasks", "launch_command", "launched_ranks", "usable_cores", "world"]
