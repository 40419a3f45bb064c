"""The HTML page, which needs no other file and runs no script."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import h5py
from jinja2 import Environment, PackageLoader, StrictUndefined

from mfsim.errors import InputError, nearest
from mfsim.report.look import FORMATS, NothingToDraw, blank, fix_layout, rendered, style
from mfsim.report.reading import Result, section_of
from mfsim.report.sections import Plot, ReportSection
from mfsim.results.files.outputs import atomically, claim
from mfsim.version import __version__

_MEDIA = FORMATS | {"gif": "image/gif"}


@dataclass(frozen=True)
class Picture:
    plot: Plot
    stem: str  # of its files
    files: dict[str, bytes]  # by format; with a GIF, the page shows that and can stop it on the SVG

    def address(self, format: str) -> str:
        return f"data:{_MEDIA[format]};base64,{b64encode(self.files[format]).decode()}"


def write(
    results: Result | Iterable[Result],
    out: str | Path,
    *,
    figures: str | Path | None = None,
    formats: Sequence[str] = ("png",),
    force: bool = False,
) -> Path:
    """Write one self-contained HTML page about runs and sweeps, and return its path.

    Args:
        results: Result files, or what `mfsim.run`, `mfsim.sweep` and `mfsim.load` return.
        out: The page.
        figures: A folder in which to put each figure as a file too. An animation is a GIF.
        formats: Of those files: any of "png", "svg" and "pdf".
        force: Replace files that exist.
    """
    out, formats = Path(out), _checked([formats] if isinstance(formats, str) else formats)
    several = isinstance(results, Iterable) and not isinstance(results, str)
    sections = list(map(section_of, results if several else [results]))  # type: ignore[arg-type]
    if not sections:
        raise InputError("a report needs at least one result")
    if out.is_file() and h5py.is_hdf5(out):
        raise InputError(f"{out} holds results, which a report never replaces. Name an HTML file as the output.")
    claim(out, replace=force)
    pictures = [list(_pictures(section, stem)) for section, stem in zip(sections, _stems(sections), strict=True)]
    files = {out: _html(sections, pictures).encode(errors="replace")}
    if figures is not None:
        files |= {
            Path(figures, f"{picture.stem}.{kind}"): content
            for picture in chain.from_iterable(pictures)
            for kind, content in picture.files.items()
            if kind in (*formats, "gif")
        }
    for path in files:  # all before any, so that a refusal changes nothing
        claim(path, replace=force)
    for path, content in files.items():
        with atomically(path) as temporary:
            temporary.write_bytes(content)
    return out


def _checked(formats: Sequence[str]) -> list[str]:
    names = [name.strip(". ").lower() for given in formats for name in given.split(",")]
    for name in set(names) - FORMATS.keys():
        raise InputError(f"there is no figure format '{name}'. {nearest(name, FORMATS)}")
    return names


def _stems(sections: list[ReportSection]) -> list[str]:
    """Files from different folders may share a name."""
    stems = [Path(section.title).stem for section in sections]
    return stems if len({*map(str.lower, stems)}) == len(stems) else [f"{k}-{stem}" for k, stem in enumerate(stems, 1)]


def _pictures(section: ReportSection, stem: str) -> Iterator[Picture]:
    for plot in section.plots:
        with style():
            try:
                figure = plot.draw(blank()).figure
            except NothingToDraw:
                continue
            fix_layout(figure)
        files = {kind: rendered(figure, kind) for kind in FORMATS}
        if plot.animate:
            files["gif"] = plot.animate().encoded()
        yield Picture(plot, f"{stem}-{plot.name}", files)


def _html(sections: list[ReportSection], pictures: list[list[Picture]]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    parts = list(zip(sections, pictures, strict=True))
    return templates.get_template("page.html").render(parts=parts, version=__version__)
