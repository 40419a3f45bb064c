"""One rank's share of a network, split and compiled, ready to run any number of batches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mfsim.engine import kernels, survey
from mfsim.engine.job import Job
from mfsim.engine.kernels import Beginning, Outside, State, Timing, Wiring
from mfsim.engine.parameters import Parameters
from mfsim.engine.plan import Plan
from mfsim.engine.survey import Gauge, Sheet
from mfsim.engine.traversal import ORDERS, Competing, Noisy, Quiet, Single, Unwatched, Watched
from mfsim.exchange.deal import Deal
from mfsim.exchange.placement import place
from mfsim.exchange.post import Mailbox, plan_post, sum_type
from mfsim.exchange.route import Route
from mfsim.lanes import Rows, Span, aligned_rows, form_of
from mfsim.network import Outputs, Share
from mfsim.network.share import PADDING
from mfsim.network.term import summed
from mfsim.transport import Group

_MARGIN = 1e-6  # how far inside its range a starting output is kept
_DIVERGED = {4: 1e30, 8: 1e150}  # by the size of a float
_ENTRY_POINTS: dict[Any, tuple[Callable[..., Any], ...]] = {}


class Machine:
    def __init__(self, job: Job, plan: Plan, deal: Deal, team: Group) -> None:
        config, network, outputs = job.config, job.network, job.network.outputs
        self.plan, self.team, self.size = plan, team, network.size
        self.bits = config.exchange.bits if job.modules > 1 else None
        sequential = config.exchange.order == "sequential" and job.modules > 1
        self.timing = Timing(job.clock.exchange, config.exchange.delay, sequential)

        update, modules = config.dynamics.traversal(), deal.modules_of(team.rank)
        in_turn = update != "synchronous"
        neurons, owners = place(network, job.module_of, modules, plan.span, any_order=not in_turn)
        self.share = share = Share(
            job.module_of,
            modules,
            job.modules,
            neurons,
            owners,
            plan.dtype,
            plan.width,
            plan.span,
            in_turn,
            self.bits,
        )
        with team.agreed():
            inner, outer = zip(*(term.split(share) for term in network.terms), strict=True)
        self.route = Route.plan(share, deal, team)

        potts, bias = outputs is Outputs.POTTS, share.spread(network.bias)
        self.site = network.site if potts else 1
        self.answer_type = plan.dtype if outputs is Outputs.REAL else np.dtype(np.uint16 if potts else np.uint8)
        numbers = np.maximum(neurons, 0).astype(np.uint32)
        live = (neurons != PADDING).astype(plan.dtype) if plan.span > 1 else None
        self.wiring = Wiring(
            share.bounds(owners),
            Span(plan.span) if plan.span > 1 else 0,
            summed(inner),
            ORDERS[update],
            Competing(network.site) if potts else Single(np.nan if outputs is Outputs.REAL else outputs.middle),
            Quiet(),
            Unwatched(),
        )
        # Modules hear each other as `bits` allows, but measurements always use exact outputs.
        self.exact = Outside(plan_post(share, outputs, None), summed(outer), bias)
        self.heard = self.exact._replace(post=plan_post(share, outputs, self.bits)) if self.bits else self.exact
        self.gauge = Gauge(
            summed([part for part, term in zip(inner, network.terms, strict=True) if term.has_energy]),
            bias,
            live,
            *((0.5, 2.0) if outputs is Outputs.UNIT else (0.0, 1.0)),
            limit=0.0,
        )
        inside = outputs.low + _MARGIN, outputs.high - _MARGIN
        self.beginning = Beginning(numbers, live, outputs.middle, 0.0, 0.0, inside)
        self._tune(job)

    def _tune(self, job: Job) -> None:
        """Take on all that does not depend on how the network is split."""
        config, dt = job.config, job.config.run.dt
        self.config, self.clock, self.initial = config, job.clock, job.initial
        self.parameters = Parameters(config.dynamics, job.network.outputs, dt, job.clock)
        self.wiring = self.wiring._replace(
            noise=Noisy(self.beginning.neurons) if config.dynamics.noise else Quiet(),
            motion=Watched() if config.run.stop == "settled" else Unwatched(),
        )
        limit = -1.0 if config.dynamics.instability(dt) else _DIVERGED[self.plan.dtype.itemsize]
        low, high = job.initial if isinstance(job.initial, tuple) else (0.0, 0.0)
        self.gauge, self.beginning = self.gauge._replace(limit=limit), self.beginning._replace(low=low, high=high)

    def retune(self, job: Job) -> None:
        """Switch to other times, parameters or starts, with the same network, modules and order of updates."""

        def kinds() -> tuple[type, ...]:
            return type(self.parameters.model), type(self.wiring.noise), type(self.wiring.motion)

        self.clock = job.clock
        if job.config is not self.config:
            before = kinds()
            self._tune(job)
            if kinds() != before:
                self.compile()

    def compile(self) -> None:
        """Fetch or make the machine code. Calls through these entry points skip all type checks."""
        # These fix the type of every argument, and finding their form costs far less than a look-up for each kernel.
        form = form_of((self.wiring, self.heard, self.gauge, self.parameters.model))
        key = form, self.plan.dtype, self.plan.width, self.answer_type, sum_type(self.share, self.bits)
        entries = _ENTRY_POINTS[key] = _ENTRY_POINTS.get(key) or self._entry_points()
        self.start, self.advance, self.exchange, self.exchange_exactly, self.survey, self.keep_where = entries

    def _entry_points(self) -> tuple[Callable[..., Any], ...]:
        state, rules, sheet = self.new_state(0), self.parameters.during(0, 1), self.new_sheet(0)
        exact = state._replace(box=self.new_mailbox(0, None))
        return (
            kernels.start.compiled_for(self.wiring, rules, state, self.beginning),
            kernels.advance.compiled_for(self.wiring, self.heard, self.timing, rules, state, 0, 0, True),
            kernels.exchange.compiled_for(self.wiring, self.heard, state, 0, True, 0),
            kernels.exchange.compiled_for(self.wiring, self.exact, exact, 0, True, 0),
            survey.survey.compiled_for(self.wiring, self.gauge, rules, state, sheet, 0, 0),
            survey.keep_where.compiled_for(sheet.answers, sheet.answers, self.tables(0, dtype=np.uint8)),
        )

    def tables(self, *shape: int, dtype: np.typing.DTypeLike | None = None) -> Rows:
        return aligned_rows((*shape, self.plan.width), self.plan.dtype if dtype is None else dtype)

    def new_state(self, tiles: int) -> State:
        share = self.share
        return State(
            self.tables(tiles, self.plan.depth, len(share.frame)),
            tuple(self.tables(tiles, len(share.neurons)) for _ in self.parameters.model.variables),
            self.tables(tiles, self.timing.delay + 2, len(share.frozen)),
            self.tables(tiles, len(share.modules) * share.span),
            self.tables(tiles, 2, dtype=np.uint32),
            self.new_mailbox(tiles, self.bits),
        )

    def new_mailbox(self, tiles: int, bits: int | None) -> Mailbox:
        lengths = len(self.exact.post.part_from), self.route.totals, self.route.totals
        sums = (self.tables(tiles, length, dtype=sum_type(self.share, bits)) for length in lengths)
        return Mailbox(self.tables(tiles, len(self.share.mail)), *sums)

    def new_sheet(self, tiles: int) -> Sheet:
        return Sheet(
            self.tables(tiles, 5, len(self.share.modules) * self.share.span, dtype=float),
            self.tables(tiles, len(self.share.neurons) // self.site, dtype=self.answer_type),
        )

    def bytes_an_exchange(self) -> float:
        """That cross between modules for one trial, as if each had its own rank."""
        bits, sums = self.bits or 8 * self.plan.dtype.itemsize, sum_type(self.share, self.bits)
        return self.route.bytes_between_modules(self.share.module_count, bits, sums.itemsize)
