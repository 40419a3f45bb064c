"""Advice on T_com, the layout and the use of ranks, from pilot runs and the cost model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any

from mfsim.config import Config, Source, Tables, read_tables
from mfsim.config.collective import read_together
from mfsim.errors import InputError, Interrupted
from mfsim.progress import counting, shown_in_notebooks
from mfsim.results.analysis.verdict_text import Wording
from mfsim.results.costs import Wire, preset
from mfsim.studies.advice.options import CONFIDENCE, Option
from mfsim.studies.advice.result import Advice
from mfsim.studies.advice.search import OptionSearch
from mfsim.studies.sweeping.workers import available_cores
from mfsim.studies.timing import Site, first_ranks, measure_wire
from mfsim.transport import Group, world
from mfsim.transport.signals import stop_requests
from mfsim.transport.spawn import on_ranks

__all__ = ["Advice", "advise"]

MOST_RANKS = 10**6


@shown_in_notebooks(counting("seconds of pilot runs"))
def advise(
    config: Source = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    ranks: int | None = None,
    network: str | Wire | None = None,
    time_limit: float = 45.0,
    comm: Any = None,
    progress: Callable[[tuple[float, int]], None] | None = None,
    **sections: Any,
) -> Advice:
    """Find the T_com, phases, damping, layout and division of ranks that bring a config's trials to a solution soonest.

    The config, `overrides`, `comm` and `sections` are those of `mfsim.run`.

    Args:
        ranks: How many there will be, here or elsewhere; by default those that are running, or else the cores.
        network: What joins them: "shared memory", "gigabit", "infiniband" or `Wire.given(latency, bandwidth)`.
            By default it is measured here.
        time_limit: Seconds, after which no pilot run goes on.
        progress: Called on rank 0 with the seconds used and allowed.

    Raises:
        Interrupted: A signal stopped the pilot runs. The error's `result` is the advice so far, if there is any.
    """
    began, group = monotonic(), world(comm)
    ranks = ranks if ranks is not None else group.size if group.size > 1 else available_cores()
    if not 1 <= ranks <= MOST_RANKS:
        raise InputError(f"the number of ranks should be from 1 to {MOST_RANKS:,}, not {ranks}")
    if not time_limit > 0:
        raise InputError(f"the time limit should be more than 0 seconds, not {time_limit}")
    given = read_together(group, config, overrides, **sections)
    tables = {k: v for k, v in given.items() if k not in ("sweep", "slurm")}
    Config.parse(tables)
    wire = network if isinstance(network, Wire) else preset(network) if network else _local_wire(group, ranks)
    if wire.disturbed and wire.window:
        wire = replace(preset("shared memory"), disturbed=True)

    def tick() -> None:
        if progress:
            progress((monotonic() - began, round(min(time_limit, 1e9))))

    advice = None
    with group.together(), stop_requests() as stop:
        with group.agreed(), first_ranks(group, 1) as root, suppress(Interrupted):
            if root:
                search = OptionSearch(tables, ranks, wire)
                winner = search.run(began, time_limit, stop, tick)
                advice = _advice(search, winner, tables, assumed=network is None, stopped=bool(stop))
        advice, stopped = group.broadcast((advice, bool(stop)))
    if stopped:
        error = Interrupted(
            f"stopped early, {'with advice from the pilot runs so far' if advice else 'with no advice'}"
        )
        error.result = advice
        raise error
    return advice


def _local_wire(group: Group, ranks: int) -> Wire:
    if group.size > 1 and not Site.of(group).oversubscribed:
        return measure_wire(group)
    if group.size == 1 and ranks > 1 and available_cores() > 1:
        return on_ranks(2, _wire_of_world)
    return preset("shared memory")


def _wire_of_world() -> Wire:
    return measure_wire(world())


def _advice(search: OptionSearch, winner: Option, tables: Tables, *, assumed: bool, stopped: bool) -> Advice:
    notes, wire, given = [], search.wire, search.given.config.exchange
    wording, found = Wording(search.given.instance.objective_name), search.recommendation()
    if found.choice:  # in the figures of its new trials
        choice = winner.candidate()
        found = replace(found, choice=choice, split=choice if choice.is_split else found.split)
    verdict = wording.lines(found) + ([] if search.target is None else [wording.on_target([search.target])])
    if assumed and search.ranks > available_cores():
        notes.append("The ranks are taken to be joined as they are here. For several hosts, name their --network.")
    if wire.disturbed:
        outcome = "typical shared memory stands in" if wire.window else "it may seem slower than it is"
        notes.append(f"Other programs disturbed the measurement of the network, so {outcome}.")
    if stopped:
        notes.append("The pilot runs were stopped early, so this rests on those that had ended.")
    elif search.cut_short:
        notes.append("Time ran out before every T_com and layout had been tried. Raise --time-limit to try more.")
    if winner.ranks < search.ranks:
        notes.append(f"Only {winner.ranks} of {search.ranks} ranks are of use. More run.trials would employ the rest.")
    if not found.split:
        notes.append("No way of splitting the network was tried.")
    summary = winner.summary(given) | {
        "confidence": CONFIDENCE,
        "predicted": True,
        "complete": not stopped,
        "network": {"name": wire.name, "latency": wire.latency, "bandwidth": wire.bandwidth},
        "target": search.target,
        "longest_t_com": found.longest_t_com,
        "verdict": "\n".join(verdict),
        "notes": notes,
        "evidence": [option.summary(given) for option in sorted(search.options, key=Option.merit)],
    }
    return Advice(summary, read_tables(tables, search.overrides(winner.cut, winner.t_com)))
