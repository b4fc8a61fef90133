"""Replaces calls to private helpers with their bodies, so that the other passes see through them.

`ptoas` inlines the same helpers when it next runs, and drops those that nothing calls any more.
"""

from dataclasses import dataclass

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import SymbolTable

from ptoc.analysis.structure import enclosing_scope, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.loops import is_scope
from ptoc.dialects.pto.ops import TableOp
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import KernelPass

_PLAIN_ATTRIBUTES = {"pto.visibility", "pto.ptodsl.logical_name"}
"""Any other, such as `no_inline` or `pto.simt_entry`, may make the call itself matter."""
_MOST_OPS = 20_000
"""That one function may gain. Helpers that call each other twice would double it at each level."""


@dataclass(frozen=True)
class Inline(KernelPass):
    """Replace calls to private helpers with their bodies, as ptoas will."""

    name = "inline"

    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        calls = _calls(kernel)
        room = _MOST_OPS
        for call in calls:
            helper = _private_callee(call)
            if helper is None:
                continue
            size = len(walk(helper))
            obstacle = (
                _obstacle(call, helper) if size <= room else "the caller would grow too large"
            )
            if obstacle:
                cx.remarks.add(call, f"not inlined: {obstacle}")
                continue
            room -= size
            cx.editor.remark(call, f"inlined {call.callee}")
            calls += [each for op in _inline(call, helper, cx.editor) for each in _calls(op)]


def _calls(parent: Operation) -> list[CallOp]:
    return [op for op in parent.walk() if isinstance(op, CallOp)]


def _private_callee(call: CallOp) -> FuncOp | None:
    callee = SymbolTable.lookup_symbol(call, call.callee)
    if isinstance(callee, FuncOp) and len(callee.body.blocks) == 1:
        return callee if text_of(callee, "sym_visibility") == "private" else None
    return None


def _obstacle(call: CallOp, helper: FuncOp) -> str | None:
    marks = {*helper.attributes, *call.attributes} - _PLAIN_ATTRIBUTES
    if marks := marks | {"no_inline"}.intersection((*helper.properties, *call.properties)):
        return f"it is marked {min(marks)}"
    reached = [helper]
    for function in reached:
        callees = set(filter(None, map(_private_callee, _calls(function))))
        if helper in callees:
            return "it calls itself"
        reached += callees.difference(reached)
    if enclosing_scope(call) and any(map(_belongs_outside, walk(helper))):
        return "it holds ops that cannot stand in a vecscope"
    return None


def _belongs_outside(op: Operation) -> bool:
    return is_scope(op) or (isinstance(op, TableOp) and op.spec.scope == "outside")


def _inline(call: CallOp, helper: FuncOp, editor: Editor) -> list[Operation]:
    *body, returning = helper.body.block.ops
    values: dict[SSAValue, SSAValue] = dict(zip(helper.args, call.arguments, strict=True))
    copies = [editor.before(call).copy(op, values) for op in body]
    editor.replace_all(call.results, [values[value] for value in returning.operands])
    editor.remove(call)
    return copies
