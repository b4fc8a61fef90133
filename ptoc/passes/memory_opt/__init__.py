"""Keeps values in registers that would take a trip through UB."""

from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation

from ptoc.passes.memory_opt._dead_stores import drop_overwritten_stores
from ptoc.passes.memory_opt._forwarding import forward_values
from ptoc.passes.memory_opt._promotion import promote_accumulators
from ptoc.passes.memory_opt.facts import MemoryFacts
from ptoc.rewrite.barriers import drop_idle_barriers, keeping_order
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
    while True:
        mark = editor.mark()
        with keeping_order(scope, editor):
            keep_in_registers(scope, editor, refused_moves)
        drop_idle_barriers(scope, editor)
        if editor.mark() == mark:
            return


def keep_in_registers(
    scope: Operation, editor: Editor, refused_moves: list[Operation] | None = None
) -> MemoryFacts:
    """One round, in program order: the caller sees to the barriers. Gives fresh facts.

    If `refused_moves` is a list, loads that would need a shuffle are put there and left.
    """
    facts = MemoryFacts(scope)
    forward = partial(forward_values, refused_moves=refused_moves)
    for rewrite in (forward, drop_overwritten_stores, promote_accumulators):
        mark = editor.mark()
        rewrite(facts, editor)
        if editor.mark() != mark:
            facts = MemoryFacts(scope)
    return facts
