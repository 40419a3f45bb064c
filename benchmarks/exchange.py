"""What exchanges cost on two ranks, and how much of that can be hidden.

interval    18-Queens, one trial: T_com = 0.3 against every step, and an exchange against a bare MPI call
overlap     staggered batches and a delay, against plain exchange
sequential  sequential order on two ranks, against one
model       the cost model's predictions, against measurements
"""

import argparse
from dataclasses import replace
from statistics import median
from time import perf_counter

import numpy as np

from benchmarks.common import table_header, table_row
from benchmarks.links import LINKS, on_link
from mfsim.config import Config, read_tables
from mfsim.network.layouts import Blocks
from mfsim.studies.prepare import prepare
from mfsim.studies.single import simulate
from mfsim.studies.timing import Site, first_ranks, measure_wire, profile_rank, time_job
from mfsim.transport import Group, launched_ranks, world


def job_of(problem, trials, t_max=10, **exchange):
    run = {"trials": trials, "t_max": t_max, "stop": "never"}
    tables = read_tables(None, problem=problem, run=run, modules={"count": 2}, exchange=exchange)
    return prepare(Config.parse(tables), Group())


def queens(n, **more):
    return {"kind": "queens", "n": n, **more}


def network(size, degree):
    """Random, so nearly every output crosses."""
    from scipy import sparse

    weights = sparse.random_array((size, size), density=degree / size / 2, rng=0)
    return {"kind": "network", "weights": -(weights + weights.T), "bias": np.full(size, degree / 4)}


def whole_runs(ranks, jobs, repeats=5):
    """For each job on its number of ranks: the median seconds a step of real runs, and of their exchanges."""
    times = [[] for _ in jobs]
    for _ in range(repeats):
        for (job, count), some in zip(jobs, times, strict=True):
            with first_ranks(ranks, count) as team:
                seconds = simulate(job, team).seconds if team else {"compute": 0, "exchange": 0}
            some.append(np.array([seconds["compute"] + seconds["exchange"], seconds["exchange"]]) / job.clock.end)
    return np.median(times, axis=1)


def steady(ranks, job, count=2, steps=1000):
    """As a sweep times it: the median seconds a step after a warm-up, and those of its exchanges."""
    with first_ranks(ranks, count) as team:
        timing = team and time_job(job, team, Site.of(team), steps, 3)
    timing = ranks.broadcast(timing)
    return median(timing.step_seconds) * np.array([1, timing.exchange_share])


def interval(ranks):
    yield "W", "every step, µs", "T_com = 0.3, µs", "ratio", "bytes", "an exchange, µs", "bare call, µs", "ratio"
    for coupling in "structured", "dense":
        jobs = [job_of(queens(18, coupling=coupling), 1, 60, t_com=t_com) for t_com in (0, 0.3)]
        often, seldom = whole_runs(ranks, [(job, 2) for job in jobs])[:, 0] * 1e6
        exchange = (often - seldom) * 30 / 29  # with all that it adds: packing, Python, and the new θ^ex
        work = profile_rank(jobs[0], 2, seconds=0.002)
        size = int(work.sum_bytes + work.message_bytes)
        bare = bare_call(ranks.comm, size, reducing=work.sum_bytes > 0) * 1e6
        yield coupling, often, seldom, often / seldom, size, exchange, bare, exchange / bare


def bare_call(comm, size, reducing):
    sent, received, other, times = *np.zeros((2, size // 4), np.int32), 1 - comm.rank, []
    for _ in range(5):
        began = perf_counter()
        for _ in range(1000):
            comm.Allreduce(sent, received) if reducing else comm.Sendrecv(sent, other, 0, received, other)
        times.append((perf_counter() - began) / 1000)
    return median(times)


def overlap(ranks):
    yield (
        "network",
        "trials",
        "T_com",
        "plain, µs a step",
        "its exchange",
        "hidden by staggering",
        "hidden by delay = 1",
    )
    for name, problem, trials, t_com in [
        ("16-Queens", queens(16), 512, 0.4),
        ("32-Queens", queens(32), 256, 0.2),
        ("64-Queens", queens(64), 128, 0.15),
        ("1,000 sparse", network(1000, 40), 128, 1),
    ]:
        ways = {"stagger": False}, {}, {"delay": 1}
        (plain, waiting), *others = (steady(ranks, job_of(problem, trials, t_com=t_com, **way)) for way in ways)
        hidden = (f"{(plain - step) / waiting:.0%}" for step, _ in others)
        yield name, trials, t_com, plain * 1e6, f"{waiting / plain:.0%}", *hidden


def sequential(ranks):
    yield "network", "trials", "T_com", "one rank, µs a step", "two ranks", "speed-up", "unstaggered", "sharing trials"
    for name, problem, trials, t_com in [
        ("16-Queens", queens(16), 1024, 0.1),
        ("32-Queens", queens(32), 512, 0.1),
        ("64-Queens", queens(64), 256, 0.2),
        ("18-Queens, dense", queens(18, coupling="dense"), 256, 0.2),
        ("1,000 sparse", network(1000, 40), 256, 0.3),
    ]:
        job, plain = (job_of(problem, trials, 6, t_com=t_com, order="sequential", stagger=s) for s in (None, False))
        whole = replace(
            job, module_of=Blocks(job.network.size, 1)
        )  # what a second core is worth here, with nothing to exchange
        runs = [(job, 1), (job, 2), (plain, 2), (whole, 1), (whole, 2)]
        one, two, unstaggered, alone, sharing = (steady(ranks, *run)[0] * 1e6 for run in runs)
        yield name, trials, t_com, one, two, one / two, one / unstaggered, alone / sharing


def model(ranks):
    yield "network", "trials", "exchange", "measured, µs a step", "predicted", "error"
    site = Site.of(ranks)
    for name, problem, trials, exchange in [
        ("18-Queens", queens(18), 1, {"t_com": 0}),
        ("18-Queens", queens(18), 1, {"t_com": 0.3}),
        ("18-Queens, dense", queens(18, coupling="dense"), 1, {"t_com": 0}),
        ("16-Queens", queens(16), 64, {"t_com": 0}),
        ("16-Queens", queens(16), 64, {"t_com": 0.1}),
        ("32-Queens", queens(32), 256, {"t_com": 0}),
        ("32-Queens", queens(32), 256, {"t_com": 0.1}),
        ("32-Queens", queens(32), 256, {"t_com": 0.1, "delay": 1}),
        ("32-Queens", queens(32), 256, {"t_com": 0.1, "order": "sequential"}),
        ("4,000 sparse", network(4000, 10), 64, {"t_com": 0}),
        ("4,000 sparse", network(4000, 10), 64, {"t_com": 0.1, "bits": 4}),
    ]:
        job = job_of(problem, trials, **exchange)
        predicted = profile_rank(job, 2, ranks).on(measure_wire(ranks)).step_seconds
        measured = median(time_job(job, ranks, site, None, 5).step_seconds)
        settings = ", ".join(f"{key} = {value}" for key, value in exchange.items())
        yield name, trials, settings, measured * 1e6, predicted * 1e6, f"{predicted / measured - 1:+.0%}"


PARTS = {part.__name__: part for part in (interval, overlap, sequential, model)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("links", nargs="+", choices=LINKS)
    options = parser.parse_args()
    if launched_ranks()[1] == 1:
        for link in options.links:
            print(f"\n{options.part}, {link}\n", flush=True)
            on_link(link, "-m", __spec__.name, options.part, link)
        return
    ranks = world()
    for k, row in enumerate(PARTS[options.part](ranks)):
        if ranks.rank == 0:
            (table_row if k else table_header)(*row)


if __name__ == "__main__":
    main()
