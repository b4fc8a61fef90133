"""Joins neighbouring vecscopes: each pays for start-up and drain, and cannot overlap the next."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.analysis.purity import is_movable, is_opaque
from ptoc.analysis.structure import vector_scopes, walk
from ptoc.rewrite.barriers import fence
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.prices import LEAST_GAIN

_MOST_OPS = 512


@dataclass(frozen=True)
class MergeScopes(KernelPass):
    """Join vecscopes that only scalar arithmetic separates, where the model gains 3%."""

    name = "merge-scopes"

    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        for scope in reversed(vector_scopes(kernel)):
            while (following := _neighbour(scope)) and _merge_if_faster(scope, following, cx):
                pass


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


def _merge_if_faster(first: Operation, second: Operation, cx: PassContext) -> bool:
    """No flag stands between the two, so the kernel gains what they gain."""
    apart = cx.cycles(first) + cx.cycles(second)
    with cx.attempt(gain=None) as attempt:
        _merge(first, second, cx.editor)
        if (joined := cx.cycles(first)) > apart * (1 - LEAST_GAIN):
            attempt.abandon()
        figures = f"{apart:.0f} modelled cycles became {joined:.0f}"
        cx.editor.remark(second, f"joined to the vecscope before it: {figures}")
    return attempt.kept


def _merge(first: Operation, second: Operation, editor: Editor) -> None:
    while (between := first.next_op) is not second:
        assert between is not None
        editor.move(between, first)
    seam = second.regions[0].block.first_op
    assert seam is not None
    for op in list(second.regions[0].block.ops):
        editor.move_to_end(op, first.regions[0].block)
    editor.remove(second)
    # The code may have relied on the end of the vecscope to order its accesses.
    fence(seam, first, editor)
