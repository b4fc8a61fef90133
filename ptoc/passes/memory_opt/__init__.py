"""Keeps values in registers that would take a trip through UB."""

from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis.structure import vector_scopes
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.passes.memory_opt._dead_stores import drop_overwritten_stores
from ptoc.passes.memory_opt._forwarding import forward_values
from ptoc.passes.memory_opt._promotion import promote_accumulators
from ptoc.passes.memory_opt.barriers import drop_idle_barriers, may_order_through_memory
from ptoc.passes.memory_opt.facts import MemoryFacts
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.guard import rewrite_safely
from ptoc.rewrite.passes import Pass, Remarks


@dataclass(frozen=True)
class MemoryOpt(Pass):
    """Forward stores to loads; drop repeated loads, overwritten stores and idle barriers."""

    name = "memory-opt"

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        for scope in vector_scopes(module):
            wanted_moves: list[Operation] = []
            _rewrite(scope, wanted_moves).finish(remarks)
            if wanted_moves:
                _try_moves(scope, remarks)


def _try_moves(scope: Operation, remarks: Remarks) -> None:
    """A shuffle is dearer than a load, so it only pays where it takes a barrier with it."""
    before = scope_cycles(scope)
    editor = _rewrite(scope, refused_moves=None)
    if editor.mark() and scope_cycles(scope) > before:
        editor.undo()
    editor.finish(remarks)


def _rewrite(scope: Operation, refused_moves: list[Operation] | None) -> Editor:
    """These rewrites look after the order of accesses themselves, with the barriers in view."""
    improve = partial(_improve, refused_moves=refused_moves)
    return rewrite_safely(scope, improve, minds_order=False)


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
