"""Loop-invariant code motion that stays inside the vecscope."""

from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation

from ptoc.analysis.cells import is_register
from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.purity import VECTOR_LOADS, is_movable, is_opaque
from ptoc.analysis.structure import loops_inside_out, walk
from ptoc.dialects.interfaces import reads_ctrl, sets_ctrl
from ptoc.passes.memory_opt.facts import MemoryFacts
from ptoc.rewrite.barriers import keeping_order
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import ScopePass


@dataclass(frozen=True)
class HoistInvariants(ScopePass):
    """Move work and loads that no iteration changes out of loops, where the registers allow."""

    name = "hoist-invariants"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        with keeping_order(scope, cx.editor):
            _hoist(cx.get(MemoryFacts), cx.editor)


def _hoist(facts: MemoryFacts, editor: Editor) -> None:
    for loop in loops_inside_out(facts.root):
        body = _Body(loop, facts)
        for op in body.ops:
            if not op.regions and body.is_invariant(op):
                mark = editor.mark()
                editor.move(op, loop)
                if any(map(is_register, op.results)):
                    editor.remark(op, f"moved '{op.name}' out of the loop")
                    editor.keep(mark)


class _Body:
    def __init__(self, loop: Operation, facts: MemoryFacts) -> None:
        self.ops = walk(loop)
        self._loop = loop
        self._facts = facts

    def is_invariant(self, op: Operation) -> bool:
        if not op.results or any(varies_in(value, self._loop) for value in op.operands):
            return False
        if op.parent_op() is not self._loop:
            # Vector work in a branch may be rare. Scalar work is cheap, and `ptoas` leaves it.
            return is_movable(op) and not any(map(is_register, op.results)) and self._in_scf(op)
        if op.name in VECTOR_LOADS:
            return self._runs and not self._is_opaque and not self._may_be_written(op)
        return is_movable(op) and not (reads_ctrl(op) and self._sets_ctrl)

    def _in_scf(self, op: Operation) -> bool:
        parent = op.parent_op()
        if parent is None or parent is self._loop:
            return True
        return parent.name.startswith("scf.") and self._in_scf(parent)

    def _may_be_written(self, load: Operation) -> bool:
        # A barrier in the loop may be what orders the load after a store before the loop.
        if self._has_barrier and self._facts.all_writers.near(load):
            return True
        return self._stores.meets(load)

    @cached_property
    def _runs(self) -> bool:
        """A load that would not have run may be out of range."""
        return self._facts.addresses.trips(self._loop)[0] > 0

    @cached_property
    def _sets_ctrl(self) -> bool:
        return any(map(sets_ctrl, self.ops))

    @cached_property
    def _is_opaque(self) -> bool:
        return any(map(is_opaque, self.ops))

    @cached_property
    def _has_barrier(self) -> bool:
        return any(op.name == "pto.mem_bar" for op in self.ops)

    @cached_property
    def _stores(self) -> AccessSet:
        return self._facts.writers(self.ops)
