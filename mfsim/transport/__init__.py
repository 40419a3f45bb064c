"""Launching ranks and moving bytes. Nothing else imports mpi4py, and a single process never does."""

from mfsim.transport.group import Group
from mfsim.transport.launcher import idle_tasks, launch_command, launched_ranks, usable_cores, world

__all__ = ["Group", "idle_tasks", "launch_command", "launched_ranks", "usable_cores", "world"]
