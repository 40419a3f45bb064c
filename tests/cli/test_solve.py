import gzip
import json
import resource
import signal
import subprocess
from pathlib import Path

import networkx as nx
import pytest

from mfsim.transport.launcher import launch_command
from tests.support import command, mfsim_cli, mfsim_json

CONTRACT = "trials modules ranks success_rate success_ci best_objective best_solution neuron_steps exchanges bytes_sent"


def write_gset(graph):
    lines = [f"{len(graph)} {graph.size()}", *(f"{a + 1} {b + 1} 1" for a, b in graph.edges)]
    Path("graph").write_text("\n".join(lines))
    return graph


def test_a_cut_is_printed_and_written():
    graph = write_gset(nx.petersen_graph())
    done = mfsim_cli("solve", "graph", "--target", 12, "-o", "sides")
    assert done.stdout.startswith("maxcut: cut 12\n")
    assert "exact enumeration; this answer is optimal" in done.stdout
    sides = Path("sides").read_text().split()
    assert nx.cut_size(graph, [vertex for vertex in graph if sides[vertex] == "1"]) == 12


def test_a_written_answer_is_a_start_and_runners_up_are_listed():
    write_gset(nx.gnm_random_graph(300, 1200, seed=0))
    first = mfsim_json("solve", "graph", "--time-limit", 0.1, "-o", "sides")
    done = mfsim_cli("solve", "graph", "--time-limit", 1e-9, "--start", "sides", "--keep", 2)
    assert done.stdout.startswith(f"maxcut: cut {first['best_objective']}\n")
    assert "answer 2" in done.stdout and "final descent" in done.stdout


def test_a_gzipped_qubo_is_maximised_on_request():
    Path("q.qubo.gz").write_bytes(gzip.compress(b"p qubo 0 3 2 2\n0 0 3\n2 2 -1\n0 1 2\n0 2 -4\n"))
    summary = mfsim_json("solve", "q.qubo.gz", "--maximize", "--target", 5)
    assert summary.keys() >= set(CONTRACT.split())
    assert summary["seconds"].keys() == {"setup", "compute", "exchange", "total"}
    assert (summary["best_objective"], summary["best_solution"]) == (5, [1, 1, 0])


def test_an_edge_list_needs_its_problem_named_and_keeps_its_names():
    Path("ties.csv").write_text("source,target\nAda,Bo\nBo,Cy\n")
    refused = mfsim_cli("solve", "ties.csv")
    assert refused.returncode == 2
    assert "--problem" in refused.stderr
    mfsim_json("solve", "ties.csv", "--problem", "maxcut", "-o", "sides.csv")
    assert Path("sides.csv").read_text() in ("name,value\nAda,0\nBo,1\nCy,0\n", "name,value\nAda,1\nBo,0\nCy,1\n")


def test_a_colouring_with_conflicts_is_no_solution_unless_the_target_allows_them():
    Path("k3.col").write_text("p edge 3 3\ne 1 2\ne 2 3\ne 1 3\n")
    done = mfsim_cli("solve", "k3.col", "--colors", 1, "-o", "colours", "--json")
    assert (done.returncode, json.loads(done.stdout)["valid"], Path("colours").exists()) == (1, False, False)
    assert "the best has 3 conflicts" in done.stderr
    assert mfsim_json("solve", "k3.col", "--colors", 1, "-o", "colours", "--target", 3)["valid"]
    assert Path("colours").read_text().startswith("s col 1\n")


@pytest.mark.alone
def test_ranks_run_trials_of_their_own_and_the_best_of_all_is_kept():
    """Any cut meets this target, so each rank runs one batch, and rank 0 the same as it would alone."""
    graph = write_gset(nx.gnm_random_graph(500, 2000, seed=0))
    script = """if True:
        import json, mfsim
        from mfsim.transport import Group, world
        from mfsim.solver.search import RankSearch
        RankSearch.over = lambda search, winding_up=0: search.reached  # so that no rank cuts the other's batch short
        seeds = [dict(instance="graph", seed=seed, target=0, time_limit=150) for seed in range(16)]
        pairs = [[mfsim.solve(**given, comm=comm).summary for comm in (Group(), None)] for given in seeds]
        if world().rank == 0:
            print(json.dumps(pairs))
    """
    pairs = json.loads(subprocess.check_output(launch_command(2, "-c", script), timeout=200))
    for alone, shared in pairs:
        assert (shared["trials"], shared["neuron_steps"]) == (2 * alone["trials"], 2 * alone["neuron_steps"])
        assert shared["best_objective"] == nx.cut_size(graph, [v for v in graph if shared["best_solution"][v]])
    gains = [shared["best_objective"] - alone["best_objective"] for alone, shared in pairs]
    assert min(gains) == 0 < max(gains)


@pytest.mark.alone
def test_all_ranks_stop_at_the_target():
    write_gset(nx.gnm_random_graph(500, 2000, seed=0))
    summary = mfsim_json("solve", "graph", "-n", 2, "--target", 1500, "--time-limit", 1000)
    assert (summary["ranks"], summary["stopped_by"]) == (2, "target")
    assert summary["best_objective"] >= 1500


@pytest.mark.alone
def test_ctrl_c_ends_all_ranks_with_the_best_so_far():
    write_gset(nx.complete_graph(25))
    line = command("solve", "graph", "-n", 2, "--time-limit", 150, "--json")
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(message for message in process.stderr if "cut 156" in message)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate(timeout=60)[0])
    assert (summary["best_objective"], summary["stopped_by"], process.returncode) == (156, "signal", 0)


@pytest.mark.parametrize("problem", ["coloring", "partition", "maxcut"])
def test_a_header_too_large_for_memory_is_refused_before_anything_is_built(problem):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))

    Path("huge.col").write_text("p edge 90000000 1\ne 1 2\n")
    done = mfsim_cli("solve", "huge.col", "--problem", problem, preexec_fn=cap_memory)
    assert done.returncode == 2
    assert "huge.col: a network of 90,000,000 neurons needs about" in done.stderr


@pytest.mark.alone
def test_a_remark_on_the_file_is_made_once_and_plainly():
    Path("ties.csv").write_text("a,b\n#b,c\n")
    done = mfsim_cli("solve", "ties.csv", "--problem", "maxcut", "-n", 2)
    remarks = [line for line in done.stderr.splitlines() if "left out 1 line" in line]
    assert (done.returncode, [line[:7] for line in remarks]) == (0, ["mfsim: "])


def test_one_of_or_librarys_problems_is_picked_by_number():
    Path("bqp.txt").write_text("2\n1 1\n1 1 9\n3 4\n1 1 5\n1 2 -4\n2 2 6\n3 3 2\n")
    assert mfsim_json("solve", "bqp.txt", "--number", 2, "--maximize", "--target", 8)["best_objective"] == 8
