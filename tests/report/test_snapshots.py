import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence

import mfsim
from mfsim import report
from mfsim.report.grids import Grid
from mfsim.report.look import RED
from mfsim.report.reading import section_of
from mfsim.results.run import Arrays
from mfsim.tables import parse_assignments
from tests.report.made import laid_out, legend_of


@pytest.fixture(scope="module")
def traced(queens):
    return mfsim.run(queens.config, {"output.neurons": "all", "run.trials": 3})


def as_lattice(run, shape):
    problem = {"kind": "ising", "generator": "lattice", "shape": shape}
    summary = run.summary | {"problem": "ising", "best_solution": [1] * 16 + [-1] * 48}
    return replace(run, config=run.config | {"problem": problem}, summary=summary)


@pytest.mark.parametrize("name", ["board.gif", "board.png", "board.webp"])
def test_each_frame_of_the_file_shows_that_moments_outputs_and_the_borders(traced, name):
    outputs = np.random.default_rng(0).random(traced.trace.x.shape)
    film = report.animation(replace(traced, trace=Arrays(traced.trace | {"x": outputs})), trial=1)
    assert film.times[0] == 0 and film.times[-1] == traced.trials.t_end[1]
    with Image.open(film.save(name)) as file:
        frames = np.array([np.asarray(frame.convert("RGB")) / 255 for frame in ImageSequence.Iterator(file)])
    assert len(frames) == len(film.times) > 3
    # The two borders cross the whole board, and so tell where it is.
    red = np.abs(frames[0] - to_rgb(RED)).max(axis=2) < 0.08
    across, down = np.flatnonzero(red[red.sum(axis=1).argmax()]), np.flatnonzero(red[:, red.sum(axis=0).argmax()])
    left, bottom, side = across[0], down[-1], across[-1] - across[0]
    centres = ((np.arange(8) + 0.5) * side / 8).astype(int)
    seen = frames[:, bottom - side + centres][:, :, left + centres].reshape(len(frames), 64, 3)
    np.testing.assert_allclose(seen, colormaps["Blues"](outputs[: len(frames), 1])[..., :3], atol=0.04)


def test_the_moments_run_from_the_start_to_the_end_of_the_best_trial(traced):
    best = min(range(3), key=lambda k: (not traced.trials.success[k], traced.trials.objective[k]))
    ax = laid_out(report.settling, traced)
    cells = ax.images[0].get_array()
    for label in ax.texts:
        left, top = (int(edge + 0.5) for edge in label.xy)
        sample = traced.trace.t.tolist().index(float(label.get_text().split()[2]))
        np.testing.assert_allclose(cells[top : top + 8, left : left + 8].ravel(), traced.trace.x[sample, best])
    assert [ax.texts[k].get_text() for k in (0, -1)] == ["t = 0 τ", f"t = {traced.trials.t_end[best]:g} τ"]


def test_a_run_without_the_traces_says_how_to_get_them_and_that_works(queens):
    (note,) = section_of(queens).notes
    with pytest.raises(report.NothingToDraw, match=re.escape(note)):
        report.animation(queens)
    again = mfsim.run(queens.config, parse_assignments(re.findall(r"--set (\S+)", note)))
    assert 50 < len(report.animation(again).frames) <= 161
    assert not section_of(again).notes
    np.testing.assert_array_equal(again.trials.solution, queens.trials.solution)


def test_the_page_and_the_folder_have_the_animation(traced):
    bare = replace(traced, trace=Arrays({name: traced.trace[name] for name in ("t", "x", "energy", "successes")}))
    page = report.write(bare, "page.html", figures=".").read_text()
    assert 'src="data:image/gif;base64,' in page and "<script" not in page
    assert Image.open("run-settling.gif").n_frames > 3 and Path("run-settling.png").exists()


def test_any_network_can_be_laid_on_a_shape_that_holds_it(traced):
    own = replace(traced, summary=traced.summary | {"problem": "network"})
    with pytest.raises(report.NothingToDraw, match="shape"):
        report.animation(own)
    with pytest.raises(mfsim.InputError, match="64 neurons"):
        report.animation(own, shape=(5, 5))
    film = report.animation(own, shape=(4, 2, 8))
    Path("mine.gif").write_text("mine")
    for name, message in ("mine.gif", "already exists"), ("a.mp4", "gif"):
        with pytest.raises(mfsim.InputError, match=message):
            film.save(name)
    assert Path("mine.gif").read_text() == "mine"


def test_a_lattices_solution_keeps_its_shape(traced, ax):
    report.solution(as_lattice(traced, [4, 16]), ax)
    assert ax.images[0].get_array().tolist() == [[1] * 16] + [[0] * 16] * 3
    assert legend_of(ax) == ["48 at −1", "16 at 1", "module borders"]


@pytest.mark.parametrize("shape", [(7,), (3, 5), (4, 2, 3), (2, 3, 2, 2), (30, 2, 2)])
def test_the_panels_of_a_lattice_are_its_layers(shape):
    grid, sites = Grid.of(shape), np.arange(np.prod(shape)).reshape(shape)
    for row, column, label in grid.corners or [(0, 0, "")]:
        layer = np.atleast_2d(sites[tuple(map(int, re.findall(r"\d+", label)))])
        np.testing.assert_array_equal(grid.cells[row : row + len(layer), column : column + layer.shape[1]], layer)
    assert len(grid.corners) == {(4, 2, 3): 4, (2, 3, 2, 2): 6, (30, 2, 2): 12}.get(shape, 0)


def test_the_moments_of_a_long_ring_take_few_cells_and_are_thick_enough_to_see():
    grid = Grid.tiled([Grid.of([10**6]).cells] * 8, ["a"] * 8)
    assert grid.cells.size < 10**6 and grid.panel[0] >= grid.panel[1] / 10
