"""Drops the writes to UB that nothing reads: stores of temporaries, and copies."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.analysis.entry import why_ub_is_observed
from ptoc.analysis.memory.dead_stores import dead_stores
from ptoc.analysis.memory.dependence import Dependences
from ptoc.analysis.memory.liveness import Liveness
from ptoc.analysis.structure import enclosing_scope, vector_scopes, walk
from ptoc.dialects.interfaces import effects_of, is_pure
from ptoc.dialects.loops import is_loop, is_scope
from ptoc.rewrite.barriers import drop_idle_barriers, keeping_order
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.dead_code import remove_dead_code
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import is_unused
from ptoc.rewrite.passes import KernelPass
from ptoc.semantics.copies import copy_of


@dataclass(frozen=True)
class DeadUb(KernelPass):
    """Drop the stores to UB, and the copies into it, whose bytes cannot reach GM."""

    name = "dead-ub"
    orders_accesses = True
    changes_ub = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        if not cx.options.scratch_ub:
            cx.remarks.add(kernel, f"kept all writes to UB: {why_ub_is_observed(kernel)}")
            return
        # What a dropped store was computed from may be dead in its turn.
        while _sweep(kernel, cx.editor):
            pass


def _sweep(kernel: Operation, editor: Editor) -> bool:
    liveness, start = Liveness(kernel, scratch_ub=True), editor.mark()
    dead = [op for op in walk(kernel) if _only_writes_ub(op) and not liveness.readers(op)]
    live = {scope: liveness.live_after(scope) for scope in vector_scopes(kernel)}
    outside = [op for op in dead if enclosing_scope(op) is None]
    for scope, wanted in live.items():
        mark = editor.mark()
        with keeping_order(scope, editor):
            for op in [op for op in dead if scope.is_ancestor(op)]:
                _drop(op, editor)
            for store in dead_stores(Dependences(scope), wanted):
                _drop(store, editor)
            if editor.mark() > mark:
                remove_dead_code(scope, editor)
        if editor.mark() > mark:
            drop_idle_barriers(scope, editor)
            _remove_if_idle(scope, editor)
    for op in outside:
        holder = op.parent_op()
        _drop(op, editor)
        _remove_if_idle(holder, editor)
    return editor.mark() > start


def _only_writes_ub(op: Operation) -> bool:
    return not op.regions and not op.results and effects_of(op).writes == {"ub"}


def _drop(op: Operation, editor: Editor) -> None:
    editor.remark(op, f"dropped a {'copy' if copy_of(op) else 'store'} whose bytes nothing reads")
    editor.remove_with_inputs(op)


def _remove_if_idle(op: Operation | None, editor: Editor) -> None:
    """A vecscope or a loop that has nothing left to do, and then the loops around it."""
    while op is not None and (is_scope(op) or is_loop(op)) and is_unused(op):
        if not all(is_pure(each) or each.name == "scf.yield" for each in walk(op)):
            return
        parent = op.parent_op()
        editor.remove_with_inputs(op)
        op = parent
