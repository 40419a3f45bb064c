"""The parts that one step of one module is put together from, and what each must do.

Each part is a `@record`, so its methods are compiled into the one kernel of `integration.py`. A part that has nothing
to do has empty methods, and costs nothing.
"""

from typing import NamedTuple, Protocol, TypeAlias

from mfsim.engine.stepping.parameters import ParameterTable, StepParameters
from mfsim.engine.tables.module_rows import ModuleRows, RowRange
from mfsim.engine.tables.state import State
from mfsim.lanes import Index, Lanes, Table, inline
from mfsim.network.term import Operator

Keys: TypeAlias = tuple[Lanes, Lanes]  # of the trials' random numbers
OneOrSeveral: TypeAlias = Lanes  # a vector, or a tuple of them


class StepContext(NamedTuple):
    """What one step of one module of one tile works on."""

    module: int
    step: int
    now: int  # the latest frame's place in the ring
    frames: Table  # the whole ring
    latest: Table  # the frame before this step
    target: Table  # the frame that this step writes
    theta_ex: Table
    variables: tuple[Table, ...]  # the rule's
    keys: Keys
    parameters: StepParameters


@inline
def context_at(tile: State, parameters: ParameterTable, module: int, step: int, slot: int) -> StepContext:
    """The context of a step that has the θ^ex in `slot`."""
    latest, target = tile.frames_at(step)
    return StepContext(
        module=module,
        step=step,
        now=step % len(tile.frames),
        frames=tile.frames,
        latest=latest,
        target=target,
        theta_ex=tile.theta_ex[slot],
        variables=tile.variables,
        keys=(tile.keys[0], tile.keys[1]),
        parameters=parameters.at(step),
    )


class Motion(NamedTuple):
    """How a module's neurons have moved in one step, so far."""

    furthest: Lanes  # the longest way that any u or x has moved
    crossing: Lanes  # below 0 if an answer has changed


class Traversal(NamedTuple):
    """A rank's share of the network, and how a step goes through it."""

    rows: ModuleRows
    inner: Operator  # the couplings within each module
    order: "UpdateOrder"
    sites: "SiteKind"
    random: "RandomNumbers"
    watch: "MotionWatch"
    prefetch: "Prefetcher"


class SiteKind(Protocol):
    """A site is the neurons that are updated together, and that give one answer. See `sites.py`."""

    def update(self, traversal: Traversal, context: StepContext, rows: RowRange, motion: Motion) -> Motion:
        """Take the sites in these rows one step on, and return `motion` with theirs added."""

    def read(self, index: Index, frame: Table, answers: Table, rows: RowRange) -> None:
        """Round the outputs of the sites in these rows to their answers."""


class UpdateOrder(Protocol):
    """What a site knows of the others' updates. See `update_orders.py`."""

    def seen(self, context: StepContext, position: int) -> Table:
        """The frame from which the site at this position in its module takes its field."""

    def reveal(self, inner: Operator, seen: Table, i: Index, x: Lanes) -> None:
        """Let the sites that follow know of neuron i's new output x, if they are to."""


class RandomNumbers(Protocol):
    """The `xi` of a rule. It waits in a `place`, so that a pass of its own can draw it. See `draws.py`."""

    def draw(self, keys: Keys, step: int, i: Index, place: Index) -> None:
        """Draw neuron i's numbers for this step."""

    def drawn(self, place: Index) -> OneOrSeveral:
        """The numbers that were last drawn into this place."""


class MotionWatch(Protocol):
    """Follows how far neurons move, as far as the stop rule asks. See `motion.py`."""

    def note_state(self, motion: Motion, change: Lanes) -> Motion:
        """Add a change of u."""

    def note_output(self, motion: Motion, old: Lanes, new: Lanes) -> Motion:
        """Add a change of an output."""

    def note_step(self, motion: Motion, table: Table, own: Index) -> None:
        """Add a whole step's motion to the module's `own` row of the state's table of motion."""


class Prefetcher(Protocol):
    """Asks the processor for rows before they are needed. See `prefetch.py`."""

    def own_rows(self, context: StepContext, i: Index) -> None:
        """Ask for the state of a neuron that comes some way after neuron i."""

    def sources(self, traversal: Traversal, context: StepContext, position: int, i: Index) -> None:
        """Ask for the outputs that such a neuron will read."""
