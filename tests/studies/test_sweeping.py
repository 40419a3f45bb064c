import csv
import json
import multiprocessing
import os
import re
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import mfsim
from mfsim import report
from mfsim.config import read_tables
from mfsim.report.series import chosen
from mfsim.results.storage.spool import PointSpool
from mfsim.studies.sweeping import merge, open_output, plan_sweep, run_point
from mfsim.transport import Group, launch_command
from mfsim.transport.signals import StopRequest
from tests.support import assert_identical, command, mfsim_cli, mfsim_json

BASE = {
    "problem": {"kind": "queens", "n": 6},
    "modules": {"count": 2},
    "run": {"trials": 40, "t_max": 12, "stop": "never"},
}
SHORT_THEN_ENDLESS = {"cases": [{"run.t_max": 12}, {"run.t_max": 10**7, "output.sample_every": 10**5}]}
TOML = '[problem]\nkind = "queens"\nn = 6\n[run]\ntrials = 40\nt_max = 12\nstop = "never"\n'

# A problem that passes the checks, and meets its fate only once a worker runs it.
TROUBLE = """
import os, signal, time, mfsim
from mfsim.problems.queens import Queens

@mfsim.register
class Troubled(Queens):
    kind: str = "troubled"
    fate: str = "fine"

    def build(self, use):
        instance = super().build(use)
        picture = instance.picture
        def strike():
            if self.fate == "raise":
                raise ZeroDivisionError("=bad luck")
            if self.fate == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            while self.fate == "wait" and not os.path.exists("go"):
                open("waiting", "w").close()
                time.sleep(0.02)
            return picture()
        instance.picture = strike
        return instance
"""


@pytest.fixture(autouse=True, scope="module")
def compiled():
    mfsim.run(BASE)  # once here, and not in every worker


def plan(sweep, **sections):
    return plan_sweep(read_tables(BASE, sweep=sweep, **sections))


def test_each_point_is_the_run_that_its_settings_give():
    sweep = mfsim.sweep(BASE, sweep={"exchange.t_com": [0, 0.5], "dynamics.alpha": np.array([1.3, 2.0])}, out="s.h5")
    assert sweep.axes == {"exchange.t_com": [0, 0.5], "dynamics.alpha": [1.3, 2.0]}
    assert sweep.table["dynamics.alpha"].tolist() == [1.3, 2.0, 1.3, 2.0]
    for row, point in zip(sweep.table, sweep, strict=True):
        alone = mfsim.run(BASE, {axis: row[axis] for axis in sweep.axes})
        assert_identical(point, alone)
        assert [row["success_low"], row["success_high"]] == alone.success_ci
    assert list(Path().iterdir()) == [Path("s.h5")]


def test_pandas_reads_the_table_with_or_without_mfsim():
    sweep = mfsim.sweep(BASE, sweep={"modules.layout": ["rows", "columns"]}, out="s.h5")
    with h5py.File("s.h5") as file:
        plain, success = pd.DataFrame(file["table"][()]), file["points/1/trials/success"][()]
    assert plain["success_rate"][1] == success.mean()
    assert pd.DataFrame(sweep.table)["modules.layout"].tolist() == ["rows", "columns"]


def test_text_that_looks_like_a_formula_stays_text_in_the_csv():
    names = ['=1+1,"x"', "-τ", "@a", "plain"]
    sweep = mfsim.sweep(BASE, sweep={"cases": [{"name": name, "problem.bias": -1.0} for name in names]})
    sweep.to_csv("t.csv")
    rows = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))
    assert [row["case"] for row in rows] == ['\'=1+1,"x"', "'-τ", "'@a", "plain"]
    assert {row["problem.bias"] for row in rows} == {"-1.0"}
    with pytest.raises(mfsim.InputError, match="already exists"):
        sweep.to_csv("t.csv")


@pytest.mark.parametrize(
    "text",
    [
        '[sweep]\n"exchange.t_com" = [0, 1]',
        "[sweep]\nexchange.t_com = [0, 1]",
        "[sweep.exchange]\nt_com = [0, 1]",
        '[Sweep]\r\n"Exchange.T_com" = [0, 1]\r\n',
    ],
)
def test_an_axis_can_be_written_in_any_way_that_toml_allows(text):
    Path("c.toml").write_text(TOML + text, "utf-8-sig")
    assert plan_sweep(read_tables("c.toml")).outline.axes == {"exchange.t_com": [0, 1]}


def test_cases_are_crossed_with_the_axes_and_show_the_values_that_they_leave_open():
    cases = [{"name": "coarse", "exchange": {"bits": 2}, "run.dt": 0.02}, {}]
    outline = plan({"cases": cases, "exchange.delay": ["default", 1]}).outline
    assert [tuple(values.values()) for values in outline.values] == [
        ("coarse", 2, 0.02, 0),
        ("coarse", 2, 0.02, 1),
        (1, None, 0.01, 0),
        (1, None, 0.01, 1),
    ]


def test_an_override_pins_its_axis():
    tables = read_tables(BASE, sweep={"exchange.t_com": [0, 1], "run.seed": [1, 2]})
    assert plan_sweep(tables, {"exchange.t_com": 0.5}).outline.axes == {"exchange.t_com": [0.5], "run.seed": [1, 2]}


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({}, "nothing to sweep"),
        ({"t_com": [0]}, "Did you mean 'exchange.t_com'"),
        ({"exchange.t_con": [0]}, "Did you mean 't_com'"),
        ({"exchange.t_com": []}, "no values"),
        ({"exchange.t_com": [0, 1, -1]}, "at the point exchange.t_com = -1"),
        ({"modules.count": [2, 37]}, "more modules"),
        ({"ranks": [1, 3]}, "3 ranks cannot run 2 modules"),
        ({"ranks": [1.5]}, "whole number"),
        ({"ranks": [1], "cases": [{"ranks": 2}]}, "both an axis and"),
        ({"cases": {"run.seed": 1}}, r"\[\[sweep.cases\]\]"),
        ({"run.seed": range(10**6), "run.trials": range(1, 10**6)}, "the limit is"),
        ({"ranks": [1], "timing": {"latency": 1e-5}}, "both latency and bandwidth"),
        ({"timing": {"repeats": 3}}, "nothing to sweep"),
    ],
)
def test_a_bad_point_is_refused_before_any_starts(sweep, message):
    with pytest.raises(mfsim.InputError, match=message):
        mfsim.sweep(BASE, sweep=sweep, out="s.h5")
    assert not list(Path().iterdir())


def test_automatic_settings_that_vary_are_pointed_out():
    assert "run.initial" in plan({"problem.n": [6, 12]}).outline.notes[0]
    assert "run.initial" not in plan({"problem.n": [6, 12]}, run={"initial": [0, 0.1]}).outline.automatic
    assert not plan({"exchange.t_com": [0, 1]}).outline.notes


def test_times_are_shown_as_they_run_and_points_that_coincide_are_named():
    sweep = mfsim.sweep(BASE, sweep={"exchange.t_com": [0, 0.1, 0.25, 0.2, 0.3]}, run={"dt": 0.1, "t_max": 2})
    ran = [0, 0.1, 0.2, 0.2, 0.3]
    sweep.to_csv("t.csv")
    assert sweep.table["exchange.t_com"].tolist() == pd.read_csv("t.csv")["exchange.t_com"].tolist() == ran
    assert [point.config["exchange"]["t_com"] for point in sweep] == ran
    rounding, coinciding = sweep.notes
    assert "exchange.t_com = 0.25 as 0.2." in rounding
    assert re.findall(r"(\d) \(", coinciding) == ["0", "1", "2", "3"]
    assert_identical(sweep[0], sweep[1])
    assert chosen(sweep, sweep.table, {"exchange.t_com": 0.25})["point"].tolist() == [2]
    assert set(report.success(sweep).lines[0].get_xdata()) == set(ran)


@pytest.mark.parametrize(("update", "alike"), [("synchronous", "0123"), ("asynchronous", "123")])
def test_a_discrete_dynamics_exchanges_after_whole_steps(update, alike):
    dynamics = {"kind": "meanfield", "update": update}
    outline = plan({"exchange.t_com": [0, 0.7, 1, 1.2, 2]}, dynamics=dynamics).outline
    assert outline.axes == {"exchange.t_com": [0, 1, 2]}
    assert "".join(re.findall(r"(\d) \(", outline.notes[-1])) == alike


def test_what_the_points_share_is_stored_once():
    problem = {"kind": "maxcut", "generator": "planar", "n": 900}
    config = {"problem": problem, "run": {"trials": 2, "t_max": 1}}
    sweep = mfsim.sweep(config, sweep={"modules.count": [1, 2], "run.seed": [0, 1]}, out="s.h5")
    with h5py.File("s.h5") as file:
        stored = {name: {point["network"][name] for point in file["points"].values()} for name in sweep[0].network}
    assert [len(stored.pop(name)) for name in ("module", "bytes_sent", "bytes_received")] == [2, 2, 2]
    assert {len(copies) for copies in stored.values()} == {1}
    assert_identical(sweep[3], mfsim.run(config, {"modules.count": 2, "run.seed": 1}), groups=["network", "trials"])


def test_a_sweep_over_ranks_says_whether_the_modules_follow():
    assert plan({"ranks": [1, 2]}).outline.modules_follow_ranks is False
    following = plan({"ranks": [1, 2]}, modules={"count": None}).outline
    assert (following.modules_follow_ranks, following.modules) == (True, [1, 2])


def test_failures_are_recorded_and_do_not_end_the_other_points():
    Path("trouble.py").write_text(TROUBLE)
    fates = ["fine", "raise", "die", "also fine"]
    sweep = mfsim.sweep(BASE, {"problem.kind": "troubled"}, plugins=["trouble.py"], sweep={"problem.fate": fates})
    assert sweep.table["status"].tolist() == ["done", "failed", "failed", "done"]
    assert sweep.table["reason"][1:3].tolist() == ["ZeroDivisionError: =bad luck", "its process ended: Killed"]
    assert sweep[1] is None
    assert_identical(sweep[0], sweep[3])


def test_a_point_in_which_every_trial_diverges_says_why():
    table = mfsim.sweep(BASE, sweep={"run.dt": [0.01, 3]}).table
    assert table["status"].tolist() == ["done", "diverged"]
    assert "run.dt" in table["reason"][1]


def test_resuming_runs_only_new_points_and_never_drops_old_ones():
    first = mfsim.sweep(BASE, sweep={"run.seed": [1, 2]}, out="s.h5")
    before = Path("s.h5").read_bytes()
    with pytest.raises(mfsim.InputError, match="already exists"):
        mfsim.sweep(BASE, sweep={"run.seed": [1, 2]}, out="s.h5")
    with pytest.raises(mfsim.InputError, match="cannot resume"):
        mfsim.sweep(BASE, {"exchange.t_com": 1}, sweep={"run.seed": [1, 2]}, out="s.h5", resume=True)
    assert Path("s.h5").read_bytes() == before
    grown = mfsim.sweep(BASE, sweep={"run.seed": [0, 2, 1]}, out="s.h5", resume=True)
    assert [grown[k].seconds for k in (2, 1)] == [point.seconds for point in first]
    assert_identical(grown[0], mfsim.run(BASE))


def test_the_stages_can_run_apart_and_a_long_point_continues_from_its_checkpoint():
    sections = {"run": {"t_max": 100}, "output": {"sample_every": 0.01}}
    planned, out = plan({"run.seed": [0, 1]}, **sections), Path("s.h5")
    assert open_output(planned, out) == [0, 1]
    point = replace(planned.points[1], quick=False)
    with pytest.raises(mfsim.Interrupted):
        run_point(point, out, Group(), StopRequest(since=0.0))
    assert not mfsim.load(PointSpool(out).run_file(point.key)).complete
    run_point(point, out, Group(), StopRequest())
    assert mfsim.load(out).table["status"].tolist() == ["missing", "done"]  # seen before any merge
    merge(out)
    assert_identical(mfsim.load(out)[1], mfsim.run(BASE, {"run.seed": 1}, **sections))
    assert open_output(planned, out, resume=True) == [0]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 75), (signal.SIGKILL, -9)])
def test_an_interrupted_sweep_keeps_its_finished_points(number, status):
    Path("trouble.py").write_text(TROUBLE)
    cases = '[[sweep.cases]]\n[[sweep.cases]]\nproblem.fate = "wait"\nrun.t_max = 500\nrun.check_every = 0.02\n'
    Path("c.toml").write_text('plugins = ["trouble.py"]\n' + TOML.replace("queens", "troubled") + cases)
    with subprocess.Popen(command("sweep", "c.toml", "-n", 1, "-o", "s.h5")) as process:
        while not Path("waiting").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        time.sleep(0.5)
        Path("go").touch()
    assert process.returncode == status
    kept = mfsim.load("s.h5")
    assert kept.table["status"].tolist() == ["done", "missing"]
    first, second = mfsim_json("sweep", "c.toml", "-o", "s.h5", "--resume")
    assert (first["seconds"], second["status"]) == (kept[0].seconds, "done")
    assert not Path("s.h5.points").exists()


def test_ctrl_c_without_a_file_leaves_the_finished_points_in_the_error():
    def interrupt(progress):
        if progress[0]:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(mfsim.Interrupted, match="1 of 2 points to go; the others are in") as stopped:
        mfsim.sweep(BASE, sweep=SHORT_THEN_ENDLESS, ranks=1, progress=interrupt)
    assert_identical(stopped.value.result[0], mfsim.run(BASE))
    assert stopped.value.result[1] is None
    assert not list(Path().iterdir())


def test_a_sweep_runs_inside_a_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        sweep = pool.apply(mfsim.sweep, [BASE], {"sweep": {"run.seed": [1, 0]}})
    assert_identical(sweep[1], mfsim.run(BASE))


def test_a_pool_can_end_a_worker_that_is_sweeping():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pending = pool.apply_async(mfsim.sweep, [BASE], {"sweep": SHORT_THEN_ENDLESS, "out": "s.h5"})
        while not pending.ready() and not PointSpool(Path("s.h5")).count():
            time.sleep(0.02)
    assert mfsim.load("s.h5").table["status"].tolist() == ["done", "missing"]


@pytest.mark.parametrize("quick", [True, False], ids=["in a bundle", "in a file of its own"])
def test_a_damaged_point_in_the_spool_is_run_again(quick):
    planned, out = plan({"run.seed": [0, 1]}), Path("s.h5")
    open_output(planned, out)
    for point in planned.points:
        run_point(replace(point, quick=quick), out, Group(), StopRequest())
    spool = PointSpool(out)
    os.truncate(spool.bundles()[0] if quick else spool.run_file(planned.points[0].key), 5000)
    assert open_output(planned, out, resume=True) == [0]
    assert_identical(mfsim.sweep(BASE, sweep={"run.seed": [0, 1]}, out=out, resume=True)[0], mfsim.run(BASE))


@pytest.mark.parametrize("trials", [40, 8000], ids=["in a header", "in chunks"])
def test_numbers_that_changed_in_a_bundle_do_not_reach_the_sweeps_file(trials):
    planned, out = plan({"run.seed": [0]}, run={"trials": trials, "t_max": 0.1}), Path("s.h5")
    open_output(planned, out)
    run_point(replace(planned.points[0], quick=True), out, Group(), StopRequest())
    (bundle,), energies = PointSpool(out).bundles(), mfsim.load(out)[0].trials.energy[-8:].tobytes()
    bundle.write_bytes(bundle.read_bytes().replace(energies, bytes(len(energies))))
    assert open_output(planned, out, resume=True) == [0]


def test_resuming_replaces_its_own_csv_and_no_other():
    Path("c.toml").write_text(TOML + '[sweep]\n"run.seed" = [0, 1]')
    Path("other.csv").write_text("point,mine\n")
    line = "sweep", "c.toml", "-o", "s.h5", "--resume", "--csv"
    assert mfsim_cli(*line, "t.csv").returncode == 0
    assert mfsim_cli(*line, "t.csv", settings={"sweep.run.seed": [0, 1, 2]}).returncode == 0
    assert len(pd.read_csv("t.csv")) == 3
    assert "already exists" in mfsim_cli(*line, "other.csv").stderr


def test_the_command_prints_a_table_and_the_reason_for_a_failure():
    Path("c.toml").write_text(TOML + '[sweep]\n"run.dt" = [0.01, 3]')
    done = mfsim_cli("sweep", "c.toml", "--csv", "t.csv")
    assert done.returncode == 0
    assert done.stdout.splitlines()[2].endswith("diverged")
    assert "run.dt = 3: every trial diverged" in done.stderr
    assert len(pd.read_csv("t.csv")) == 2


TIMED = TOML + '[sweep]\nranks = [1, 2, 3]\n"exchange.t_com" = 3\ntiming = {steps = 600, repeats = 3, most_ranks = 2}'


@pytest.mark.alone
def test_points_with_ranks_are_launched_and_more_ranks_than_cores_are_marked():
    Path("c.toml").write_text(TIMED)
    one_core = {min(os.sched_getaffinity(0))}
    rows = mfsim_json("sweep", "c.toml", "-o", "s.h5", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    first, *others = [(row["timing"], row["hosts"], row["speedup"]) for row in rows]
    assert first in [("alone", 1, 1), ("disturbed", 1, None)]  # as this machine happens to be idle or not
    assert others == [
        ("oversubscribed", 1, None),
        ("none", 0, None),
    ]
    sweep = mfsim.load("s.h5")
    assert (sweep.records[1].timing.steps, len(sweep.records[1].timing.step_seconds)) == (600, 3)
    assert_identical(sweep[2], mfsim.run(BASE, {"modules.count": 3, "exchange.t_com": 3}))
    assert sweep.predict("gigabit")["ranks"].tolist() == [1, 2, 3]
    assert "measured" not in sweep.wires


@pytest.mark.alone
def test_a_sweep_uses_the_ranks_of_a_launcher():
    Path("c.toml").write_text(TIMED)
    line = launch_command(2, "-m", "mfsim", "sweep", "c.toml", "-o", "s.h5", "--json")
    rows = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True, timeout=200).stdout)
    assert [row["status"] for row in rows] == ["done"] * 3
    assert [row["exchange_share"] and row["exchange_share"] > 0 for row in rows] == [0, True, None]
    assert_identical(mfsim.load("s.h5")[1], mfsim.run(BASE, {"exchange.t_com": 3}))
