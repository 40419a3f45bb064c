"""A run across two network namespaces, as two hosts, beside the same run on one. It needs root and iproute2."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

import mfsim
from benchmarks.checkpoints import wait_until
from benchmarks.common import table_header, table_row
from mfsim.transport import libraries

# MPICH is kept from shared memory, and to TCP on the link.
OVER_THE_LINK = {
    "MPIR_CVAR_NOLOCAL": "1",
    "MPIR_CVAR_CH4_NETMOD": "ofi",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "wire0",
}


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def two_hosts():
    """The names of two namespaces, joined to each other and to nothing else."""
    names = [f"mfsim{os.getpid()}{side}" for side in "ab"]
    with ExitStack() as cleanup:
        for name in names:
            ip("netns", "add", name)
            cleanup.callback(ip, "netns", "delete", name)
        ip("-n", names[0], "link", "add", "name", "wire0", "type", "veth", "peer", "name", "wire0", "netns", names[1])
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"10.0.0.{number}/24", "dev", "wire0")
            ip("-n", name, "link", "set", "dev", "wire0", "addrgenmode", "none")  # IPv6 takes seconds to be usable
            for device in "lo", "wire0":
                ip("-n", name, "link", "set", "dev", device, "up")
        wait_until(lambda: all("state UP" in ip("-n", name, "link", "show", "wire0") for name in names))
        yield names


def run_across(settings, output):
    """The run, and the bytes that the link carried to the first host."""
    rank = [sys.executable, "-m", "mfsim", "run", "-o", output, *(f"--set={k}={v}" for k, v in settings.items())]
    with two_hosts() as names:
        first, second = (["ip", "netns", "exec", name] for name in names)
        command = [*first, libraries.bundled()[0].launcher, "-n", "1", *rank, ":", "-n", "1", *second, *rank]
        subprocess.run(command, env=os.environ | OVER_THE_LINK, stdout=subprocess.DEVNULL, check=True, timeout=120)
        return mfsim.load(output), int(ip(*first[1:], "cat", "/sys/class/net/wire0/statistics/rx_bytes"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queens", type=int, default=32)
    board = {"problem.kind": "queens", "problem.n": parser.parse_args().queens, "modules.count": 4}
    board |= {"exchange.t_com": 0.3, "run.t_max": 30}
    with tempfile.TemporaryDirectory() as scratch:
        alone = mfsim.run(None, board)
        across, carried = run_across(board, Path(scratch, "run.h5"))
    for group in "trials", "trace":
        np.testing.assert_equal(getattr(across, group), getattr(alone, group))
    table_header("exchanges", "MB over the link", "trials and traces")
    table_row(across.exchanges, carried / 1e6, "bit-identical")
