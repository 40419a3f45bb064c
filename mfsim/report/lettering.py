"""Text in a figure: it stays text, and each of its letters gets a font that has it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from typing import Any, ParamSpec

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontEntry, FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_FORMULAS = {"T_com": r"$T_\mathrm{com}$", "τ_x": r"$\tau_x$"}
_PLACEHOLDERS = "Last Resort High-Efficiency"  # matplotlib's font of boxes, which warns unless it is asked for
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # unprintable, but part of emoji and of Persian words
_MOST_TOLD = 12  # letters

P = ParamSpec("P")


def typeset(text: str) -> str:
    """Escape text for matplotlib, which takes what is between dollars for a formula, and hides what starts with `_`.

    The papers' symbols do become formulas, but only among Latin and Greek, since a formula has no other script.
    """
    text = "".join(letter if letter.isprintable() or letter in _JOINERS else " " for letter in text)
    simple = all(letter < "\u0400" or letter in "–−…" for letter in text) and not {*text} & {*"$\\"}
    text = "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")
    for symbol, formula in _FORMULAS.items() if simple and not _lacking(text, "DejaVu Sans") else ():
        text = text.replace(symbol, formula)
    return text


def lettered(draw: Callable[P, Axes]) -> Callable[P, Axes]:
    """Decorate a function that draws users' names, so that their letters get fonts."""

    @wraps(draw)
    def with_fonts(*arguments: P.args, **options: P.kwargs) -> Axes:
        ax = draw(*arguments, **options)
        if missing := give_fonts(ax.figure):
            _tell_once("".join(sorted(missing)[:_MOST_TOLD]))
        return ax

    return with_fonts


def give_fonts(artist: Artist) -> set[str]:
    """Add to each text's fonts those that its letters need. Returns the letters that no installed font has."""
    missing: set[str] = set()
    for text in _texts(artist):
        own = text.get_fontfamily()
        families = {letter: _family_with(letter) for letter in _lacking(text.get_text(), own[0])}
        if families:
            further = sorted({*families.values()} - {*own}, key=lambda family: (family == _PLACEHOLDERS, family))
            text.set_fontfamily([*own, *further])
            missing |= {letter for letter, family in families.items() if family == _PLACEHOLDERS}
    return missing


def has_placeholders(artist: Artist) -> bool:
    return any(_PLACEHOLDERS in text.get_fontfamily() for text in _texts(artist))


def _texts(artist: Artist) -> Iterator[Any]:
    return (text for text in artist.findobj(Text) if not text.get_text().isascii())


def _lacking(text: str, family: str) -> set[str]:
    font = get_font(findfont(FontProperties(family=[family])))
    return {letter for letter in text if not letter.isascii() and not font.get_char_index(ord(letter))}


@cache
def _family_with(letter: str) -> str:
    for entry in _installed():
        with suppress(OSError, RuntimeError):  # it has been removed since matplotlib listed it
            if FT2Font(entry.fname, face_index=entry.index).get_char_index(ord(letter)):
                return entry.name
    return _PLACEHOLDERS


@cache
def _installed() -> list[FontEntry]:
    """Upright fonts, sans-serif ones first. Matplotlib's own list lacks those installed since it was first used."""
    for path in set(findSystemFonts()) - {entry.fname for entry in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # it cannot draw fonts of bitmaps, such as most emoji
            fontManager.addfont(path)
    upright = (e for e in fontManager.ttflist if (e.style, e.weight) == ("normal", 400) and e.name != _PLACEHOLDERS)
    return sorted(upright, key=lambda entry: ("Sans" not in entry.name, entry.name))


@cache
def _tell_once(letters: str) -> None:
    logging.getLogger("mfsim").warning(
        "mfsim: no installed font can draw '%s', so figures show boxes. Install a Noto font that can. "
        "The page and its SVG files need none, since they use the browser's.",
        letters,
    )
