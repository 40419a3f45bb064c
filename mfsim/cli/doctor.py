"""`mfsim doctor`."""

from itertools import chain

from mfsim.cli.common import Ranks, console
from mfsim.transport import launched_ranks


def doctor(ranks: Ranks = None) -> int:
    """Check the processor, the kernel cache and MPI, and time an exchange."""
    from rich.text import Text

    from mfsim.studies.diagnosis import examine_machine, examine_ranks

    out, faults = console(), 0
    out.quiet = launched_ranks()[0] > 0
    for topic, text, fix in chain(examine_machine(), examine_ranks(ranks)):
        out.print(Text.assemble((f"{topic:<10}", "dim"), text), soft_wrap=True)
        if fix:
            out.print(f"{'  fix':<10}{fix}", style="yellow", soft_wrap=True)
            faults += 1
    return int(faults > 0)
