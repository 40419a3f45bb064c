import signal
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text

import mfsim
from mfsim import report
from mfsim.report.lettering import typeset
from mfsim.report.reading import section_of
from mfsim.results.analysis.points import Record
from mfsim.results.run import Arrays
from mfsim.results.text.numbers import duration, percent
from tests.report.made import record, sweep, timed
from tests.support import mfsim_cli

HOSTILE = '<script>"$\\nosuch{$" {{7*7}}'
BOARD = {"problem": {"kind": "queens", "n": 8}, "dynamics": {"kind": "hopfield"}}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text("utf-8"))
        self.figures = [attributes["alt"] for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def quick(queens):
    """A run of which only the solution can be drawn."""
    summary = queens.summary | {"success_rate": None}
    network = Arrays(queens.network | {"bytes_sent": 0 * queens.network.bytes_sent})
    trials = Arrays(queens.trials | {"objective": np.array([])})
    return replace(queens, summary=summary, trace=Arrays(), trials=trials, network=network)


def test_the_command_makes_one_page_of_a_run_and_a_sweep(queens):
    mfsim.sweep(BOARD, sweep={"exchange.t_com": [0, 0.2]}, modules={"count": 2}, out="scan.h5", ranks=1)
    done = mfsim_cli("report", queens.path, "scan.h5", "--figures", "figures", "--format", "PDF,svg")
    assert done.returncode == 0, done.stderr
    page = Page(done.stdout.strip())
    assert {"Best solution", "Energy", "Stability", "Success over time", "Success against T_com"} <= set(page.figures)
    assert all(text in page.text for text in (f"{queens.success_rate:.1%}", "2x2", mfsim.__version__))
    verdict = mfsim.load("scan.h5").verdict.splitlines()
    assert all(page.text.index(line) < page.text.index("Success against T_com") for line in verdict)
    addresses = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert all(address.startswith(("data:", "#")) for address in addresses)
    offered = {a["download"]: b64decode(a["href"].partition(",")[2]) for _, a in page.tags if "download" in a}
    assert offered["queens-energy.png"].startswith(b"\x89PNG")
    assert offered["scan-success.pdf"].startswith(b"%PDF")
    files = {path.name: path.read_bytes() for path in Path("figures").iterdir()}
    assert files == {name: content for name, content in offered.items() if not name.endswith(".png")}


def test_users_text_stays_text(queens):
    run = replace(queens, summary=queens.summary | {"objective_name": HOSTILE, "problem": HOSTILE})
    records = {HOSTILE: record(run, 50), "\x00\n": record(run, 20), "x": Record("failed", HOSTILE)}
    result = sweep(run, {"modules.layout": list(records)}, lambda point: records[point["modules.layout"]])
    result.path = Path(HOSTILE)
    page = Page(report.write(result, "page.html", figures=".", formats="svg"))
    assert "script" not in dict(page.tags)
    assert f"1 point failed: {HOSTILE}" in page.text
    assert len([ElementTree.parse(file) for file in Path().glob("*.svg")]) == len(page.figures) > 2


@given(st.text("$\\_a{ \n"))
@example(r"\$a$b$")
def test_no_text_is_taken_for_a_formula_or_hidden(text):
    assert not is_math_text(typeset(text))
    assert not typeset(text).startswith("_")


def test_a_run_in_which_every_trial_diverged_says_why():
    run = mfsim.run(BOARD, run={"dt": 3.0, "t_max": 3000, "trials": 20})
    page = Page(report.write(run, "page.html"))
    assert "20 of 20 trials diverged: run.dt = 3" in page.text
    assert not {"Best solution", "Energy"} & set(page.figures)


def test_an_unfinished_run_says_so():
    endless = {"t_max": 1e5, "stop": "never", "trials": 40}
    with pytest.raises(mfsim.Interrupted):
        mfsim.run(BOARD, run=endless, out="early.h5", progress=lambda _: signal.raise_signal(signal.SIGUSR1))
    page = Page(report.write("early.h5", "page.html"))
    assert "40 of 40 trials still to end" in page.text
    assert "Energy" in page.figures and "Best solution" not in page.figures


def test_a_sweep_shows_the_versions_of_its_timed_runs(queens):
    result = timed(queens)
    origins = {1: ("none (one process)", "a"), 2: ("MPICH 9.9", "b"), 4: ("Untimed MPI", "c")}
    for k, ranks in enumerate(result.table["ranks"]):
        mpi, host = origins[ranks]
        result.points[k] = replace(queens, provenance=queens.provenance | {"mpi_version": mpi, "hosts": [host]})
    versions = section_of(result).settings["versions of the timed runs"]
    assert (versions["MPI"], versions["hosts"]) == ("MPICH 9.9", "a, b")


def test_a_sweep_with_no_result_yet_has_a_page(queens):
    page = Page(report.write(sweep(queens, {"ranks": [1, 2], "problem.n": [4, 5]}, lambda _: Record()), "page.html"))
    assert "4 of 4 points still to run" in page.text


@pytest.mark.parametrize("name", ["page.html", "queens-solution.png"])
def test_a_file_is_replaced_only_by_force(quick, name):
    Path(name).write_text("mine")
    with pytest.raises(mfsim.InputError, match="already exists"):
        report.write(quick, "page.html", figures=".")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "mine")]
    report.write(quick, "page.html", figures=".", force=True)
    assert Path(name).stat().st_size > 1000


def test_a_result_is_never_replaced_by_a_page(queens):
    with pytest.raises(mfsim.InputError, match="holds results"):
        report.write(queens, queens.path, force=True)


def test_results_of_one_name_keep_their_own_figures(quick):
    report.write([quick, quick], "page.html", figures="out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["1-queens-solution.png", "2-queens-solution.png"]


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [("no.h5", {}, "does not exist"), ([], {}, "at least one"), ("no.h5", {"formats": ["jpg"]}, "no figure format")],
)
def test_bad_input_is_named(results, options, message):
    with pytest.raises(mfsim.InputError, match=message):
        report.write(results, "page.html", **options)


def test_numbers_are_not_rounded_into_something_else():
    assert [percent(share) for share in (0, 0.41, 0.9996, 1e-5, 1)] == ["0%", "41.0%", "99.96%", "0.001%", "100%"]
    assert [duration(t).split() for t in (0.99996e-3, 2.5e-6, 5000)] == [["1", "ms"], ["2.5", "µs"], ["5,000", "s"]]
