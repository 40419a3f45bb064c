"""`mfsim.solve` on Walshaw's graphs beside METIS and KaHIP, and on DIMACS graphs beside their best known colourings."""

import argparse
import csv
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import pymetis

import mfsim
from benchmarks.common import table_header, table_row
from mfsim.formats import read_graph
from mfsim.problems.graphs import grid_graph

KAHIP_STRONG, SEEDS = 2, 3
AROUND = 0.015  # seconds of a call that are not the search's


def cut_and_excess(adjacency, labels, parts):
    """The cut, and by how many percent the largest part exceeds an even share. Counted here, not by mfsim."""
    entries, labels = adjacency.tocoo(), np.asarray(labels)
    cut = int(np.count_nonzero(labels[entries.row] != labels[entries.col])) // 2
    return cut, round(100 * (np.bincount(labels).max() / -(-len(labels) // parts) - 1), 9)


def metis_cut(adjacency, parts, imbalance):
    """The better of recursive bisection and K-way, at the asked balance or the nearest that METIS gives."""
    graph, options = pymetis.CSRAdjacency(adjacency.indptr, adjacency.indices), pymetis.Options
    attempts = [{}] + [
        {"recursive": recursive, "options": options(ufactor=max(1, round(10 * imbalance)))}
        for recursive in (True, False)
    ]
    found = [cut_and_excess(adjacency, pymetis.part_graph(parts, graph, **how).vertex_part, parts) for how in attempts]
    allowed = max(imbalance, 0.1, min(excess for _, excess in found))
    return min(cut for cut, excess in found if excess <= allowed)


def partitions(data, arguments):
    mfsim.solve(grid_graph(400).graph, "partition", time_limit=60, target=40)  # compile
    table_header("graph", *(f"{parts} parts: mfsim, METIS" for parts in arguments.parts))
    for path in chosen((data / "walshaw").glob("*.graph"), arguments):
        adjacency, cells = read_graph(path).adjacency(), []
        for parts in arguments.parts:
            solution = mfsim.solve(path, parts=parts, imbalance=arguments.imbalance, time_limit=arguments.time_limit)
            cut, excess = cut_and_excess(adjacency, solution.values, parts)
            assert cut == solution.objective and excess <= arguments.imbalance
            cells.append(f"{cut}, {metis_cut(adjacency, parts, arguments.imbalance)}")
        table_row(path.stem, *cells)


def kahip_strong(data, arguments):
    """For each seed, the search gets the time that KaHIP took, less what mfsim needs around it. Cuts are means."""
    import kahip

    mfsim.solve(grid_graph(400).graph, "partition", time_limit=0.3)  # compile
    table_header("graph", "KaHIP, s", "mfsim, s", "KaHIP", "mfsim", "ratio")
    parts, imbalance, ratios = arguments.parts[-1], arguments.imbalance, []
    for path in chosen((data / "walshaw").glob("*.graph"), arguments):
        adjacency, runs = read_graph(path).adjacency(), []
        lists = [1] * adjacency.shape[0], adjacency.indptr.tolist(), [1] * adjacency.nnz, adjacency.indices.tolist()
        for seed in range(SEEDS):
            began = perf_counter()
            theirs = kahip.kaffpa(*lists, parts, imbalance / 100, True, seed, KAHIP_STRONG)[1]
            seconds = perf_counter() - began
            settings = {"parts": parts, "imbalance": imbalance, "seed": seed, "time_limit": seconds - AROUND}
            ours = mfsim.solve(adjacency, "partition", **settings)
            cuts = [cut_and_excess(adjacency, labels, parts)[0] for labels in (theirs, ours.values)]
            runs.append([seconds, ours.summary["seconds"]["total"], *cuts])
        *times, theirs, ours = np.mean(runs, axis=0)
        ratios.append(ours / theirs)
        table_row(path.stem, *times, round(theirs), round(ours), f"{ratios[-1]:.3f}")
    print(f"\nGeometric mean: {geometric_mean(ratios):.3f}")


def colourings(data, arguments):
    with (data / "best_known.csv").open() as file:
        best = {row[1]: int(row[5]) for row in csv.reader(file) if row[0] == "dimacs_col"}
    mfsim.solve(np.eye(5, k=1) + np.eye(5, k=4), "coloring", colors=2, time_limit=0.1)  # compile
    table_header("graph", "colours", "best known", "found after, s")
    for path in chosen((data / "dimacs_col").glob("*.col"), arguments):
        known = best[f"dimacs_col/{path.name}"]
        solution = mfsim.solve(path, time_limit=arguments.time_limit, target=known)
        adjacency = read_graph(path).adjacency()
        assert cut_and_excess(adjacency, solution.values, 1)[0] == adjacency.nnz // 2
        table_row(path.stem, len(set(solution.values)), known, round(solution.summary["found_after"], 2))


def chosen(paths, arguments):
    return sorted(path for path in paths if not arguments.graphs or path.stem in arguments.graphs)


if __name__ == "__main__":
    tables = {"partitions": partitions, "kahip": kahip_strong, "colourings": colourings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with walshaw/, dimacs_col/ and best_known.csv")
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--graphs", nargs="+")
    parser.add_argument("--parts", type=int, nargs="+", default=[2, 4, 8])
    parser.add_argument("--imbalance", type=float, default=3)
    parser.add_argument("--time-limit", type=float, default=10)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else tables:
        tables[name](arguments.data, arguments)
        print()
