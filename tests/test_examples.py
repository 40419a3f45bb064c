import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import mfsim
from tests.support import assert_identical, mfsim_json

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_associative_memory_recalls_its_pattern(capsys):
    runpy.run_path(str(EXAMPLES / "associative_memory.py"))
    recalled = [int(percent) for percent in re.findall(r"(\d+)%", capsys.readouterr().out)]
    assert len(recalled) == 5
    assert recalled[0] > 80


def test_a_memory_holds_its_patterns_up_to_hopfields_capacity():
    table = runpy.run_path(str(EXAMPLES / "memory_capacity.py"))["sweep"].pooled.table
    assert table["instances"].tolist() == [12] * 5
    assert (table["overlap_low"][table["case"] < 0.138] > 0.97).all()
    assert table["overlap_high"][-1] < 0.6


def test_fewer_bits_and_more_spread_cost_a_flawed_device_some_of_its_cut(capsys):
    runpy.run_path(str(EXAMPLES / "flawed_device.py"))
    shares = np.array(re.findall(r"([\d.]+)%", capsys.readouterr().out), float).reshape(4, 3, 3)
    assert shares[0, 0, 0] > 99.5
    assert (np.diff(shares[:, 0, 0]) < 0).all()
    assert (np.diff(shares[0, :, 0]) < 0).all()


@pytest.mark.alone
def test_a_plugin_runs_on_two_ranks_as_on_one():
    summary = mfsim_json("run", EXAMPLES / "plugin.toml", "-n", 2, "-o", "run.h5")
    board = np.reshape(summary["best_solution"], (20, 20))
    assert summary["best_objective"] == board.sum() == 200
    assert not (board[1:] & board[:-1]).any()
    assert not (board[:, 1:] & board[:, :-1]).any()
    assert_identical(mfsim.load("run.h5"), mfsim.run(EXAMPLES / "plugin.toml", modules={"count": 2}))


def test_an_edit_to_a_plugin_is_not_hidden_by_the_kernel_cache():
    source, energies = (EXAMPLES / "plugin.py").read_text(), []
    for text in source, source.replace("x * x * x * x / 4", "x * x * x * x / 4 + 1"):
        Path("mine.py").write_text(text)
        run = mfsim.run(EXAMPLES / "plugin.toml", plugins=["mine.py"], run={"t_max": 1})
        energies.append(run.trials.energy)
    np.testing.assert_allclose(energies[1] - energies[0], 400, rtol=1e-5)
