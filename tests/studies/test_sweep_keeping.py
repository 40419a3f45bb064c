"""A sweep loses neither its finished points nor its inputs, and leaves nothing else behind."""

import errno
import os
from dataclasses import replace
from pathlib import Path

import pytest

import mfsim
from mfsim.config import read_tables
from mfsim.report import reading
from mfsim.results.files import outputs
from mfsim.results.storage.spool import PointSpool
from mfsim.studies import slurm
from mfsim.studies.sweeping import merge, open_output, plan_sweep, run_point
from mfsim.studies.sweeping.rounds import new_round
from mfsim.transport import Group
from mfsim.transport.signals import StopRequest
from tests.support import assert_identical, mfsim_cli

BASE = {"problem": {"kind": "queens", "n": 6}, "run": {"trials": 40, "t_max": 12}}
SEEDS = {"run.seed": [0, 1]}
OUT = Path("s.h5")


def spooled(*points):
    """Open a sweep over SEEDS, and run these points without merging them."""
    plan = plan_sweep(read_tables(BASE, sweep=SEEDS))
    open_output(plan, OUT)
    for k in points:
        run_point(plan.points[k], OUT, Group(), StopRequest())
    return plan


def refuse_to_sync(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("loaded", [False, True])
def test_an_input_is_not_replaced_by_the_sweep_that_reads_it(loaded):
    first = mfsim.run(BASE, output={"final_state": True}, out="first.h5")
    before = Path("first.h5").read_bytes()
    with pytest.raises(mfsim.InputError, match=r"run\.initial, and would be lost"):
        mfsim.sweep(BASE, {"run.initial": first if loaded else "first.h5"}, sweep=SEEDS, out="first.h5", force=True)
    assert Path("first.h5").read_bytes() == before


def test_an_input_is_not_replaced_by_the_table():
    Path("edges.csv").write_text("source,target\n0,1\n1,2\n")
    Path("c.toml").write_text('[problem]\nkind = "maxcut"\nfile = "edges.csv"\n[sweep]\nrun.seed = [0]')
    assert "would be lost" in mfsim_cli("sweep", "c.toml", "--csv", "edges.csv", "--force").stderr
    assert Path("edges.csv").read_text().startswith("source")


def test_no_point_runs_on_a_changed_input_that_has_been_put_right_since():
    edges, ring = Path("graph.edges"), "0 1 1\n1 2 1\n2 3 1\n3 0 1\n"
    edges.write_text(ring)
    plan = plan_sweep(read_tables({"problem": {"kind": "maxcut", "file": edges}}, sweep=SEEDS))
    open_output(plan, OUT)
    edges.write_text(ring.replace(" 1\n", " 5\n"))

    def restore_after_a_point():
        if PointSpool(OUT).count():
            edges.write_text(ring)

    with new_round(plan.points, OUT, one_by_one=True) as current:
        current.work(Group(), StopRequest(), restore_after_a_point)
    sweep = mfsim.load(OUT)
    assert sweep.table["status"].tolist() == ["failed", "done"]
    assert sweep[1].best_objective == 4


def test_a_file_that_force_fails_to_replace_keeps_its_spooled_points(monkeypatch):
    spooled(0)
    monkeypatch.setattr(outputs, "_sync", refuse_to_sync)
    with pytest.raises(mfsim.InputError, match="No space"):
        mfsim.sweep(BASE, sweep=SEEDS, out=OUT, force=True)
    assert mfsim.load(OUT).table["status"].tolist() == ["done", "missing"]


def test_spooled_points_outlive_the_sweeps_file():
    plan = spooled(0)
    OUT.unlink()
    assert open_output(plan, OUT, resume=True) == [1]


def test_points_are_not_merged_into_another_sweep_that_was_copied_over_the_file():
    mfsim.sweep(BASE, sweep={"run.seed": [5]}, out="other.h5")

    def overwrite(_):
        OUT.write_bytes(Path("other.h5").read_bytes())

    with pytest.raises(mfsim.InputError, match="replaced"):
        mfsim.sweep(BASE, sweep=SEEDS, out=OUT, progress=overwrite)
    OUT.unlink()
    assert open_output(plan_sweep(read_tables(BASE, sweep=SEEDS)), OUT, resume=True) == []


def test_a_sweep_without_a_file_returns_its_points_although_they_cannot_be_merged(monkeypatch):
    def fill_the_disk(progress):
        if progress[0] == progress[1]:
            monkeypatch.setattr(outputs, "_sync", refuse_to_sync)

    sweep = mfsim.sweep(BASE, sweep=SEEDS, progress=fill_the_disk)
    assert_identical(sweep[0], mfsim.run(BASE))
    assert not list(Path().iterdir())


def test_a_point_with_a_damaged_checkpoint_starts_again():
    point = replace(spooled(1).points[0], quick=False)
    PointSpool(OUT).run_file(point.key).write_bytes(b"half a file")
    assert run_point(point, OUT, Group(), StopRequest()).finished
    merge(OUT)
    assert_identical(mfsim.load(OUT)[0], mfsim.run(BASE))
    assert list(Path().iterdir()) == [OUT]


def test_a_damaged_bundle_is_missing_in_the_status_and_is_submitted_again(monkeypatch):
    monkeypatch.setenv("PATH", "")
    plan = spooled(0, 1)
    os.truncate(PointSpool(OUT).bundles()[0], 5000)
    assert slurm.status(OUT)[1] == ["missing", "done"]
    assert slurm.Submission.of(plan, {}, OUT, resume=True, ranks=None).arrays[0].points == [0]


def test_a_killed_worker_leaves_no_lock_or_partial_file():
    def leave_them(_):
        for name in ".run-abc.h5.lock", ".run-abc.h5.0123abcd.partial":
            (PointSpool(OUT).folder / name).touch()

    mfsim.sweep(BASE, sweep=SEEDS, out=OUT, progress=leave_them)
    assert list(Path().iterdir()) == [OUT]


def test_a_report_is_of_one_sweep_although_its_file_is_replaced_meanwhile(monkeypatch):
    mfsim.sweep(BASE, sweep=SEEDS, out=OUT)
    mfsim.sweep(BASE, sweep={"run.seed": [7, 8]}, out="other.h5")
    best_run, shown = reading._best_run, []

    def replace_first(sweep):
        if Path("other.h5").exists():
            Path("other.h5").replace(OUT)
        run = best_run(sweep)
        shown.append(run.config["run"]["seed"] in sweep.axes["run.seed"])
        return run

    monkeypatch.setattr(reading, "_best_run", replace_first)
    reading.section_of(OUT)
    assert shown[-1]
