"""What a user sees in a real Jupyter kernel."""

import re
import shutil
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

pytestmark = pytest.mark.alone

FORMAT_1 = Path(__file__).parent / "results" / "format_1"
SETUP = """
import numpy, mfsim, mfsim.progress
board = {"problem": {"kind": "queens"}, "modules": {"count": 2}, "run": {"trials": 16, "t_max": 20}}
endless = {"run.stop": "never", "run.t_max": 1e7, "output.sample_every": 1e5}
run = mfsim.run(board)
mfsim.progress.QUIET_START = 0
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    shutil.copytree(FORMAT_1, folder, dirs_exist_ok=True)
    manager, client = start_new_kernel(cwd=folder)
    client.manager = manager
    cell(client, SETUP)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def cell(kernel, code, until=None):
    """The HTML of all that it shows. The kernel is interrupted once that matches `until`."""
    shown, interrupted = [], False

    def note(message):
        nonlocal interrupted
        if (html := message["content"].get("data", {}).get("text/html")) is not None:
            shown.append(html)
            if until and not interrupted and re.search(until, html):
                interrupted = True
                kernel.manager.interrupt_kernel()

    reply = kernel.execute_interactive(code, output_hook=note, timeout=250)["content"]
    assert reply.get("ename") in (None, *["KeyboardInterrupt", "Interrupted"] * interrupted), reply["evalue"]
    assert interrupted == bool(until)
    return shown


def completions(kernel, code):
    return kernel.complete(code, reply=True, timeout=100)["content"]["matches"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("run(board, endless)", "% of 16 trials"),
        ("run(board, endless, ranks=2)", "% of 16 trials"),
        ("sweep(board, endless, sweep={'run.seed': [0, 1]})", "% of 2 points"),
        ("advise(board, endless, ranks=1, time_limit=500)", "% of 500 seconds"),
        ("solve(numpy.random.default_rng(0).random((60, 60)), 'qubo', time_limit=500)", r"after [\d,]+ trial"),
    ],
)
def test_a_long_call_shows_a_bar_which_goes_when_it_is_interrupted(kernel, call, words):
    shown = cell(kernel, f"mfsim.{call};", until=f"<progress value=.*{words}")
    assert shown[-1] == ""


def test_no_bar_shows_early_or_beside_the_callers_own_progress(kernel):
    assert not cell(kernel, "import time; mfsim.run(board, progress=lambda _: time.sleep(0.6));")
    assert not cell(kernel, "mfsim.progress.QUIET_START = 1e9; mfsim.run(board); mfsim.progress.QUIET_START = 0")


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [("run.succ", "success_rate"), ("run.trials.t_s", "t_solved"), ("run['trace/ene", "trace/energy")],
)
def test_tab_completes(kernel, typed, wanted):
    assert any(match.endswith(wanted) for match in completions(kernel, typed))


@pytest.mark.parametrize(
    ("file", "words", "mark"),
    [
        ("run", "4 settled", None),
        ("unfinished", "4 unfinished", "4 of 4 trials"),
        ("sweep", "exchange.t_com", None),
        ("unfinished_sweep", "missing", "3 of 4 points"),
    ],
)
def test_a_result_is_a_table_that_is_marked_if_unfinished(kernel, file, words, mark):
    (html,) = cell(kernel, f"mfsim.load('{file}.h5')")
    assert words in re.search("<table>.*</table>", html)[0]
    assert re.findall("<mark>unfinished: (.*) to go</mark>", html) == [mark] * bool(mark)


def test_figures_show_even_after_a_first_one_in_the_reports_style(kernel):
    shown = []
    for code in "from mfsim import report\nwith report.style(): report.energy(run)", "report.energy(run)":
        kernel.execute_interactive(code, output_hook=lambda m: shown.extend(m["content"].get("data", ())), timeout=250)
    assert shown.count("image/png") == 2


def test_an_animation_shows(kernel):
    code = "from mfsim import report\nreport.animation(mfsim.run(board, output={'neurons': 'all'}))"
    assert 'src="data:image/' in cell(kernel, code)[-1]
