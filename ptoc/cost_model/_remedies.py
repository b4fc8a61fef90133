"""Points a diagnosis's remedies at the lines that call for them, and fits them to the kernel.

Each ends with the pass that applies it, or with why none can.
"""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from ptoc.analysis.structure import ancestors
from ptoc.cost_model._tally import OpTotal, Tally
from ptoc.cost_model.notes import Note
from ptoc.cost_model.results import LoopCost, ScopeCost
from ptoc.cost_model.roofline import (
    COMPUTE,
    CUBE,
    REMEDIES,
    SCALAR,
    TRANSFER,
    VECTOR,
    Cause,
    Diagnosis,
)
from ptoc.cost_model.vector.loop_limit import ADDRESSES, CONFLICTS, SOFTWARE_LOOP
from ptoc.dialects.loops import is_loop
from ptoc.semantics.flags import Barrier, sync_of

# By a limit's own words, or else by its kind.
_FOR_LIMIT = {
    CONFLICTS: "pad the rows by one block, or use a stride that is odd (no pass changes a layout)",
    SOFTWARE_LOOP: "move the branch out of the loop, or mask the work instead (no pass does that)",
    ADDRESSES: "make the pointer once, and give each access an offset (--strength-reduce)",
    "port": "use fewer or cheaper ops there (--layout, --peephole), or narrower types",
    "memory": "keep values in registers, and move whole registers (--fuse-scopes, --layout)",
    "front end": "merge short loops, or unroll them (--fuse-loops, --unroll)",
    "dependence": "unroll and interleave independent iterations, or split the loop (--unroll)",
    "barrier": "move the mem_bar out of the loop, or keep the value in a register (--memory-opt)",
    "spills": "keep fewer vectors and masks live at once (--schedule, --rematerialize)",
}
# To earn a remedy, a wait takes this share of the kernel's time, and a loop of the vecscopes'.
_LONG_WAIT = 0.1
_HOT_LOOP = 0.3
_MOST_WAITS = 2
# And this is the share of a transfer that its rows lose, or of the memory that write-backs take.
_WASTE = 0.15
_MOST_BUFFERS = 4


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
    if diagnosis.cause is Cause.MTE_BOUND:
        notes += _bypass(tally)
    if notes:
        return tuple(notes)
    # Of the general remedies for this cause, the first two are about buffers.
    is_buffered = any(_is_buffered(pipe, tally) for pipe in TRANSFER)
    has_buffers = is_buffered and diagnosis.cause is Cause.INSUFFICIENT_PARALLELISM
    return tuple(map(Note, diagnosis.remedies[2 * has_buffers :]))


def _waits(tally: Tally) -> Iterator[Note]:
    waits = [
        (op, total)
        for op, total in tally.ops.items()
        if total.stalled >= _LONG_WAIT * tally.cycles and op not in tally.closing
    ]
    waits.sort(key=lambda wait: -wait[1].stalled)
    for op, total in waits[:_MOST_WAITS]:
        yield Note.at(op, f"{total.describe_wait()}; {_for_wait(op, total, tally)}")


def _for_wait(op: Operation, total: OpTotal, tally: Tally) -> str:
    pipes = [pipe for pipe in (total.waited_for, total.component) if pipe in TRANSFER]
    if total.component == SCALAR:
        if op.name == "pto.dsb" or isinstance(sync_of(op), Barrier):
            return (
                "wait on a flag instead, or drop the barrier if nothing needs it (--optimize-sync)"
            )
        return "give the scalar unit its data earlier, or use a vecscope (--vectorize-scalar)"
    if total.waited_for == SCALAR:
        return "do the scalar unit's work in a vecscope, or start it earlier (--vectorize-scalar)"
    if pipes and all(tally.overlaps(pipe, COMPUTE[1:]) for pipe in pipes):
        return "transfers overlap already, so use larger tiles or more buffers (--multi-buffer)"
    if pipes and all(_is_buffered(pipe, tally) for pipe in pipes):
        return "the buffers rotate already, so wait only for the next one (--optimize-sync)"
    if any(is_loop(parent) for parent in ancestors(op)):
        return "double-buffer, with separate buffers for input and output (--multi-buffer)"
    if tally.waves > 1:
        return "launch one block a core, and let it loop over tiles (no pass changes a launch)"
    return "split the data into tiles, so that transfers overlap compute (--cut-tiles)"


def _is_buffered(pipe: str, tally: Tally) -> bool:
    """Whether its transfers run beside compute, or one of them goes round a few buffers."""
    return tally.overlaps(pipe, COMPUTE[1:]) or any(
        total.component == pipe and 1 < len(total.buffers) <= _MOST_BUFFERS < total.executions
        for total in tally.ops.values()
    )


def _vector(tally: Tally, scopes: Sequence[ScopeCost]) -> Iterator[Note]:
    def time(loop: LoopCost) -> float:
        return loop.iterations * loop.cycles_per_iteration

    loops = [loop for scope in scopes for loop in scope.loops if loop.limit in _FOR_LIMIT]
    hottest = max(loops, key=time, default=None)
    if hottest and time(hottest) >= _HOT_LOOP * tally.vector_cycles:
        without_chain = hottest.explanation.partition(",")[0]
        remedy = _FOR_LIMIT.get(hottest.explanation) or _FOR_LIMIT[hottest.limit]
        yield Note(f"the hottest loop is limited by {without_chain}; {remedy}", hottest.line)
    elif scopes:
        scope = max(scopes, key=lambda scope: scope.cycles)
        remedy = "give each vecscope more work, so that its start-up matters less (--fuse-scopes)"
        if sum(map(time, scope.loops)) >= scope.cycles / 2:
            remedy = (
                "no one loop dominates, so fuse loops to keep values in registers (--fuse-scopes)"
            )
        yield Note(f"a run takes {scope.cycles / scope.runs:,.0f} cycles; {remedy}", scope.line)


def _heaviest(diagnosis: Diagnosis, totals: Sequence[tuple[Operation, OpTotal]]) -> Note:
    """The op that takes the most of a bound component's time, or wastes the most of another's."""
    # Just below the threshold, an efficient component calls for the same remedies as a bound one.
    efficient = diagnosis.usage and (diagnosis.usage.efficiency or 0) > diagnosis.usage.ratio
    bound = efficient or diagnosis.cause in (Cause.MTE_BOUND, Cause.COMPUTE_BOUND)
    op, total = max(totals, key=lambda item: item[1].active - (0 if bound else item[1].ideal))
    each = total.amount / total.executions
    if total.component in TRANSFER:
        traffic = total.traffic
        if traffic and traffic.layout and traffic.rows > 1 and traffic.loss > _WASTE:
            rows = f"{traffic.rows:,} rows of {traffic.layout.length:,} bytes"
            remedy = "use longer rows that start on a line (no pass changes a tensor's layout)"
            return Note.at(op, f"{op.name} moves {rows}; {remedy}")
        remedy = "use larger transfers, or keep more of them in flight (--optimize-copies)"
        if bound:
            remedy = ", or ".join(REMEDIES[Cause.MTE_BOUND][:2]) + " (--optimize-copies)"
        return Note.at(op, f"{op.name} moves {each:,.0f} bytes at a time; {remedy}")
    if total.component == CUBE:
        remedy = "use a lower precision" if bound else "use larger tiles, in multiples of 16"
        remedy += " (no pass changes cube code)"
        return Note.at(op, f"{op.name} does {each:,.0f} operations at a time; {remedy}")
    remedy = "hoist scalar work from loops (--scalar-opt)"
    if op.name.endswith("_scalar"):
        remedy = "move this data with a copy or a vector op (--vectorize-scalar, for UB)"
    return Note.at(op, f"{op.name} runs {total.executions:,.0f} times; {remedy}")


def _bypass(tally: Tally) -> Iterator[Note]:
    """Reads that are never repeated push the results out of L2."""
    reads = [
        (op, total)
        for op, total in tally.ops.items()
        if total.traffic and not (total.traffic.writes or total.traffic.bypasses or total.hits)
    ]
    if reads and tally.write_back_cycles > _WASTE * tally.memory_cycles:
        op, _ = max(reads, key=lambda read: read[1].amount)
        remedy = "bypass L2 with l2_cache_ctl 4 to keep results there"
        why = "no pass knows whether a later kernel reads it"
        yield Note.at(op, f"this data is read once; {remedy} ({why})")
