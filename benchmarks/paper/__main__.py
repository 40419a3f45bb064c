"""Reproduce the figures of the papers, and judge their claims. All of it takes a few minutes on two cores."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from matplotlib.figure import Figure
from PIL import Image

from benchmarks.paper import chips, drawn, meanfield, modular, speed
from benchmarks.paper.bench import PROJECT, Bench, Claim, Finding
from mfsim import InputError, Interrupted, report
from mfsim.config import parse_assignments
from mfsim.report.look import FORMATS, rendered

EXPERIMENTS: dict[str, tuple[str, Callable[[Bench], Finding]]] = {
    "cycle": ("H2", modular.cycle),
    "hopfield-success": ("H4", modular.hopfield),
    "hopfield-speed": ("H5", speed.hopfield),
    "id-success": ("H6", modular.inverse_delayed),
    "id-speed": ("H7", speed.inverse_delayed),
    "linear": ("W9", meanfield.linear),
    "bisection": ("W10–12", meanfield.bisection),
    "hybrid": ("W13–14", meanfield.hybrid),
    "chips": ("B", chips.orders),
    "spin-glass": ("A", chips.spin_glass),
    "drawn": ("drawn", drawn.random_parameters),
}
USUAL = [name for name in EXPERIMENTS if name != "drawn"]  # it takes longer than all of these, and has no result file

_TABLE = re.compile(r"^figure \|.*?\n\n", re.MULTILINE | re.DOTALL)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}; by default all but drawn")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/paper"), help="the folder for the results")
    parser.add_argument("-n", "--workers", type=int, help="processes for untimed points; by default one a core")
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="in every config")
    parser.add_argument("--resume", action="store_true", help="keep the results that the folder already has")
    parser.add_argument("--docs", action="store_true", help="also renew the figures and the table of docs/papers.md")
    options = parser.parse_args(arguments)
    for name in set(options.experiments) - EXPERIMENTS.keys():
        parser.error(f"there is no experiment '{name}'; choose from {', '.join(EXPERIMENTS)}")
    bench = Bench(options.output, options.resume, options.workers, parse_assignments(options.set))
    names = options.experiments or USUAL
    for name in names:
        carry_out(name, bench, options.docs)
    table = claims_table(bench.folder)
    (bench.folder / "claims.md").write_text(table, "utf-8")
    if options.docs:
        page = PROJECT / "docs" / "papers.md"
        page.write_text(renewed(page.read_text("utf-8"), table), "utf-8")
    if results := [bench.folder / f"{name}.h5" for name in names if name in USUAL]:
        report.write(results, bench.folder / "report.html", force=True)
    print(f"{table}\nThe figures and claims.md are in {bench.folder}")


def carry_out(name: str, bench: Bench, docs: bool) -> None:
    began = perf_counter()
    with report.style():
        finding = EXPERIMENTS[name][1](bench)
        for stem, figure in finding.figures.items():
            for kind in FORMATS:
                _written(bench.folder / "figures" / f"{stem}.{kind}").write_bytes(rendered(figure, kind))
            if docs:
                _save_small(figure, PROJECT / "docs" / "figures" / f"{stem}.png")
    _written(bench.folder / "claims" / f"{name}.json").write_text(json.dumps(finding.claims))
    print(f"{name}: {perf_counter() - began:.0f} s", file=sys.stderr, flush=True)


def claims_table(folder: Path) -> str:
    """Of all the experiments that have run into this folder, now or earlier."""
    rows = [("figure", "claim", "criterion", "result", "verdict"), ("---",) * 5]
    for name, (figure, _) in EXPERIMENTS.items():
        if (file := folder / "claims" / f"{name}.json").exists():
            claims = [Claim(*claim) for claim in json.loads(file.read_text())]
            rows += [(figure, claim.paper, claim.criterion, claim.ours, _verdicts(claim)) for claim in claims]
    return "".join(f"{' | '.join(row)}\n" for row in rows)


def _verdicts(claim: Claim) -> str:
    return f"**{claim.verdict}**" + f" ({claim.looser})" * bool(claim.looser)


def renewed(page: str, table: str) -> str:
    """The page with the rows of this table, and its own for the figures that the table lacks."""
    old = _TABLE.findall(page)[0]
    rows = []
    for figure in "figure", "---", *(figure for figure, _ in EXPERIMENTS.values()):
        new, kept = ([row for row in text.splitlines() if row.startswith(f"{figure} |")] for text in (table, old))
        rows += new or kept
    return page.replace(old, "\n".join(rows) + "\n\n")


def _written(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _save_small(figure: Figure, path: Path) -> None:
    figure.savefig(_written(path), dpi=130)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


if __name__ == "__main__":
    try:
        main()
    except (InputError, Interrupted) as error:
        sys.exit(f"benchmarks.paper: {error}")
