"""What a report says of a vector loop: its rate, its bound, its pressure and its timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.ir import Operation

from ptoc.cost_model.kernel.scope_runs import ScopeRun
from ptoc.cost_model.notes import line_of
from ptoc.cost_model.results import LoopCost, LoopTimeline, TimedInstruction
from ptoc.cost_model.vector.limits import Limit, pressure
from ptoc.cost_model.vector.loop_limit import loop_limit, lower_bound
from ptoc.cost_model.vector.program import Barrier, Instruction, Loop
from ptoc.cost_model.vector.schedule import Wait, steps
from ptoc.dialects.names import name_of

_LONGEST_NAMED_CHAIN = 6
_ADDED = {
    "copy": "a copy",
    "spill": "a spill",
    "branch": "the loop's branch",
    "address": "an address",
    "order": "a missing mem_bar",
}


def loop_costs(runs: Counter[ScopeRun]) -> Iterator[LoopCost]:
    """A loop that runs in several forms is explained by the one with most iterations."""
    forms: defaultdict[Operation, list[tuple[int, Loop, ScopeRun]]] = defaultdict(list)
    for run, count in runs.items():
        for op, node, times in run.executed():
            if isinstance(node, Loop) and node.body:
                forms[op].append((count * times * node.trips, node, run))
    for op, found in forms.items():
        iterations = sum(count for count, _, _ in found)
        rate = sum(count * run.timed.rates[loop.origin] for count, loop, run in found) / iterations
        _, loop, run = max(found, key=lambda form: form[0])
        limit = loop_limit(loop, run.timed.rates[loop.origin], run.core)
        chain = [run.lowered.origins[node.origin] for node in limit.chain if not node.added]
        yield LoopCost(
            line_of(op),
            iterations,
            rate,
            limit.kind,
            _explain(limit, chain),
            tuple(line for link in chain if (line := line_of(link))),
            any(isinstance(node, Loop) for node in loop.body),
            # A short loop can hide behind its neighbours, and so add less than its bound.
            min(rate, lower_bound(loop, run.core).cycles),
            pressure(loop.body, run.core),
            partial(_timeline, run, loop),
        )


def _name(op: Operation) -> str:
    return name_of(op.results[0]) if op.results else op.name


def _explain(limit: Limit, chain: Sequence[Operation]) -> str:
    if not chain:
        return limit.what
    names = list(map(_name, chain))
    if len(names) > _LONGEST_NAMED_CHAIN:
        names = [*names[:3], f"({len(names) - 5} more)", *names[-2:]]
    return f"{limit.what}, {limit.cycles:g} cycles long: {' -> '.join(names)}"


def _timeline(run: ScopeRun, loop: Loop) -> LoopTimeline:
    origins = run.lowered.origins

    def label(node: Instruction | Barrier) -> str:
        op = origins[node.origin]
        if node.added:
            return f"({_ADDED[node.added]})"
        return f"{_name(op)} = {op.name}" if op.results else op.name

    def reason(wait: Wait) -> str:
        if wait.source is None:
            return wait.reason
        return _ADDED.get(wait.source.added) or _name(origins[wait.source.origin])

    found, is_cut = steps(run.body, loop, run.core)
    start = min((step.dispatched for step in found), default=0)
    rows = (
        TimedInstruction(
            step.iteration - found[0].iteration,
            line_of(origins[step.node.origin]),
            label(step.node),
            step.dispatched - start,
            step.issued - start,
            step.finished - start,
            tuple((reason(wait), wait.cycles) for wait in step.waits),
        )
        for step in found
    )
    return LoopTimeline(tuple(rows), is_cut)
