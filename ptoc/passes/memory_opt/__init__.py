"""Keeps values in registers that would take a trip through UB."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.passes.memory_opt._dead_stores import drop_overwritten_stores
from ptoc.passes.memory_opt._forwarding import forward_values
from ptoc.passes.memory_opt._promotion import promote_accumulators
from ptoc.passes.memory_opt.barriers import drop_idle_barriers, may_order_through_memory
from ptoc.passes.memory_opt.facts import MemoryFacts
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import ScopePass


@dataclass(frozen=True)
class MemoryOpt(ScopePass):
    """Forward stores to loads; drop repeated loads, overwritten stores and idle barriers."""

    name = "memory-opt"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        wanted_moves: list[Operation] = []
        _improve(scope, cx.editor, wanted_moves)
        if wanted_moves:
            # A shuffle is dearer than a load, so it only pays where it takes a barrier with it.
            with cx.attempt(goal=cx.cycles()):
                _improve(scope, cx.editor, refused_moves=None)


def _improve(scope: Operation, editor: Editor, refused_moves: list[Operation] | None) -> None:
    mark = -1
    while mark != editor.mark():
        mark = editor.mark()
        facts = MemoryFacts(scope)
        forward_values(facts, editor, refused_moves)
        drop_overwritten_stores(facts, editor)
        promote_accumulators(facts, editor)
        if mark != editor.mark():
            facts = MemoryFacts(scope)
            if may_order_through_memory(facts):
                editor.undo(mark)
                facts = MemoryFacts(scope)
        drop_idle_barriers(facts, editor)
