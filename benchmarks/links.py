"""Two ranks joined by shared memory, by loopback TCP, or by an imitation of Gigabit Ethernet."""

import os
import subprocess
import sys
from contextlib import ExitStack

from benchmarks.hosts import OVER_THE_LINK, hosts
from mfsim.transport import launch_command

LINKS = "shared", "tcp", "gigabit"
OVER_LOOPBACK = OVER_THE_LINK | {"FI_TCP_IFACE": "lo"}

_THROTTLE = "tc qdisc add dev wire0 root tbf rate 1gbit burst 16kb latency 10ms"


def on_link(link, *arguments):
    """Run Python with these arguments on two ranks. The Gigabit link needs root and iproute2."""
    command, environment = launch_command(2, *arguments), dict(os.environ)
    with ExitStack() as cleanup:
        if link == "tcp":
            environment |= OVER_LOOPBACK
        if link == "gigabit":
            here, there = (["ip", "netns", "exec", name] for name in cleanup.enter_context(hosts()))
            for host in here, there:
                subprocess.run([*host, *_THROTTLE.split()], check=True)
            command = [*here, *launch_command(1, *arguments), ":", "-n", "1", *there, sys.executable, *arguments]
            environment |= OVER_THE_LINK
        subprocess.run(command, env=environment, check=True)
