"""One step of one neuron: its field, its rule, and its new output. Every kind of site is made of these."""

from mfsim.engine.stepping.traversal import Motion, OneOrSeveral, StepContext, Traversal
from mfsim.lanes import Index, Lanes, Table, assign, each, inline, like, returned_by
from mfsim.network.term import Operator

# Users write rules, so the form of what each method returns is checked as it is compiled.
_OUTPUT_AND_STATE = "the output and a tuple of the variables {0.variables}"
checked_start = returned_by("start", _OUTPUT_AND_STATE)
checked_step = returned_by("step", _OUTPUT_AND_STATE)
checked_potential = returned_by("potential", "the neuron's own energy")


@inline
def field_of(inner: Operator, context: StepContext, seen: Table, i: Index) -> Lanes:
    """θ^ex, plus any input, plus Σ w x over the neuron's own module as the frame `seen` has it."""
    from_outside = context.parameters.input.added(i, context.theta_ex[i])
    return inner.field(seen, i, from_outside)


@inline
def respond(
    traversal: Traversal, context: StepContext, i: Index, field: OneOrSeveral, x: OneOrSeveral
) -> tuple[OneOrSeveral, Lanes]:
    """Draw the neuron's random numbers, and apply its rule."""
    place = like(i, 0)
    traversal.random.draw(context.keys, context.step, i, place)
    return apply_rule(context, i, field, x, traversal.random.drawn(place))


@inline
def apply_rule(
    context: StepContext, i: Index, field: OneOrSeveral, x: OneOrSeveral, xi: OneOrSeveral
) -> tuple[OneOrSeveral, Lanes]:
    """Store the neuron's new state. Returns its new output, which is not stored yet, and the change in u."""
    rule = context.parameters.rule(i)
    state = each(context.variables, i)
    output, new_state = checked_step(rule, rule.step(field, x, state, xi), (x, state))
    assign(context.variables, i, new_state)
    return output, new_state[0] - state[0]


@inline
def commit(traversal: Traversal, context: StepContext, seen: Table, i: Index, x: Lanes, motion: Motion) -> Motion:
    """Make x the output of neuron i, and add it to the sums that the operators keep."""
    motion = traversal.watch.note_output(motion, context.latest[i], x)
    traversal.order.reveal(traversal.inner, seen, i, x)
    context.target[i] = x
    traversal.inner.add(context.target, i, x)
    return motion
