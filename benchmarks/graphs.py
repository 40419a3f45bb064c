"""`mfsim.solve` on Walshaw's graphs beside METIS, and on the DIMACS graphs beside their best known colourings."""

import argparse
import csv
from pathlib import Path

import numpy as np
import pymetis

import mfsim
from benchmarks.common import table_header, table_row
from mfsim.formats import read_graph
from mfsim.problems.graphs import grid_graph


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
    tables = {"partitions": partitions, "colourings": colourings}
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
