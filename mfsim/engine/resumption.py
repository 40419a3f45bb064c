"""Going on from a saved run: whether that is allowed, what still holds of it, and the trials that are left."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mfsim.config import Config, Tables
from mfsim.engine import checkpoint, format_1
from mfsim.engine.clock import was_one_sweep, with_times_as_run
from mfsim.engine.collector import Collector
from mfsim.engine.job import Job
from mfsim.engine.team import SavedBatch
from mfsim.errors import InputError
from mfsim.results.hdf5 import read_run
from mfsim.results.numbers import counted
from mfsim.results.run import TIMEOUT, UNFINISHED, Run

_MAY_GROW = "run.trials", "run.t_max"
_MAY_CHANGE = "output.checkpoint_every", "exchange.stagger", "exchange.transport"
_TIMES = "exchange.t_com", "run.t_max", "run.check_every", "output.sample_every"
_BEFORE_THEY_EXISTED = {"few_flows": False}  # settings whose defaults would change an older run
_BEFORE_TURNS = "0.1.0"  # in which T_com = 0 never made modules take turns, and no sweep was cut into runs

log = logging.getLogger("mfsim")


def begun_with(saved: Run) -> str:
    """The version of mfsim whose defaults the run has."""
    return saved.provenance.get("begun_with", saved.provenance["mfsim_version"])


def as_begun(given: Config, settled: Config, saved: Run) -> Config:
    """The `given` config, with the values that another version chose where this one would choose the `settled`."""
    old, config = _flat(saved.config), given
    if (old["problem.kind"], old["dynamics.kind"]) != (given.problem.kind, given.dynamics.kind):
        return given
    data = {
        key.partition(".")[2]
        for key, value in old.items()
        if key in saved.provenance["inputs"] or str(value)[:1] == "<"
    }
    for name in "problem", "dynamics", "run", "output":
        section, chosen = getattr(given, name), getattr(settled, name).model_fields_set | {"dt"}
        open_ = (key for key, value in getattr(settled, name) if key in chosen or (name == "problem" and value is None))
        then = _BEFORE_THEY_EXISTED | saved.config[name]
        values = {key: then[key] for key in open_ if key in then and key not in data}
        config = replace(config, **{name: section.with_defaults(values)})
    if begun_with(saved) == _BEFORE_TURNS and was_one_sweep(given) and saved.summary["modules"] > 1:
        config = config.changed("exchange", t_com=1.0)
    return config


def check_resumable(saved: Run, given: Config, settled: Config, inputs: dict[str, str]) -> None:
    """Refuse to continue a run whose settings or input files have changed."""
    old, new, old_inputs = (
        _flat(_with_times_as_run(saved, settled)),
        _flat(settled.as_tables()),
        saved.provenance["inputs"],
    )
    refusal = f"cannot resume {saved.path}: {{}}. Restore it, or start afresh with --force and without --resume."
    for key in sorted(old_inputs.keys() | inputs.keys()):
        if old_inputs.get(key) != inputs.get(key):
            raise InputError(refusal.format(f"the file of {key} is not the one that it ran on"))
    for key in sorted((old.keys() | new.keys()) - inputs.keys() - {*_MAY_CHANGE}):
        section, name = key.split(".")
        if key not in old and name not in getattr(given, section).model_fields_set:  # the setting is newer than the run
            continue
        before, now = old.get(key), new.get(key)
        if now < before if key in _MAY_GROW else now != before:  # type: ignore[operator]
            raise InputError(refusal.format(f"{key} was {before!r:.60}, and is now {now!r:.60}"))


def _with_times_as_run(saved: Run, config: Config) -> Tables:
    """The saved settings. The first release recorded times as they were asked for."""
    if saved.provenance["mfsim_version"] != _BEFORE_TURNS:
        return saved.config
    for section, name in (key.split(".") for key in _TIMES):
        config = config.changed(section, **{name: saved.config[section][name]})
    if was_one_sweep(config) and saved.summary["modules"] > 1:
        config = config.changed("exchange", t_com=1.0)
    tables, config = dict(saved.config), with_times_as_run(config)
    for section, name in (key.split(".") for key in _TIMES):
        tables[section] = tables[section] | {name: getattr(getattr(config, section), name)}
    return tables


def _flat(tables: Tables) -> dict[str, Any]:
    sections = {name: section for name, section in tables.items() if isinstance(section, dict)}
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}


def saved_batches(file: h5py.File, path: Path, reading: ExitStack) -> list[SavedBatch]:
    """With the tables of the whole network, which last until the file and `reading` close."""
    if file.attrs["format_version"] == 1:
        return list(map(format_1.running_trials, file.get("checkpoint", {}).values()))
    return [checkpoint.read_batch(group, path, reading) for group in file.get("checkpoint/batches", {}).values()]


def take_over(file: h5py.File, collector: Collector, job: Job) -> None:
    """All that has finished. Trials that ran into a t_max which has since grown left no state, so they run again."""
    saved, clock, status, steps = (
        read_run(file, lazily=True),
        job.clock,
        *map(collector.columns.get, ("status", "steps")),
    )
    collector.restore(saved, file["checkpoint/sampled"][()] if "checkpoint/sampled" in file else None)
    for group in file.get("checkpoint", {}).values() if file.attrs["format_version"] == 1 else ():
        findings, blocks = format_1.findings(group, job)
        collector.add(findings)
        for block in blocks:
            collector.add_block(block)
    old_end = max(1, round(saved.config["run"]["t_max"] / clock.tick))
    if old_end < clock.end:
        cut_short = (steps == old_end) & ((status == TIMEOUT) | (not clock.is_check(old_end)))
        collector.forget(again := np.flatnonzero(cut_short))
        if len(again):
            log.warning(
                f"running {counted(len(again), 'trial')} again from the start, having reached the old run.t_max"
            )


def batches_left(
    collector: Collector, running: list[SavedBatch], size: int
) -> Iterator[tuple[range | np.ndarray, Any]]:
    """Trials that have yet to start, at most `size` at a time, and how many samples of each are counted already."""
    waiting = collector.columns["status"] == UNFINISHED
    for batch in running:
        waiting[batch.records.trial] = False
    for trials in np.split(left := np.flatnonzero(waiting), range(size, len(left), size)):
        if len(trials):
            plain = trials[-1] - trials[0] == len(trials) - 1 and not collector.sampled[trials].any()
            yield (range(trials[0], trials[-1] + 1), 0) if plain else (trials, collector.sampled[trials])
