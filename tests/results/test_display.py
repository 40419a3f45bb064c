from xml.etree import ElementTree

import numpy as np
import pytest

import mfsim
from mfsim.results.files.stored_arrays import StoredArray
from mfsim.results.storage import hdf5

BOARD = {"problem": {"kind": "queens"}, "modules": {"count": 2}, "run": {"trials": 16, "t_max": 20}}
MARKUP = "<img src=x onerror=alert(1)> & co"


def text_of(result):
    """It fails on markup that is not well formed."""
    return " | ".join(ElementTree.fromstring(result._repr_html_()).itertext())


def test_a_frame_has_a_row_for_each_trial_and_reads_no_wide_array(monkeypatch):
    monkeypatch.setattr(hdf5, "_LOADED_UP_TO", 0)
    run = mfsim.run(BOARD, out="run.h5")
    frame = run.to_dataframe()
    assert (frame.index.name, frame.index.tolist()) == ("trial", list(range(16)))
    assert frame.success.mean() == run.success_rate
    assert frame.status.value_counts().to_dict() == run.statuses
    assert isinstance(run.trials.as_they_are()["solution"], StoredArray)


def test_a_long_sweep_shows_its_first_rows_and_its_frame_has_all():
    sweep = mfsim.sweep(BOARD, sweep={"run.seed": list(range(100, 122))}, ranks=1)
    frame, text = sweep.to_dataframe(), text_of(sweep)
    assert (frame.index.name, frame["run.seed"].tolist()) == ("point", list(range(100, 122)))
    assert frame.success_rate.tolist() == [run.success_rate for run in sweep]
    assert "| 119 |" in text and "| 120 |" not in text and "2 more rows" in text


def test_names_stay_text():
    assert MARKUP in text_of(mfsim.run(BOARD, out=f"{MARKUP}.h5"))
    assert MARKUP in text_of(mfsim.sweep(BOARD, sweep={"cases": [{"name": MARKUP, "run.seed": 1}]}, ranks=1))


def test_a_solution_shows_its_answer():
    assert "| 3 | solution | 0 1 |" in text_of(mfsim.solve(np.diag([-1, 3]), "qubo", maximize=True))


def test_advice_shows_its_verdict_and_completes():
    advice = mfsim.advise(BOARD, ranks=1, time_limit=0.5)
    assert advice.verdict.splitlines()[0] in text_of(advice)
    assert "t_com" in dir(advice)


def test_tracing_all_neurons_is_refused_where_it_cannot_fit():
    with pytest.raises(mfsim.InputError, match=r"GB of memory.*trace fewer trials and neurons"):
        mfsim.run(BOARD, {"problem.n": 100, "run.t_max": 1e5, "run.stop": "never", "output.neurons": "all"})


@pytest.mark.alone
def test_progress_comes_back_from_launched_ranks():
    reports = []
    mfsim.run(BOARD, ranks=2, progress=reports.append)
    assert reports[-1] == (16, 16)
