"""Points a diagnosis's remedies at the lines that call for them."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from ptoc.cost_model._tally import OpTotal, Tally
from ptoc.cost_model.notes import Note
from ptoc.cost_model.results import LoopCost, ScopeCost
from ptoc.cost_model.roofline import CUBE, REMEDIES, SCALAR, TRANSFER, VECTOR, Cause, Diagnosis

_FOR_LIMIT = {
    "port": "use fewer or cheaper ops there, or narrower types",
    "memory": "keep values in registers, and move whole registers",
    "front end": "merge short loops, or unroll them",
    "dependence": "unroll and interleave independent iterations, or split the loop",
    "barrier": "move the mem_bar out of the loop, or keep the value in a register",
    "spills": "keep fewer vectors and masks live at once",
}
# To earn a remedy, a wait takes this share of the kernel's time, and a loop of the vecscopes'.
_LONG_WAIT = 0.1
_HOT_LOOP = 0.3
_MOST_WAITS = 2


def remedies(diagnosis: Diagnosis, tally: Tally, scopes: Sequence[ScopeCost]) -> tuple[Note, ...]:
    component = diagnosis.component
    totals = [(op, t) for op, t in tally.ops.items() if t.component == component and t.active]
    notes: list[Note] = []
    if diagnosis.cause is Cause.INSUFFICIENT_PARALLELISM:
        notes = list(_waits(tally))
    elif component == VECTOR:
        notes = list(_vector(tally, scopes))
    elif totals:
        notes = [_heaviest(diagnosis, totals)]
    return tuple(notes) or tuple(map(Note, diagnosis.remedies))


def _waits(tally: Tally) -> Iterator[Note]:
    waits = [
        (op, total)
        for op, total in tally.ops.items()
        if total.stalled >= _LONG_WAIT * tally.cycles and op not in tally.closing
    ]
    waits.sort(key=lambda wait: -wait[1].stalled)
    for op, total in waits[:_MOST_WAITS]:
        if total.component == SCALAR:
            remedy = "wait on a flag instead, or drop the barrier if nothing needs it"
        elif total.executions > 1:
            remedy = "double-buffer, with separate buffers for input and output"
        else:
            remedy = "split the data into tiles, so that transfers overlap compute"
        yield Note.at(op, f"{total.describe_wait()}; {remedy}")


def _vector(tally: Tally, scopes: Sequence[ScopeCost]) -> Iterator[Note]:
    def time(loop: LoopCost) -> float:
        return loop.iterations * loop.cycles_per_iteration

    loops = [loop for scope in scopes for loop in scope.loops if loop.limit in _FOR_LIMIT]
    hottest = max(loops, key=time, default=None)
    if hottest and time(hottest) >= _HOT_LOOP * tally.vector_cycles:
        without_chain = hottest.explanation.partition(",")[0]
        message = f"the hottest loop is limited by {without_chain}"
        yield Note(f"{message}; {_FOR_LIMIT[hottest.limit]}", hottest.line)
    elif scopes:
        scope = max(scopes, key=lambda scope: scope.cycles)
        remedy = "give each vecscope more work, so that its start-up and latencies matter less"
        yield Note(f"a run takes {scope.cycles / scope.runs:,.0f} cycles; {remedy}", scope.line)


def _heaviest(diagnosis: Diagnosis, totals: Sequence[tuple[Operation, OpTotal]]) -> Note:
    """The op that takes the most of a bound component's time, or wastes the most of another's."""
    # Just below the threshold, an efficient component calls for the same remedies as a bound one.
    efficient = diagnosis.usage and (diagnosis.usage.efficiency or 0) > diagnosis.usage.ratio
    bound = efficient or diagnosis.cause in (Cause.MTE_BOUND, Cause.COMPUTE_BOUND)
    op, total = max(totals, key=lambda item: item[1].active - (0 if bound else item[1].ideal))
    each = total.amount / total.executions
    if total.component in TRANSFER:
        remedy = ", or ".join(REMEDIES[Cause.MTE_BOUND if bound else Cause.INEFFICIENT_MTE][:2])
        return Note.at(op, f"{op.name} moves {each:,.0f} bytes at a time; {remedy}")
    if total.component == CUBE:
        remedy = "use a lower precision" if bound else "use larger tiles, in multiples of 16"
        return Note.at(op, f"{op.name} does {each:,.0f} operations at a time; {remedy}")
    return Note.at(
        op, f"{op.name} runs {total.executions:,.0f} times; hoist scalar work from loops"
    )
