"""A board or a lattice as it settles: a few moments side by side, and an animation."""

import math
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from mfsim.errors import InputError, nearest
from mfsim.report.grids import Grid, shape_of
from mfsim.report.keys import colour_bar
from mfsim.report.lettering import give_fonts, lettered
from mfsim.report.look import NothingToDraw, blank, canvas, fix_layout, legend, style
from mfsim.report.titles import run_title
from mfsim.report.traces import LARGEST, output_colours, traced_neurons, traced_trial
from mfsim.report.words import time_unit
from mfsim.results.files.outputs import atomically, claim
from mfsim.results.run import Run

_MOMENTS = 8
_FEWEST_FRAMES, _ADVISED_FRAMES, _MOST_FRAMES = 24, 100, 160
_MOST_CELLS = 2_000_000  # in all frames, so that a large lattice's page can still be mailed
_SECONDS, _LONGEST_FRAME, _LAST_FRAME = 8, 0.4, 2  # of the whole, of one frame, and of the pause at the end
_DPI = 140
_FORMATS = {"gif": {}, "png": {}, "webp": {"lossless": True}}


class Course(NamedTuple):
    """The samples of one trial."""

    trial: int
    shape: Sequence[int]
    samples: np.ndarray  # the numbers of those up to its end


@dataclass(frozen=True, repr=False)
class Animation:
    """It plays in a notebook, and `save` writes it to a file."""

    frames: list[Image.Image]
    times: np.ndarray  # of each frame, in the run's own time

    def save(self, path: str | Path, *, force: bool = False) -> Path:
        """Save it as GIF, animated PNG or WebP, by the suffix. `force` replaces a file that exists."""
        path = Path(path)
        if (format := path.suffix[1:].lower()) not in _FORMATS:
            raise InputError(f"an animation cannot be saved as '{format}'. {nearest(format, _FORMATS)}")
        claim(path, replace=force)
        with atomically(path) as temporary:
            temporary.write_bytes(self.encoded(format))
        return path

    def encoded(self, format: str = "gif") -> bytes:
        file, (first, *others) = BytesIO(), self.frames
        seconds = [min(_LONGEST_FRAME, _SECONDS / len(self.frames))] * len(others) + [_LAST_FRAME]
        milliseconds = [round(100 * each) * 10 for each in seconds]  # GIF counts hundredths
        options: Any = _FORMATS[format]
        first.save(file, format, save_all=True, append_images=others, duration=milliseconds, loop=0, **options)
        return file.getvalue()

    def _repr_html_(self) -> str:
        return f'<img alt="A network settling" src="data:image/gif;base64,{b64encode(self.encoded()).decode()}">'

    def __repr__(self) -> str:
        return f"Animation({len(self.frames)} frames)"


@lettered
def settling(run: Run, ax: Axes | None = None, *, trial: int | None = None, shape: Sequence[int] | None = None) -> Axes:
    """The outputs at eight moments, with the module borders; of a deeper lattice, its first layer. See `animation`."""
    course = _course(run, trial, shape)
    samples = _early_ones(course.samples)
    layer, outputs = Grid.of(course.shape[-2:]).cells, _outputs(run, course.trial, samples)
    panels = [layer + k * outputs.shape[1] for k in range(len(samples))]
    grid = Grid.tiled(panels, [_moment(run, sample) for sample in samples])
    title = [*run_title(run), f"trial {course.trial}", *["first layer"] * (layer.size < outputs.shape[1])]
    ax = canvas(ax, title)
    _draw(ax, run, grid, outputs.ravel(), output_colours(outputs))
    return ax


def animation(run: Run, *, trial: int | None = None, shape: Sequence[int] | None = None) -> Animation:
    """The outputs of a board or lattice over time, with the module borders. It needs `output.neurons = "all"`.

    Args:
        run: Of queens, a tour, an assignment, a lattice or a square mesh; or of any network, with a `shape`.
        trial: A traced one; by default the best of them.
        shape: The sides of a lattice on which the neurons lie in C order.
    """
    course = _course(run, trial, shape)
    grid = Grid.of(course.shape)
    most = int(np.clip(_MOST_CELLS // grid.cells.size, _FEWEST_FRAMES, _MOST_FRAMES))
    stride = -(-len(course.samples) // most) | 1  # odd, or a cycle of two samples would stand still
    samples = np.union1d(course.samples[::stride], course.samples[-1])
    outputs = _outputs(run, course.trial, samples)
    with style():
        ax = canvas(blank("compressed"), [*run_title(run), f"trial {course.trial}"])
        figure: Any = ax.figure
        figure.set_dpi(_DPI)
        image = _draw(ax, run, grid, outputs[0], output_colours(outputs))
        clock = figure.supxlabel(_moment(run, samples[-1]), fontsize="medium")
        give_fonts(figure)
        fix_layout(figure)
        # Only what changes is drawn again, over a copy of the rest, and with it what lies on top.
        changing = [image, *ax.collections, *ax.patches, *(() if grid.corners else ax.spines.values()), clock]
        for artist in changing:
            artist.set_visible(False)
        figure.canvas.draw()
        background, pictures = figure.canvas.copy_from_bbox(figure.bbox), list[Image.Image]()
        for sample, values in zip(samples, outputs, strict=True):
            figure.canvas.restore_region(background)
            image.set_data(grid.filled(values))
            clock.set_text(_moment(run, sample))
            for artist in changing:
                artist.set_visible(True)
                figure.draw_artist(artist)
            picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
            # The colour bar has every shade, so the first frame's palette serves all, and nothing flickers.
            palette = pictures[0] if pictures else picture.quantize(method=Image.Quantize.MAXCOVERAGE)
            pictures.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
    colours = _with_white_paper(pictures[0])
    for picture in pictures:
        picture.putpalette(colours)
    return Animation(pictures, run.trace.t[samples])


def _with_white_paper(picture: Image.Image) -> list[int]:
    """The picture's palette, with pure white paper.

    Pillow matches colours by six bits, and so may take a light grey for the corner's white.
    """
    colours = np.reshape(picture.getpalette() or [], (-1, 3))
    colours[np.asarray(picture)[0, 0]] = 255
    return colours.ravel().tolist()


def _course(run: Run, trial: int | None, shape: Sequence[int] | None) -> Course:
    neurons = run.summary["neurons"]
    if shape is not None and (math.prod(shape) != neurons or min(shape, default=0) < 1):
        raise InputError(f"a shape of {list(shape)} does not hold the run's {neurons:,} neurons")
    if (shape := shape_of(run) if shape is None else shape) is None:
        raise NothingToDraw("the run's neurons lie on no board or lattice; give a `shape` to lay them on one")
    if advice := missing_record(run):
        raise NothingToDraw(advice)
    trial = traced_trial(run, _best_traced(run) if trial is None else trial)
    last = np.searchsorted(run.trace.t, run.trials.t_end[trial] * (1 - 1e-9))  # an unfinished trial's is NaN
    samples = np.flatnonzero(np.abs(run.trace.energy[: last + 1, trial]) < LARGEST)
    return Course(trial, tuple(shape), samples)


def missing_record(run: Run) -> str | None:
    """Unless the run has traced every neuron: how to, with about as many samples as an animation has frames."""
    traced, neurons = traced_neurons(run), run.summary["neurons"]
    if run.config["output"]["traced_trials"] and len(traced) == neurons and np.array_equal(traced, range(neurons)):
        return None
    dt, length = run.config["run"]["dt"], np.fmin(run.trials.t_end[0], run.config["run"]["t_max"])
    spacing = dt * float(f"{max(1, length / dt / _ADVISED_FRAMES):.1g}")
    return (
        "For an animation of the network settling, repeat the run, which gives the same results, with "
        f"--set output.neurons=all --set output.traced_trials=1 --set output.sample_every={spacing:g}"
    )


def _best_traced(run: Run) -> int:
    traced = run.trace.energy.shape[1]
    scores = run.trials.objective[:traced] * (-1 if run.summary["maximize"] else 1)
    return int(np.lexsort([scores, ~run.trials.success[:traced]])[0])


def _early_ones(samples: np.ndarray) -> np.ndarray:
    """Closer together at the start, where most happens."""
    count = min(_MOMENTS, len(samples))
    later = np.linspace(0, 1, count) ** 2 * (len(samples) - count)
    return samples[np.arange(count) + later.round().astype(int)]


def _outputs(run: Run, trial: int, samples: np.ndarray) -> np.ndarray:
    """A trace that is still in its file is read no further."""
    return np.asarray(run.trace.as_they_are()["x"][samples, trial])


def _moment(run: Run, sample: int) -> str:
    time, unit = f"{run.trace.t[sample]:.6g}", time_unit(run)
    return f"step {time}" if unit == "steps" else f"t = {time} {unit}".strip()


def _draw(ax: Axes, run: Run, grid: Grid, values: np.ndarray, colours: dict[str, Any]) -> Any:
    image, borders = grid.draw(ax, run, values, **colours)
    colour_bar(ax, image, "output $x$", shrink=0.8)
    if borders:
        legend(ax, above=True)
    return image
