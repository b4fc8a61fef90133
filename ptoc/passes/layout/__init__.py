"""`--layout`."""

from collections import Counter
from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation

from ptoc.analysis.cells import is_mask
from ptoc.analysis.content import shape_of
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.manager import AnalysisManager
from ptoc.analysis.structure import walk
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.loops import Loop
from ptoc.passes.layout._gathers import replace_gathers
from ptoc.passes.layout._half_empty import half_empty_loops
from ptoc.passes.layout._narrow_side import work_on_narrow_side
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.loops import unroll_loop
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN, Prices, by_compute_time, by_count, by_port_time
from ptoc.rewrite.scheduling.tuning import executed, inner_loops
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.rewrite.synthesis.resynthesis import Policy
from ptoc.rewrite.synthesis.sweeps import Sweeper, rearranges

_MOST_ROUNDS = 8
_LEAST_SHARE = 0.2
_NOISE = 0.02
"""Modelled cycles move this much with which port an op happens to get."""
_OPS_TO_MODEL = 2_000
"""Beyond this many, summed over its steps, a rewrite is judged as a whole and not step by step."""


@dataclass(frozen=True)
class Layout(ScopePass):
    """Choose the load and store modes, shuffles and lane widths that the model finds fastest."""

    name = "layout"

    once: bool = False
    """Makes only one round. `-O` does that, as it comes round again anyway."""

    orders_accesses = True

    @classmethod
    def for_pipeline(cls) -> "Layout":
        return cls(once=True)

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        for _ in range(1 if self.once else _MOST_ROUNDS):
            if not _improve(cx):
                break


_Step = Callable[[PassContext], None]


class _FactsThroughMemory:
    """Searches share them for as long as the code stays as it is."""

    def __call__(self, scope: Operation) -> Facts:
        return Facts(Knowledge(scope), memory=True)

    def from_manager(self, scope: Operation, analyses: AnalysisManager) -> Facts:
        return Facts(analyses.get(Knowledge, scope), memory=True)


_facts = _FactsThroughMemory()


def _improve(cx: PassContext) -> bool:
    """Fewer instructions win unless they are clearly slower, and more only if clearly faster.

    So no step undoes another.
    """
    steps = (_replace_gathers, _narrow, partial(_change_modes, by_count))
    changes = sum(_attempt(step, -_NOISE, cx) for step in steps)
    while _fill_registers(cx):
        changes += 1
    if loops := [op for op in walk(cx.root) if op.regions]:
        prices = by_compute_time if _is_compute_bound(loops) else by_port_time
        changes += _attempt(partial(_change_modes, prices), LEAST_GAIN, cx)
    return changes > 0


def _is_compute_bound(loops: list[Operation]) -> bool:
    ports = Counter[str]()
    for op in {op for loop in loops for op in walk(loop)}:
        if (timing := op_timing(op)) is not None:
            ports["compute" if timing.computes else timing.port] += (
                1 if timing.computes else timing.interval
            )
    return ports["compute"] > ports["store"] + max(ports["store"], ports["load"])


def _change_modes(prices: Prices, cx: PassContext, settled: Container[Operation] = ()) -> None:
    sweeper = Sweeper(cx.get(_facts), Policy(prices), cx.editor, settled)
    if not sweeper.by_readers():
        sweeper.by_ops(lambda op: op.name != "pto.vor" and rearranges(op))


def _replace_gathers(cx: PassContext) -> None:
    replace_gathers(cx.get(Knowledge), cx.editor)


def _narrow(cx: PassContext) -> None:
    """It may add a load, which only pays once the other readers have turned to it."""
    start = cx.editor.mark()
    work_on_narrow_side(cx.get(Knowledge), cx.editor)
    if cx.editor.mark() > start:
        _change_modes(by_count, cx)


def _attempt(step: _Step, gain: float, cx: PassContext) -> bool:
    """If the edits of `step` do not pay all together, takes those that do so one by one."""
    with cx.attempt(gain) as attempt:
        cx.guarded(partial(step, cx))
    if attempt.refusal and (checks := _OPS_TO_MODEL // len(walk(cx.root))):
        goal = attempt.before * (1 - gain)
        with (
            cx.attempt(goal=goal) as attempt,
            cx.editor.requiring(lambda: cx.cycles() <= goal, checks),
        ):
            cx.guarded(partial(step, cx))
    return attempt.kept


def _fill_registers(cx: PassContext) -> bool:
    """Unrolls a loop, if its copies then share their loads, stores or histograms."""
    known, failed = cx.get(Knowledge), cx.analyses.by_content
    loops = half_empty_loops(known)
    least = _LEAST_SHARE * sum(map(executed, inner_loops(cx.root))) if loops else 0
    hot = [(loop, n) for loop, n in loops if executed(Loop(loop)) >= least]
    for loop, _ in (each for each in loops if each not in hot):
        cx.remarks.add(loop, f"registers not filled: it has under {_LEAST_SHARE:.0%} of the work")
    keys = [(loop, n, ("filled", n, _likeness(loop, known))) for loop, n in hot]
    for loop, factor, key in keys:
        if key in failed:
            continue
        with cx.attempt() as attempt:
            others = set(walk(cx.root))
            unroll_loop(Loop(loop), cx.editor, factor=factor)
            unrolled = cx.editor.mark()
            cx.guarded(partial(_change_modes, by_count, cx, others))
            if cx.editor.mark() == unrolled:
                attempt.abandon()
            cx.editor.remark(loop, f"unrolled, so that {factor} iterations share a register")
        if attempt.kept:
            return True
        failed[key] = None
    return False


def _likeness(loop: Operation, known: Knowledge) -> Hashable:
    """Loops that are equal in this are one problem, wherever their tiles lie."""
    ops = walk(loop)
    footprints = filter(None, map(known.addresses.footprint, ops))
    masks = (known.masks.of(value) for op in ops for value in op.operands if is_mask(value))
    steps = ((each.size, each.start.terms.get(loop)) for each in footprints)
    return shape_of(loop, loop), *steps, *masks
