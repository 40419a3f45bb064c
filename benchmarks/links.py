"""Two ranks joined by shared memory, by loopback TCP, or by an imitation of Gigabit Ethernet."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

from mfsim.transport import launch_command

LINKS = "shared", "tcp", "gigabit"

_TCP = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}


def on_link(link, *arguments):
    """Run Python with these arguments on two ranks. The Gigabit link needs root and iproute2."""
    command, environment = launch_command(2, *arguments), dict(os.environ)
    with ExitStack() as cleanup:
        if link != "shared":
            environment |= _TCP | {"FI_TCP_IFACE": "lo" if link == "tcp" else "wire"}
        if link == "gigabit":
            here, there = (["ip", "netns", "exec", name] for name in _two_hosts(cleanup))
            command = [*here, *launch_command(1, *arguments), ":", "-n", "1", *there, sys.executable, *arguments]
        subprocess.run(command, env=environment, check=True)


def _two_hosts(cleanup):
    """Network namespaces, with a cable of 1 Gbit/s each way between them and no other way out."""
    names = [f"sw{os.getpid()}{end}" for end in "ab"]
    for name in names:
        _run(f"ip netns add {name}")
        cleanup.callback(_run, f"ip netns delete {name}")
    _run(f"ip link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
    for host, name in enumerate(names, start=1):
        _run(f"ip -n {name} address add 10.77.0.{host}/24 dev wire")
        _run(f"ip -n {name} link set wire addrgenmode none")
        _run(f"ip -n {name} link set wire up")
        _run(f"ip -n {name} link set lo up")
        _run(f"tc -n {name} qdisc add dev wire root tbf rate 1gbit burst 16kb latency 10ms")
    time.sleep(1.2)
    return names


def _run(line):
    subprocess.run(line.split(), check=True)
