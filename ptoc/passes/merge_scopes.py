"""Joins neighbouring vecscopes: each pays for start-up and drain, and cannot overlap the next."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis.purity import is_movable, is_opaque
from ptoc.analysis.structure import vector_scopes, walk
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.passes.memory_opt.barriers import fence
from ptoc.passes.memory_opt.facts import MemoryFacts
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.limits import Load
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.prices import LEAST_GAIN

_MOST_OPS = 512


@dataclass(frozen=True)
class MergeScopes(Pass):
    """Join vecscopes that only scalar arithmetic separates, where the model gains 3%."""

    name = "merge-scopes"

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        editor = Editor()
        for scope in reversed(vector_scopes(module)):
            while (following := _neighbour(scope)) and _merge_if_faster(scope, following, editor):
                pass
        editor.finish(remarks)


def _neighbour(scope: Operation) -> Operation | None:
    op = scope.next_op
    while op is not None and is_movable(op):
        op = op.next_op
    if (
        op is None
        or not op.name == scope.name == "pto.vecscope"
        or op.attributes != scope.attributes
    ):
        return None
    first, second = walk(scope), walk(op)
    small = bool(first and second) and len(first) + len(second) <= _MOST_OPS
    return op if small and not any(map(is_opaque, first + second)) else None


def _merge_if_faster(first: Operation, second: Operation, editor: Editor) -> bool:
    mark, apart = editor.mark(), scope_cycles(first) + scope_cycles(second)
    combinable = sum(Load.of(scope).combinable for scope in (first, second))
    while (between := first.next_op) is not second:
        assert between is not None
        editor.move(between, first)
    seam = second.regions[0].block.first_op
    assert seam is not None
    for op in list(second.regions[0].block.ops):
        editor.move_to_end(op, first.regions[0].block)
    editor.remove(second)
    # The code may have relied on the end of the vecscope to order its accesses.
    fence(seam, MemoryFacts(first), editor)
    joined = scope_cycles(first)
    if joined > apart * (1 - LEAST_GAIN) or not Load.of(first).fits(Load(combinable=combinable)):
        editor.undo(mark)
        return False
    editor.remark(
        second, f"joined to the vecscope before it: {apart:.0f} modelled cycles became {joined:.0f}"
    )
    return True
