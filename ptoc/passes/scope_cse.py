"""Common subexpressions, one vecscope at a time."""

from collections import ChainMap
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.ir import Block, Operation

from ptoc.analysis.cells import is_register
from ptoc.analysis.purity import expression_key, is_expression, is_movable
from ptoc.analysis.structure import blocks_of, inputs_of, walk
from ptoc.dialects.interfaces import reads_ctrl, sets_ctrl
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import ScopePass

Known = ChainMap[Hashable, Operation]


@dataclass(frozen=True)
class ScopeCse(ScopePass):
    """Compute equal expressions once in each vecscope, where the registers allow."""

    name = "scope-cse"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        _merge_expressions(scope, cx.editor)


def _merge_expressions(scope: Operation, editor: Editor) -> None:
    ops = walk(scope)
    inside = set(ops)
    outer = [op for op in inputs_of(ops) if op not in inside]
    known = {expression_key(op): op for op in dict.fromkeys(outer) if is_expression(op)}
    merger = _Merger(editor, ctrl_may_change=any(map(sets_ctrl, ops)))
    for block in scope.regions[0].blocks:
        merger.visit(block, ChainMap({}, known))


@dataclass
class _Merger:
    editor: Editor
    ctrl_may_change: bool

    def visit(self, block: Block, known: Known) -> None:
        for op in list(block.ops):
            if op.name.startswith("scf."):
                for inner in blocks_of(op):
                    self.visit(inner, known.new_child())
                if op.name == "scf.if":
                    self._lift_from_branches(op, known)
            elif self._may_merge(op):
                self._merge_or_record(op, known)

    def _may_merge(self, op: Operation) -> bool:
        return is_expression(op) and not (self.ctrl_may_change and reads_ctrl(op))

    def _merge_or_record(self, op: Operation, known: Known) -> None:
        key = expression_key(op)
        if key not in known or not self._replace(op, known[key], self.editor.mark()):
            known[key] = op

    def _replace(self, op: Operation, equal: Operation, mark: int) -> bool:
        for old, new in zip(op.results, equal.results, strict=True):
            self.editor.replace(old, new)
        self.editor.remove(op)
        if not any(map(is_register, op.results)):
            return True
        self.editor.remark(op, f"reused the result of an equal '{op.name}'")
        return self.editor.keep(mark)

    def _lift_from_branches(self, branch: Operation, known: Known) -> None:
        """What both branches compute from outer values is computed once, before them."""
        if not all(region.blocks for region in branch.regions):
            return
        first, second = (region.block for region in branch.regions)
        candidates = [op for op in first.ops if self._may_merge(op) and is_movable(op)]
        # An op of one branch can equal an op of the other only if its operands are outside both.
        keys = {expression_key(op): op for op in candidates}
        for op in list(second.ops):
            twin = keys.get(expression_key(op)) if self._may_merge(op) else None
            if twin is not None and twin.parent is first:
                mark = self.editor.mark()
                self.editor.move(twin, branch)
                if self._replace(op, twin, mark):
                    known[expression_key(twin)] = twin
