"""Legends, colour scales, axes, titles and scripts."""

import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from mfsim import report
from mfsim.report import lettering
from mfsim.report.look import FORMATS, rendered
from mfsim.report.titles import run_title
from mfsim.results.run import Arrays
from tests.report.made import T_COM, laid_out, legend_of, record, solved, sweep

BETA = "dynamics.beta"


def over(queens, axis, values):
    return sweep(queens, {T_COM: [0, 1], axis: values}, lambda _: record(queens, 30))


@pytest.mark.parametrize(("axis", "values"), [("modules.layout", list("abcdefghijkl")), ("run.seed", range(40))])
def test_a_legend_names_every_curve_and_hides_nothing(queens, axis, values):
    ax = laid_out(report.success, over(queens, axis, values))
    assert [name.split(" = ")[1] for name in legend_of(ax)] == list(map(str, values))
    assert len({(bars[0].get_color(), bars[0].get_marker()) for bars in ax.containers}) == len(values)
    box, (title,) = ax.get_legend().get_window_extent(), ax.figure.texts
    assert ax.bbox.y1 <= box.y0 and box.y1 <= title.get_window_extent().y0 and box.x1 <= ax.figure.bbox.x1
    assert ax.bbox.height > 2.5 * ax.figure.dpi


@pytest.mark.parametrize("values", [[5, 1, 2, 3, 100, 7], list(range(40, 0, -1)), [2**k for k in range(25)]])
def test_an_ordered_setting_gets_a_colour_scale_on_which_each_curve_is_found(queens, values):
    ax = laid_out(report.success, over(queens, BETA, values))
    scale = ax.figure.axes[1]
    assert ax.get_legend() is None and scale.get_ylabel() == "β"
    ticks = {float(label.get_text()): label.get_position()[1] for label in scale.get_yticklabels()}
    places = [ticks[value] for value in values] if len(values) < 10 else values
    shown = [to_hex(scale.collections[-1].to_rgba(place)) for place in places]
    assert [to_hex(bars[0].get_color()) for bars in ax.containers] == shown
    assert len(set(shown)) == len(values)


def test_equal_error_bars_stand_side_by_side_around_their_place(queens):
    ax = laid_out(report.success, over(queens, BETA, [1, 2, 3]))
    bars = [curve[2][0] for curve in ax.containers]
    across = [bar.get_transform().transform(bar.get_segments()[0])[0, 0] for bar in bars]
    assert all(2 < (right - left) * 72 / ax.figure.dpi < 5 for left, right in pairwise(across))
    assert across[1] == pytest.approx(ax.transData.transform((0, 0))[0])


def test_the_axis_of_a_low_success_rate_ends_near_it(queens):
    low, high = laid_out(report.success, over(queens, BETA, [1])).get_ylim()
    assert 0.2 < low < 0.219 and 0.396 < high < 0.42  # Wilson's interval for 30 of 100


def test_axes_that_share_their_scale_fit_all_their_rates(queens):
    left, right = Figure().subplots(1, 2, sharey=True)
    for ax, successes in (left, 90), (right, 30):
        report.success(sweep(queens, {T_COM: [0, 1]}, lambda _, k=successes: record(queens, k)), ax)
    assert left.get_ylim()[0] < 0.219 and left.get_ylim()[1] > 0.945


def test_a_start_far_off_does_not_flatten_the_rest_and_is_named(queens):
    energy = np.r_[900, np.linspace(-10, -12, len(queens.trace.t) - 1)][:, None]
    ax = laid_out(report.energy, replace(queens, trace=Arrays(queens.trace | {"energy": energy})))
    assert -13 < ax.get_ylim()[0] < -12 and -10 < ax.get_ylim()[1] < -9
    assert "900" in ax.get_ylabel()


@pytest.mark.parametrize(("cores", "crowded"), [(["0-1,4"] * 3, False), (["0", "1", "2"], False), (["0-1"] * 3, True)])
def test_each_rank_has_a_bar_of_its_own(queens, ax, cores, crowded):
    ranks = {"computing": [1, 2, 3], "waiting": [2.5, 1, 0], "cores": cores}
    report.imbalance(replace(queens, provenance={"ranks": ranks, "hosts": ["a"] * 3}), ax)
    computing, waiting = (patch.get_data() for patch in ax.patches)
    assert computing.values.tolist() == waiting.baseline.tolist() == [1, 0, 2, 0, 3]
    assert waiting.values[::2].tolist() == [3.5, 3, 3]
    assert "50%" in legend_of(ax)[-1]
    assert ("more ranks than cores" in ax.get_xlabel()) == crowded


def test_traffic_has_what_is_sent_above_and_what_is_received_below(queens, ax):
    sent, received = 40 * np.array([[[1, 2], [3, 4]], [[5, 6], [7, 8]]])
    report.traffic(replace(queens, network=Arrays(bytes_sent=sent, bytes_received=received)), ax)
    assert [patch.get_data().values[::2].tolist() for patch in ax.patches] == [[1, 3], [3, 7], [-5, -7], [-11, -15]]


def test_a_title_gives_the_size_of_the_instance(queens):
    title = laid_out(report.energy, queens).figure.get_suptitle()
    assert title == r"8-Queens, Hopfield dynamics, 4 modules, $T_\mathrm{com}$ = 0.1 τ"
    assert run_title(solved(queens, "tsp", list(range(8))))[0] == "TSP with 8 cities"

    def result(point):
        return record(replace(queens, summary=queens.summary | {"neurons": point["problem.n"] ** 2}), 50)

    sizes = sweep(queens, {T_COM: [0, 1], "problem.n": [8, 20, 12]}, result)
    assert "n = 8 to 20" in laid_out(report.success, sizes).figure.get_suptitle()
    assert "12-Queens" in laid_out(report.success, sizes, where={"problem.n": 12}).figure.get_suptitle()


def test_a_title_that_the_caller_adds_meets_no_legend(queens):
    ax = report.success(over(queens, BETA, [1, 2]))
    title = ax.set_title("mine")
    ax.figure.draw_without_rendering()
    pyplot.close(ax.figure)
    assert title.get_window_extent().y1 <= ax.get_legend().get_window_extent().y0


def test_the_callers_own_figure_gets_no_title_and_keeps_its_size(queens, ax):
    size = ax.figure.get_size_inches()
    report.success(over(queens, "run.seed", range(12)), ax)
    assert not ax.figure.get_suptitle() and (ax.figure.get_size_inches() == size).all()


@pytest.mark.filterwarnings("error")
def test_names_in_any_script_raise_no_warning_and_reach_the_svg(queens, caplog):
    names = ["八皇后", "شبكة", "👩\N{ZERO WIDTH JOINER}🔬", "$5 or $6", "\U00030edd"]  # few fonts have the last
    cases = [{"case": name} for name in names]
    with caplog.at_level(logging.WARNING):
        ax = laid_out(report.success, sweep(queens, {T_COM: [0, 1]}, lambda _: record(queens, 30), cases))
        files = {kind: rendered(ax.figure, kind) for kind in FORMATS}
    assert all(f">{name}<" in files["svg"].decode() for name in names)
    (message,) = caplog.messages
    assert "\U00030edd" in message and "ش" not in message


def test_a_letter_is_drawn_in_a_font_that_was_installed_after_matplotlib(queens, monkeypatch, caplog):
    letter, pen, font = "\U00030ede", TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0)), pen.lineTo((0, 700)), pen.lineTo((3000, 0)), pen.closePath()
    font.setupGlyphOrder([".notdef", "wide"])
    font.setupCharacterMap({ord(letter): "wide"})
    font.setupGlyf(dict.fromkeys([".notdef", "wide"], pen.glyph()))
    font.setupHorizontalMetrics({".notdef": (500, 0), "wide": (3000, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "A Sans", "styleName": "Regular"})
    font.setupOS2(), font.setupPost(), font.save("wide.ttf")
    monkeypatch.setattr(lettering, "findSystemFonts", lambda: ["wide.ttf"])
    monkeypatch.setattr(lettering, "_installed", lettering._installed.__wrapped__)
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    ax = laid_out(report.success, over(queens, "case", [letter, "b"]))
    text = ax.get_legend().get_texts()[0]
    assert text.get_window_extent().width * 72 / ax.figure.dpi == pytest.approx(3 * text.get_fontsize(), rel=0.05)
    assert not caplog.messages
