import os
import signal
from itertools import count

import numpy as np
import pytest

import mfsim
from mfsim.engine.stepping.long_periods import LongPeriods
from mfsim.engine.team import Team
from tests.support import assert_identical, mfsim_cli, random_network

BOARD = {"problem": {"kind": "queens", "n": 7}, "modules": {"count": 4}, "exchange": {"t_com": 0.13}}
LINKS = {"t_com": 0.13, "phases": "even", "damping": 0.3, "loss": 0.1, "far": {"t_com": 0.7, "delay": 1, "bits": 4}}
COMMON = {
    "run": {"trials": 70, "t_max": 12},
    "output": {"final_state": True, "neurons": [3], "checkpoint_every": 1e-9},
}
CASES = {
    "plain": BOARD,
    "delay and bits": BOARD | {"exchange": {"t_com": 0.13, "delay": 2, "bits": 4}},
    "sequential": BOARD | {"exchange": {"t_com": 0.13, "order": "sequential", "delay": 1}},
    "bits on the exchange": BOARD | {"exchange": {"t_com": 0.25, "bits": 4}},
    "links": BOARD | {"modules": {"count": 4, "per_rack": 3}, "exchange": LINKS},
    "distance": BOARD | {"output": {"distance": True}},
    "runs of sites": {
        "problem": random_network(53, 0.08),
        "dynamics": {"kind": "meanfield", "beta": 2},
        "modules": {"count": 3},
        "exchange": {"t_com": 0.25, "delay": 1, "loss": 0.2},
    },
    "one trial": BOARD | {"dynamics": {"kind": "hopfield"}, "run": {"trials": 1, "stop": "never"}},
    "many batches": BOARD | {"run": {"trials": 4200, "t_max": 2}},
    "noise": {"problem": random_network(53, 0.08), "dynamics": {"noise": 0.1}, "modules": {"count": 2}},
    "history": {
        "problem": random_network(53, 0.08),
        "dynamics": {"kind": "meanfield", "update": "delayed", "beta": 2, "noise": 0},
        "modules": {"count": 3},
        "run": {"t_max": 90},
    },
}


def interrupt(settings, after=3, overrides=None):
    """Run until the ranks have met `after` times."""
    meetings = iter(range(after, -9, -1))

    def progress(_):
        if next(meetings) == 1:
            os.kill(os.getpid(), signal.SIGUSR1)

    with pytest.raises(mfsim.Interrupted):
        mfsim.run(COMMON, overrides, **settings, out="run.h5", resume=True, progress=progress)


def resume(settings, overrides=None, **options):
    overrides = {"output.checkpoint_every": 100} | (overrides or {})
    return mfsim.run(COMMON, overrides, **settings, out="run.h5", resume=True, **options)


@pytest.mark.parametrize("case", CASES)
def test_resuming_gives_the_uninterrupted_bits(case):
    interrupt(CASES[case], after=2)
    assert not mfsim.load("run.h5").complete
    assert_identical(resume(CASES[case]), mfsim.run(COMMON, **CASES[case]))


@pytest.mark.parametrize("case", ["plain", "one trial", "links"])
def test_a_run_resumes_on_another_rank_count_and_keeps_its_modules(case):
    interrupt(CASES[case])
    resumed = resume(CASES[case] | {"modules": CASES[case]["modules"] | {"count": None}}, ranks=2)
    assert resumed.ranks == 2
    assert_identical(resumed, mfsim.run(COMMON, **CASES[case]))


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"run.trials": 70}, {"run.trials": 150}),
        ({"run.trials": 5}, {"run.trials": 40}),
        ({}, {"run.t_max": 30.5}),
    ],
)
def test_trials_and_t_max_may_grow(finished, before, after):
    (resume if finished else interrupt)(BOARD, overrides=before)
    assert_identical(resume(BOARD, after), mfsim.run(COMMON, after | {"output.checkpoint_every": 100}, **BOARD))


def test_a_longer_t_max_runs_only_the_trials_that_timed_out_again_and_says_so(caplog, monkeypatch):
    first, started, start = resume(BOARD), [], Team.start
    timed_out = np.flatnonzero(first.trials.status == "timeout")
    assert 0 < len(timed_out) < 70
    monkeypatch.setattr(Team, "start", lambda team, trials, *more: (started.extend(trials), start(team, trials, *more)))
    resume(BOARD, {"run.t_max": 30})
    assert started == timed_out.tolist()
    assert f"running {len(timed_out)} trials again" in caplog.text


def test_trials_that_run_again_can_be_interrupted_too():
    resume(BOARD)
    interrupt(BOARD, overrides={"run.t_max": 30})
    longer = {"run.t_max": 30, "output.checkpoint_every": 100}
    assert_identical(resume(BOARD, longer), mfsim.run(COMMON, longer, **BOARD))


def test_one_trial_goes_on_where_vectors_have_another_width(monkeypatch):
    case = CASES["one trial"]
    interrupt(case)
    expected = mfsim.run(COMMON, {"output.checkpoint_every": 100}, **case)
    monkeypatch.setattr("mfsim.engine.tables.tiling.register_bytes", lambda: 16)
    monkeypatch.setattr(Team, "start", lambda *_: pytest.fail("the checkpoint was dropped"))
    assert_identical(resume(case), expected)


def test_a_lone_trial_under_way_is_kept_when_trials_grow():
    case = CASES["one trial"]
    interrupt(case)
    alone = mfsim.run(COMMON, {"output.checkpoint_every": 100}, **case)
    grown = resume(case, {"run.trials": 3})
    assert grown.statuses == {"timeout": 3}
    np.testing.assert_array_equal(grown.trials.x[0], alone.trials.x[0])


def test_a_checkpoint_shows_the_trials_that_have_ended():
    interrupt(BOARD, after=5, overrides={"run.stop": "solved"})
    saved, whole = mfsim.load("run.h5"), mfsim.run(COMMON, {"run.stop": "solved"}, **BOARD)
    ended = saved.trials.status != "unfinished"
    assert 0 < ended.sum() < 70
    np.testing.assert_array_equal(saved.trials.solution[ended], whole.trials.solution[ended])
    np.testing.assert_array_equal(saved.trace.success[:5], whole.trace.success[:5])


@pytest.mark.parametrize("change", [{"run.seed": 1}, {"run.trials": 69}, {"exchange.t_com": 0.2}])
def test_a_changed_config_is_refused_and_the_checkpoint_kept(change, tmp_path):
    interrupt(BOARD)
    before = (tmp_path / "run.h5").read_bytes()
    with pytest.raises(mfsim.InputError, match=next(iter(change))):
        resume(BOARD, change)
    assert (tmp_path / "run.h5").read_bytes() == before


def test_a_changed_input_file_is_refused(tmp_path):
    settings = {"problem": {"kind": "network", "weights": "w.txt"}, "run": {"stop": "never"}, "output": {"neurons": []}}
    (tmp_path / "w.txt").write_text("0 -1\n-1 0\n")
    interrupt(settings)
    (tmp_path / "w.txt").write_text("0 -2\n-2 0\n")
    with pytest.raises(mfsim.InputError, match=r"problem\.weights"):
        resume(settings)


def test_an_unfinished_run_has_a_report(tmp_path):
    interrupt(BOARD)
    done = mfsim_cli("report", "run.h5", "-o", "report.html")
    assert done.returncode == 0, done.stderr
    assert "unfinished" in (tmp_path / "report.html").read_text()


def test_a_second_run_cannot_take_a_name_in_use(tmp_path):
    def try_another(_):
        with pytest.raises(mfsim.InputError, match="another run is writing"):
            resume(BOARD, force=True)
        refusals.append(True)

    refusals = []
    assert resume(BOARD, progress=try_another).complete
    assert refusals
    assert list(tmp_path.iterdir()) == [tmp_path / "run.h5"]


@pytest.mark.parametrize("every", [1e-9, 100], ids=["over a checkpoint", "before any"])
def test_a_file_that_appears_under_the_name_is_kept_and_so_is_the_run(every, tmp_path, caplog):
    def put_a_file(progress):
        if progress.done == progress.trials:
            (tmp_path / "run.h5").write_text("precious")

    run = resume(BOARD, {"output.checkpoint_every": every}, progress=put_a_file)
    assert (tmp_path / "run.h5").read_text() == "precious"
    assert run.output in caplog.text
    assert_identical(mfsim.load(run.output), mfsim.run(COMMON, **BOARD))


def test_a_name_that_is_too_long_is_refused_before_the_run():
    with pytest.raises(mfsim.InputError, match="too long"):
        mfsim.run(COMMON, **BOARD, out="x" * 250, progress=lambda _: pytest.fail("the run began"))


def test_columns_that_wait_on_disk_resume_to_the_same_bits(monkeypatch):
    monkeypatch.setattr("mfsim.engine.recording.run_results._IN_MEMORY", 1)
    interrupt(CASES["many batches"], after=2)
    assert_identical(resume(CASES["many batches"]), mfsim.run(COMMON, **CASES["many batches"]))


LONG_TURNS = BOARD | {"exchange": {"order": "sequential", "t_com": 1e6}, "run": {"t_max": 3e6, "stop": "never"}}


def signal_once_running(number, monkeypatch, after=1):
    """Raise the signal between two pieces of a long period."""
    look, looks = LongPeriods._look, count(1)

    def look_after_a_signal(periods):
        if next(looks) == after:
            signal.raise_signal(number)
        look(periods)

    monkeypatch.setattr(LongPeriods, "_look", look_after_a_signal)


def test_ctrl_c_does_not_wait_for_a_period_of_hours(monkeypatch):
    signal_once_running(signal.SIGINT, monkeypatch, after=2)
    with pytest.raises(KeyboardInterrupt):
        mfsim.run(COMMON, **LONG_TURNS)


def test_a_signal_does_not_wait_for_a_period_of_hours(monkeypatch):
    signal_once_running(signal.SIGUSR1, monkeypatch, after=2)
    with pytest.raises(mfsim.Interrupted):
        mfsim.run(COMMON, **LONG_TURNS, out="run.h5")
    assert mfsim.load("run.h5").statuses == {"unfinished": 70}


def test_a_period_that_was_given_up_is_run_again_to_the_same_bits(monkeypatch):
    case = BOARD | {"exchange": {"order": "sequential", "t_com": 1.5, "damping": 0.2}, "run": {"trials": 9}}
    expected = mfsim.run(COMMON, **case)
    monkeypatch.setattr("mfsim.engine.tables.tiling._LONG_PERIOD_SECONDS", 0)
    signal_once_running(signal.SIGUSR1, monkeypatch, after=7)
    with pytest.raises(mfsim.Interrupted):
        mfsim.run(COMMON, **case, out="run.h5")
    assert_identical(resume(case), expected)


def test_a_resumed_run_keeps_the_modules_that_its_partitioner_found(monkeypatch):
    case = {"problem": random_network(53, 0.08), "modules": {"count": 3, "layout": "metis"}, "exchange": {"t_com": 0.3}}
    expected = mfsim.run(COMMON, **case)
    interrupt(case)
    monkeypatch.setattr("mfsim.studies.prepare.metis_parts", lambda graph, count: np.arange(53) % count)
    assert_identical(resume(case), expected)
