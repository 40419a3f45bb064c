"""`mfsim advise`."""

import json
import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from mfsim.cli.common import Force, Json, Settings, progress_bar
from mfsim.errors import InputError, Interrupted

_SHOWN = 10  # options, besides the best of each cut


def advise(
    config: Annotated[Path, typer.Argument(help="A TOML file of settings.")],
    ranks: Annotated[
        int | None, typer.Option("-n", "--ranks", help="Advise for this many ranks; by default for the cores here.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(help="shared-memory, gigabit or infiniband; by default it is measured here.")
    ] = None,
    latency: Annotated[float | None, typer.Option(help="Or the network's latency in seconds,")] = None,
    bandwidth: Annotated[float | None, typer.Option(help="and its bytes a second.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for the pilot runs.")] = 45.0,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="The advised config; by default a new file in results/.")
    ] = None,
    settings: Settings = None,
    as_json: Json = False,
    force: Force = False,
) -> int:
    """Recommend the T_com, phases, damping, layout and use of ranks that reach a solution soonest."""
    from mfsim.config import parse_assignments, plain
    from mfsim.results.costs import Wire
    from mfsim.results.files.outputs import atomically, fresh_name, reserved
    from mfsim.studies import advice
    from mfsim.transport import world

    if (latency is None) != (bandwidth is None) or (network and latency is not None):
        raise InputError("give either --network, or both --latency and --bandwidth")
    wire = network if latency is None or bandwidth is None else Wire.given(latency, bandwidth)
    group, path = world(), output or fresh_name(f"{config.stem}-advised", ".toml")
    overrides, status = parse_assignments(settings or []), 0
    with ExitStack() as cleanup:
        reservations = []  # The root alone has one.
        group.from_root(lambda: reservations.append(cleanup.enter_context(reserved(path, replace=force))))
        with progress_bar("seconds of pilot runs") as progress:
            try:
                result = advice.advise(
                    config, overrides, ranks=ranks, network=wire, time_limit=time_limit, progress=progress
                )
            except Interrupted as error:
                if error.result is None:
                    raise
                result, status = error.result, os.EX_TEMPFAIL
        if group.rank > 0:
            return 0
        with atomically(reservations[0]) as temporary:
            temporary.write_text(result.as_toml(), "utf-8")
    path = reservations[0].path
    command = shlex.join(["mfsim", "run", str(path), "-n", str(result.ranks)])
    if as_json:
        print(json.dumps(result.summary | {"config": plain(result.config), "output": str(path), "command": command}))
    else:
        _print_advice(result.summary, command)
    return status


def _print_advice(advice: dict[str, Any], command: str) -> None:
    from mfsim.cli.sweep_table import print_table, print_verdict
    from mfsim.results.costs import network_text
    from mfsim.results.display import success_text
    from mfsim.results.text.numbers import counted, duration, percent, with_link

    def rate(option: dict[str, Any]) -> str:
        return success_text(option["success_rate"], *option["success_ci"])

    def time(option: dict[str, Any]) -> str:
        seconds, low, high = (duration(value or float("inf")) for value in (option["tts_seconds"], *option["tts_ci"]))
        return f"{seconds} ({low} to {high})" if option["tts_seconds"] else seconds

    print_verdict(advice["verdict"])
    cut = f" ({advice['layout']}) at T_com = {advice['t_com']:g}{with_link(advice)}" if advice["modules"] > 1 else ""
    print(f"\nadvice    {counted(advice['modules'], 'module')}{cut} on {counted(advice['ranks'], 'rank')}", end="")
    print(f", as {advice['teams']} teams that share the trials" if advice["teams"] > 1 else "")
    print(f"success   {rate(advice)}, from {advice['pilot_trials']:,} trials")
    print(f"TTS       {time(advice)}, predicted for {network_text(**advice['network'])}")
    print(f"run       {command}", *advice["notes"], sep="\n")
    print(f"\nThe best of {len(advice['evidence'])} options, with {advice['confidence']:.0%} intervals:")
    leaders = {(option["modules"], option["layout"]): k for k, option in reversed(list(enumerate(advice["evidence"])))}
    shown = [option for k, option in enumerate(advice["evidence"]) if k < _SHOWN or k in leaders.values()]
    counts = "modules", "layout", "t_com", "phases", "damping", "ranks", "pilot_trials"
    rows = (
        [
            *(str(o[name]) for name in counts),
            rate(o),
            duration(o["step_seconds"]),
            percent(o["exchange_share"]),
            time(o),
        ]
        for o in shown
    )
    print_table([*counts[:-1], "trials", "success", "a step", "exchange", "predicted TTS"], rows)
