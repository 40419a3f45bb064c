"""Discrete dynamics count steps, and the others τ, wherever a time is shown."""

from dataclasses import replace

import numpy as np
import pytest

import mfsim
from mfsim import report
from mfsim.cli.sweep_table import show_sweep
from mfsim.report.look import blank
from mfsim.report.words import time_unit
from mfsim.results.run import Arrays

BOARD = {"problem": {"kind": "queens", "n": 6}, "modules": {"count": 2}, "run": {"trials": 40, "t_max": 30}}


@pytest.mark.parametrize(
    ("kinds", "unit"), [(["meanfield"], "steps"), (["id"], "τ"), (["id", "meanfield"], "τ or steps")]
)
def test_a_sweep_has_one_unit_in_a_notebook_a_terminal_and_a_figure(kinds, unit, capsys):
    sweep = mfsim.sweep(BOARD, sweep={"dynamics.kind": kinds, "exchange.t_com": [0, 1]}, ranks=1)
    show_sweep(sweep, as_json=False)
    assert f"TTS in {unit}<" in sweep._repr_html_()
    assert f"TTS in {unit} " in capsys.readouterr().out
    assert report.time_to_solution(sweep, blank()).get_ylabel() == f"time to solution ({unit})"
    if "meanfield" in kinds:
        ax = report.time_to_solution(sweep, blank(), where={"dynamics.kind": "meanfield"})
        assert ax.get_xlabel().endswith("(steps)") and ax.get_ylabel().endswith("(steps)")


@pytest.mark.parametrize(("kind", "unit"), [("kuramoto", "τ"), ("meanfield", "steps"), ("a plugin's", "")])
def test_a_run_in_which_no_trial_has_ended_has_the_unit_of_its_dynamics(kind, unit):
    run = mfsim.run(BOARD)
    trials = Arrays(t_end=np.full(40, np.nan), steps=np.zeros(40, int))
    assert time_unit(replace(run, config=run.config | {"dynamics": {"kind": kind}}, trials=trials)) == unit
