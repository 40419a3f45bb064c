"""Runs across network namespaces, as hosts, beside the same runs in one process. It needs root and iproute2."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import chain, product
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
def hosts(count=2):
    """The names of namespaces that are joined to each other, directly or by a switch, and to nothing else."""
    *names, switch = (f"mfsim{os.getpid()}-{number}" for number in range(count + 1))
    with ExitStack() as cleanup:
        for name in *names, switch:
            ip("netns", "add", name)
            cleanup.callback(ip, "netns", "delete", name)
        if count == 2:
            ip("-n", names[0], "link", "add", "wire0", "type", "veth", "peer", "name", "wire0", "netns", names[1])
        else:
            ip("-n", switch, "link", "add", "switch0", "up", "type", "bridge")
            for port, name in enumerate(names):
                ip("-n", name, "link", "add", "wire0", "type", "veth", "peer", "name", f"port{port}", "netns", switch)
                ip("-n", switch, "link", "set", "dev", f"port{port}", "master", "switch0", "up")
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"10.0.0.{number}/24", "dev", "wire0")
            ip("-n", name, "link", "set", "dev", "wire0", "addrgenmode", "none")  # IPv6 takes seconds to be usable
            for device in "lo", "wire0":
                ip("-n", name, "link", "set", "dev", device, "up")
        wait_until(lambda: all("state UP" in ip("-n", name, "link", "show", "wire0") for name in names))
        yield names


def run_across(settings, output, count=2, ranks=2):
    """The run, and the bytes that the link carried to the first host. The ranks of each host share a window."""
    rank = [sys.executable, "-m", "mfsim", "run", "-o", output, *(f"--set={k}={v}" for k, v in settings.items())]
    with hosts(count) as names:
        places = ",".join(f"127.0.0.{number}:{ranks // count}" for number in range(1, count + 1))
        launcher = libraries.bundled()[0].launcher, "-launcher", "fork", "-localhost", "127.0.0.1", "-hosts", places
        shares = [[":", "-n", str(ranks // count), "ip", "netns", "exec", name, *rank] for name in names]
        command = ["ip", "netns", "exec", names[0], *launcher, *list(chain(*shares))[1:]]
        environment = os.environ | OVER_THE_LINK | {"MPIR_CVAR_NOLOCAL": "0"}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True, timeout=60 * ranks)
        return mfsim.load(output), int(ip("netns", "exec", names[0], "cat", "/sys/class/net/wire0/statistics/rx_bytes"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--ranks", type=int, default=64)
    options = parser.parse_args()
    split = {"modules.count": options.ranks, "modules.layout": "boxes", "run.trials": 20, "output.final_state": "true"}
    networks = {
        "64-Queens": {"problem.kind": "queens", "problem.n": 64, "exchange.t_com": 0.3, "run.t_max": 6},
        "16³ lattice": {"problem.kind": "ising", "problem.generator": "lattice", "problem.shape": [16] * 3}
        | {"exchange.t_com": 3, "run.t_max": 60},
    }
    table_header("network", "hosts", "ranks", "exchanges", "MB into the first host", "trials and traces")
    for (name, settings), count in product(networks.items(), options.hosts):
        with tempfile.TemporaryDirectory() as scratch:
            alone = mfsim.run(None, settings | split)
            across, carried = run_across(settings | split, Path(scratch, "run.h5"), count, options.ranks)
            for group in "trials", "trace":
                np.testing.assert_equal(dict(getattr(across, group)), dict(getattr(alone, group)))
        table_row(name, count, across.ranks, across.exchanges, carried / 1e6, "bit-identical")
