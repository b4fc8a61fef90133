"""`-O1`, `-O` and `-O3`: which passes run, and how their results are judged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from time import monotonic
from typing import NamedTuple

from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline

from ptoc.analysis.cells import is_register
from ptoc.analysis.structure import (
    blocks_of,
    has_loose_vector_code,
    likely_scopes,
    trip_count,
)
from ptoc.cost_model.scalars import ASSUMED_TRIPS
from ptoc.dialects.loops import is_loop
from ptoc.passes.bound_shapes import DropIdleVersion
from ptoc.passes.manager.registry import PASSES
from ptoc.passes.manager.runner import PassManager, is_built_in
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import KernelPass, ScopePass, UnitPass
from ptoc.rewrite.prices import by_count
from ptoc.rewrite.snapshot import Snapshot, snapshot

_REPAIRS = ("inline", "align-broadcasts")
"""First, at every level, whatever they cost."""
_QUICK = ("scope-cse", "dead-part-elim")
"""All that `-O1` runs between the repairs and the finish."""
_JOINING_AGAIN = "fuse-scopes{new-flags=true}"
"""Once buffers rotate, a join that delays a flag may cost nothing."""
_ONCE = {
    2: ("vectorize-scalar", "fuse-scopes"),
    3: (
        *("vectorize-scalar", "bound-shapes", "plan-ub", "fuse-scopes", "dead-ub"),
        *("optimize-copies", "multi-buffer", "plan-ub", _JOINING_AGAIN, "cut-tiles"),
    ),
}
"""By level, before the rounds: while the loops and addresses are as the tile ops left them."""
_MOVING_FLAGS = (
    *("vectorize-scalar", "plan-ub", "optimize-copies", "multi-buffer", "cut-tiles"),
    *("scalar-opt", "optimize-sync", _JOINING_AGAIN),
)
_RESTRUCTURING = ("insert-barriers", "merge-scopes")
"""At the start of each round, and kept. The kernel passes ask the model themselves."""
_SIMPLIFYING = ("dead-part-elim", "fold-constants", "scope-cse", "memory-opt", "schedule")
"""Tried where everything together was no gain, so that one bad choice does not cost them all."""
_REMOVING = (
    *("dead-part-elim", "fold-constants", "vectorize", "scope-cse", "memory-opt"),
    *("layout", "split-tails", "peephole"),
)
_TUNING = (
    *("scope-cse", "hoist-invariants", "rematerialize", "strength-reduce", "scope-cse"),
    *("split-reductions", "unroll", "software-pipeline", "scope-cse", "schedule"),
)
_SETTLING = ("dead-ub", "scalar-opt")
"""Kernel passes for when the vecscopes have settled. They ask the model themselves."""
_FINISH = ("insert-barriers",)
"""Last, at every level, whatever they cost."""

_SEARCHING = frozenset(
    ("layout", "split-tails", "split-reductions", "unroll", "software-pipeline", "schedule")
)
"""These take long. Once one is done with a vecscope, it waits until that is reshaped."""
_CLEANING = frozenset(("dead-part-elim", "fold-constants", "memory-opt", "peephole"))
"""These also run again after a change by one of `_SEARCHING`, or of themselves."""
_RESHAPING = frozenset(("vectorize", "memory-opt", "layout", "split-tails", "peephole"))

_MOST_ROUNDS = 64
_JUDGE = "keep-better"


class Pipeline:
    """A vecscope is left as soon as no trial improves it. So `-O` is stable."""

    def __init__(self, manager: PassManager) -> None:
        self._manager, self._analyses = manager, manager.analyses
        limit = manager.settings.time_limit
        self._deadline = None if limit is None else monotonic() + limit
        self._ran_out = False
        self._idle: dict[tuple[Operation, str], Snapshot] = {}
        """For a unit and a pass or a trial, the code in which it last found nothing."""
        self._refusals: dict[tuple[Operation, str], list[int]] = {}
        """The remarks that it last made there, other than on its edits."""
        self._searched: defaultdict[Operation, set[str]] = defaultdict(set)
        """For a vecscope, those of `_SEARCHING` and `_CLEANING` that are done with it."""

    def run(self, level: int) -> None:
        manager = self._manager
        self._apply(_passes(_REPAIRS))
        if level == 1:
            self._apply(_passes(_QUICK))
        else:
            extra = [each for each in manager.settings.extra_passes if isinstance(each, ModulePass)]
            for step in extra:
                if not isinstance(step, ScopePass):
                    manager.apply(step)
            self._restructure(_ONCE[level])
            self._go_round([step for step in extra if isinstance(step, ScopePass)])
            if level == 3:
                self._apply([DropIdleVersion()])
                # Vecscopes that were joined leave flags side by side, of which one is enough.
                self._restructure(["optimize-sync"])
        self._apply(_passes(_FINISH))
        for (unit, _), numbers in self._refusals.items():
            if not manager.module.is_ancestor(unit):
                manager.remarks.retract(numbers)

    def _go_round(self, extra: list[ScopePass]) -> None:
        everything = [*_passes(_REMOVING), *extra, *_passes(_TUNING)]
        for _ in range(_MOST_ROUNDS):
            if not self._improve(everything) and not self._restructure(_SETTLING):
                break
        else:
            self._manager.warn(self._manager.module, f"-O stopped after {_MOST_ROUNDS} rounds")
        if self._ran_out:
            message = "the time limit was reached: this is the best result so far"
            self._manager.warn(self._manager.module, message)

    def _improve(self, everything: Sequence[UnitPass]) -> bool:
        changed = self._restructure(_RESTRUCTURING)
        functions = self._manager.functions()
        # Code outside vecscopes is not judged, but it too goes round until it stays as it is.
        if loose := list(filter(has_loose_vector_code, functions)):
            simplifying = [s for s in everything if isinstance(s, ScopePass) and s.takes_loose_code]
            changed |= self._apply(simplifying, loose)
        scopes = {scope: function for function in functions for scope in likely_scopes(function)}
        won, lost = self._trial("everything", everything, scopes)
        won_at_last, _ = self._trial("simplifying", _passes(_SIMPLIFYING), lost)
        return changed or won or won_at_last

    def _restructure(self, names: Iterable[str]) -> bool:
        changed = False
        left_out = _MOVING_FLAGS if self._manager.settings.keeps_pipes else ()
        for step in _passes(name for name in names if name not in left_out):
            changed |= not self._is_out_of_time() and self._apply([step])
        return changed

    def _apply(self, steps: Iterable[UnitPass], units: Sequence[Operation] | None = None) -> bool:
        """Runs passes for good: on the given functions, or else on each of their own units."""
        manager, changed = self._manager, False
        for step in steps:
            contexts = [
                manager.context(unit, function)
                for function in units or manager.functions()
                for unit in ([function] if units else step.units(function))
            ]
            states = {scope: self._analyses.get(snapshot, scope) for scope in self._searched}
            if edited := [cx for cx in contexts if self._run(step, cx)]:
                for scope, state in states.items():
                    if step.name != "scalar-opt" and self._analyses.get(snapshot, scope) != state:
                        self._searched.pop(scope, None)
                for cx in edited:
                    cx.commit()
                manager.report_change(step)
                changed = True
                if isinstance(step, KernelPass):
                    # What a vecscope's passes find also depends on the code around it.
                    self._idle.clear()
        return changed

    def _trial(
        self, name: str, steps: Sequence[UnitPass], scopes: dict[Operation, Operation]
    ) -> tuple[bool, dict[Operation, Operation]]:
        """Keeps the result in each vecscope that it improves. Also gives those that it did not."""
        manager = self._manager
        contexts = [
            manager.context(*pair) for pair in scopes.items() if not self._is_idle(pair[0], name)
        ]
        before: dict[Operation, _Cost] = {}

        def remember(cx: PassContext) -> None:
            before[cx.root] = _Cost.of(cx)

        for cx in contexts:
            cx.editor.before_next_edit.append(partial(remember, cx))
        start = len(manager.history.records)
        for step in steps:
            if [cx for cx in contexts if not self._is_out_of_time() and self._run(step, cx)]:
                manager.report_change(step)
        edited = [cx for cx in contexts if cx.editor.mark()]
        won = [cx for cx in edited if _is_better(cx, before[cx.root])]
        lost = {cx.root: scopes[cx.root] for cx in edited if cx not in won}
        for cx in contexts:
            if cx not in won:
                if cx.editor.mark():
                    self._searched.pop(cx.root, None)
                cx.editor.undo()
                self._idle[cx.root, name] = cx.get(snapshot)
        # Only now, as an undo may need the scalars outside that a commit removes.
        for cx in won:
            cx.commit()
        if not won:
            del manager.history.records[start:]
        elif lost:
            manager.report(_JUDGE)
        else:
            manager.history.amend()
        return bool(won), lost

    def _run(self, step: UnitPass, cx: PassContext) -> bool:
        if (step.changes_ub and not cx.options.scratch_ub) or self._is_idle(cx.root, step.name):
            return False
        if step.name in self._searched.get(cx.root, ()):
            return False
        remarks, key = self._manager.remarks, (cx.root, step.name)
        remarks.retract(self._refusals.get(key, ()))
        said = remarks.count
        changed = self._manager.run_in(cx, step)
        self._refusals[key] = [
            n for n in range(said, remarks.count) if n not in cx.editor.explained
        ]
        if not changed:
            self._idle[key] = cx.get(snapshot)
        if changed and (step.name in _RESHAPING or not is_built_in(step)):
            self._searched.pop(cx.root, None)
        elif step.name in _SEARCHING or step.name in _CLEANING:
            self._searched[cx.root].add(step.name)
            self._searched[cx.root] -= _CLEANING if changed else set()
        return changed

    def _is_idle(self, unit: Operation, name: str) -> bool:
        last = self._idle.get((unit, name))
        return last is not None and last == self._analyses.get(snapshot, unit)

    def _is_out_of_time(self) -> bool:
        self._ran_out = self._deadline is not None and monotonic() > self._deadline
        return self._ran_out


def _passes(names: Iterable[str]) -> list[UnitPass]:
    return [
        PASSES[spec.name].from_spec(spec) if spec.parameters else PASSES[spec.name].for_pipeline()
        for name in names
        for spec in _specs(name)
    ]


@cache
def _specs(name: str) -> tuple[ArgSpec, ...]:
    return tuple(parse_pipeline(name))


class _Cost(NamedTuple):
    """Lower is better, in this order."""

    cycles: float
    """As the back end will leave the scope."""
    cycles_as_written: float
    work: int

    @staticmethod
    def of(cx: PassContext) -> "_Cost":
        as_written = cx.options.cycles(cx.root, as_written=True)
        return _Cost(cx.cycles(), as_written, _work(cx.root))


def _is_better(cx: PassContext, before: _Cost) -> bool:
    after = _Cost.of(cx)
    if after.cycles > before.cycles:
        figures = f"{after.cycles:.0f} cycles against {before.cycles:.0f}"
        cx.remarks.add(cx.root, f"kept this vecscope: rewritten, it is modelled slower, {figures}")
    return after < before and after.cycles_as_written <= before.cycles_as_written


def _work(parent: Operation) -> int:
    """Executed ops by their price, with scalar ones nearly free."""
    total = 0
    for block in blocks_of(parent):
        for op in block.ops:
            touches_registers = any(map(is_register, (*op.operands, *op.results)))
            total += 1 + (10 * by_count(op.name) if touches_registers and "pto." in op.name else 0)
            if op.regions:
                trips = trip_count(op) if is_loop(op) else 1
                total += _work(op) * (ASSUMED_TRIPS if trips is None else max(trips, 1))
    return total
