"""Running the command, timing, and printing tables."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter


def mfsim_run(settings, *arguments, **options):
    """The JSON summary of `mfsim run` with these settings."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mfsim", "run", "--json", "-o", Path(folder, "run.h5"), *map(str, arguments)]
        for key, value in settings.items():
            command += ["--set", f"{key}={value}"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout)


def nanoseconds_a_step(summary):
    """For each neuron, observation and exchange included."""
    return (summary["seconds"]["compute"] + summary["seconds"]["exchange"]) / summary["neuron_steps"] * 1e9


def seconds_a_call(function, at_least=0.3):
    function()
    calls, began = 0, perf_counter()
    while (elapsed := perf_counter() - began) < at_least:
        function()
        calls += 1
    return elapsed / calls


def table_header(*titles):
    table_row(*titles)
    table_row(*["---"] * len(titles))


def table_row(*cells):
    """One row of a Markdown table, printed as soon as it is known."""
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
