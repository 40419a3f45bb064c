"""The timings are set by hand, so that the search is tested and not this machine."""

import signal
import tomllib
from pathlib import Path

import numpy as np
import pytest

import mfsim
from mfsim.config import Config, read_tables
from mfsim.results.analysis.verdict import choose
from mfsim.results.costs import Prediction, Wire
from mfsim.studies.advice import search
from mfsim.studies.advice.options import Division, Option
from tests.support import mfsim_json, random_network

BOARD = {"problem": {"kind": "queens", "n": 6}, "run": {"t_max": 20, "stop": "solved"}}


@pytest.fixture
def speed(monkeypatch):
    """Sets the seconds of a step, as a function of the job and the ranks."""

    def install(seconds):
        class Timed:
            def __init__(self, job, ranks, **_):
                self.on = lambda wire: Prediction(seconds(job, ranks), 0.0)

        monkeypatch.setattr(search, "profile_rank", Timed)
        monkeypatch.setattr(search, "_MOST_TRIALS", 256)

    return install


def advise(config, **options):
    return mfsim.advise(config, network="gigabit", time_limit=250, **options)


@pytest.mark.parametrize("from_file", [True, False])
def test_pilots_go_on_from_the_trials_of_an_earlier_run(speed, from_file):
    speed(lambda job, ranks: 1e-6 * job.modules)
    first = mfsim.run(BOARD, {"run.trials": 8, "run.t_max": 3, "output.final_state": True}, out="first.h5")
    overrides = {"run.trials": 8, "run.initial": "first.h5" if from_file else first}
    advice = mfsim.advise(BOARD, overrides, ranks=1, network="gigabit", time_limit=250)
    assert advice.success_rate == mfsim.run(advice.config).success_rate
    whole = next(option for option in advice.evidence if option["modules"] == 1)
    assert whole["success_rate"] == mfsim.run(BOARD, overrides).success_rate


def test_it_finds_the_t_com_that_a_sweep_finds(speed):
    def seconds(modules, t_com):  # an exchange costs as much as twenty steps of the whole network
        return 1e-7 / modules + (modules > 1) * 2e-6 / np.maximum(1, t_com * 100) + (modules == 1) * 1e-5

    speed(lambda job, ranks: seconds(job.modules, job.config.exchange.t_com))
    advice = advise(BOARD, ranks=2, run={"trials": 1})
    assert (advice.modules, advice.ranks, advice.teams) == (2, 2, 1)
    t_coms = [0, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10]
    table = mfsim.sweep(advice.config, sweep={"exchange.t_com": t_coms}, run={"trials": 512}).table
    times = table["tts_tau"] * 100 * seconds(2, table["exchange.t_com"])
    good = table["exchange.t_com"][times < 1.3 * times.min()]
    assert t_coms[2] < good.min() <= advice.t_com <= good.max() < t_coms[-3]
    assert advice.config["exchange"]["t_com"] == advice.t_com
    rates = table["success_rate"]
    assert rates[0] - 0.1 < np.interp(advice.longest_t_com, t_coms, rates) < rates[0]
    assert advice.longest_t_com >= t_coms[2]
    assert advice.tts_seconds == pytest.approx(times.min(), rel=0.3)
    followed = mfsim.run(advice.config, run={"trials": 2000, "seed": 10**6})
    assert advice.success_ci[0] <= followed.success_rate <= advice.success_ci[1]


@pytest.mark.parametrize(("gain", "modules"), [(1.1, 1), (4, 2)])
def test_a_split_is_advised_only_if_it_is_surely_faster(speed, gain, modules):
    speed(lambda job, ranks: 1e-6 if job.modules == 1 else 1e-6 / gain if job.config.exchange.t_com < 0.04 else 1)
    advice = advise(BOARD, ranks=2, run={"trials": 1})
    assert advice.evidence[0]["modules"] == 2
    assert (advice.modules, advice.config["modules"]["count"]) == (modules, modules)
    assert ("within the uncertainty" in advice.verdict) == (modules == 1)


@pytest.mark.parametrize(
    ("seconds", "modules"), [((1, 0.95, 0.9), 1), ((1, 0.85, 0.75), 3), ((1, 0.55, 0.5), 2), ((1, 0.7, 0.3), 3)]
)
def test_more_modules_must_gain_more_than_the_uncertainty(seconds, modules):
    options = [
        Option(Division(count, "blocks"), 0.1, count, 1, Prediction(step, 0.0), 0, [True] * 4096, [100] * 4096)
        for count, step in enumerate(seconds, start=1)
    ]
    assert choose([option.candidate() for option in options]).modules == modules


@pytest.mark.parametrize("given", [{}, {"phases": "common", "damping": 0}], ids=str)
def test_where_exchanges_are_dear_it_goes_past_the_wall_unless_the_links_are_given(speed, given):
    speed(lambda job, ranks: 1e-7 / job.config.exchange.t_com if job.modules == 2 and job.config.exchange.t_com else 1)
    advice = advise(BOARD, ranks=2, problem={"n": 8}, run={"trials": 1, "t_max": 60}, exchange=given)
    assert (advice.t_com > 2) == (advice.phases == "even") == (not given)
    assert ("with even phases" in advice.verdict) == (not given)
    followed = mfsim.run(advice.config, run={"trials": 500, "seed": 10**6})
    assert followed.config["exchange"]["phases"] == advice.phases
    assert followed.success_rate == pytest.approx(advice.success_rate, abs=0.1)


def test_ctrl_c_keeps_the_advice_so_far(speed):
    def seconds(job, ranks):
        if job.modules > 1:
            signal.raise_signal(signal.SIGINT)
        return 1e-6

    speed(seconds)
    with pytest.raises(mfsim.Interrupted) as stopped:
        advise(BOARD, ranks=2)
    assert stopped.value.result.modules == 1
    assert len(stopped.value.result.evidence) <= 2


def test_it_says_when_sharing_trials_is_better(speed):
    speed(lambda job, ranks: 1e-6 / ranks * (1 if job.modules == 1 else 3))
    advice = advise(BOARD, ranks=2, run={"trials": 4096}, modules={"count": 2})
    assert (advice.modules, advice.ranks, advice.teams, advice.t_com) == (1, 2, 2, 0)
    assert advice.verdict.startswith("Run the whole network on 2 ranks that share out the trials")


def test_a_problem_with_no_success_gets_a_target(speed):
    speed(lambda job, ranks: 1e-6 * job.modules)
    advice = advise(
        {"problem": random_network(53, 0.08, symmetric=True), "run": {"t_max": 3, "stop": "never"}}, ranks=1
    )
    assert advice.config["problem"]["target"] == advice.target
    assert 0 < advice.success_rate < 1


def test_a_disturbed_measurement_of_the_network_is_not_used(speed, monkeypatch):
    speed(lambda job, ranks: 1e-6)
    disturbed = Wire("measured", (64, 2**20), (4e-3, 1e-4), (4e-3, 1e-4), 0, window=True, disturbed=True)
    assert disturbed.swap(8, 8 * 2**20) > 0
    monkeypatch.setattr("mfsim.studies.advice._local_wire", lambda group, ranks: disturbed)
    advice = mfsim.advise(BOARD, ranks=2, time_limit=250, problem={"n": 3}, run={"t_max": 1})
    assert advice.network["name"] == "shared memory"
    assert any("disturbed" in note for note in advice.notes)


def test_it_does_not_pretend_when_nothing_succeeds(speed):
    speed(lambda job, ranks: 1e-6 / ranks)
    advice = advise(BOARD, ranks=2, problem={"n": 3}, run={"t_max": 1})
    assert (advice.modules, advice.tts_seconds) == (1, None)
    assert advice.verdict.startswith("No trial succeeded")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"ranks": 0}, "from 1 to"), ({"time_limit": 0}, "more than 0"), ({"network": "wifi"}, "no network 'wifi'")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.advise(BOARD, **options)


def test_the_command_advises_for_a_larger_machine_and_writes_a_config_that_runs():
    folder = Path('a "τ" folder')
    folder.mkdir()
    np.save(folder / "start.npy", np.linspace(0.01, 0.3, 36))
    text = '[problem]\nkind = "queens"\nn = 6\n[run]\nt_max = 1\nstop = "never"\ninitial = "start.npy"\n'
    (folder / "c.toml").write_text(text + "[dynamics]\nalpha = {from = 1, to = 2}")
    advice = mfsim_json("advise", folder / "c.toml", "-n", 512, "--network", "infiniband", "--time-limit", 250)
    assert max(option["modules"] for option in advice["evidence"]) > 2
    overrides = {
        "modules.count": advice["modules"],
        "modules.layout": advice["layout"],
        "exchange.t_com": advice["t_com"],
    }
    written = Config.parse(tomllib.loads(Path(advice["output"]).read_text()))
    assert written == Config.parse(read_tables(folder / "c.toml", overrides))
