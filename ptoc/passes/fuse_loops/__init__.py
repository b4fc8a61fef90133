"""Fuses the loops of tile ops, so that what passes between them stays in registers.

Start at `forms.py`, which tries forms of a vecscope. It reads one into the tree of `_nests.py`
(`_lifting.py`), changes that tree (`_planning.py`), and writes it out again (`_emitting.py`).
"""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.analysis.memory.liveness import Liveness
from ptoc.analysis.structure import vector_scopes, walk
from ptoc.dialects.loops import is_loop
from ptoc.passes.fuse_loops.forms import MOST_OPS, discard, fastest_form
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import KernelPass


@dataclass(frozen=True)
class FuseLoops(KernelPass):
    """Fuse the loops within each vecscope, and keep what passes between them in registers."""

    name = "fuse-loops"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        liveness = Liveness(kernel, scratch_ub=cx.options.scratch_ub)
        scopes = [scope for scope in vector_scopes(kernel) if any(map(is_loop, walk(scope)))]
        for scope, live in [(scope, liveness.live_after(scope)) for scope in scopes]:
            fuse_within(scope, live, cx)


def can_fuse_in(scope: Operation) -> bool:
    return not is_loop(scope) and len(walk(scope)) <= MOST_OPS


def fuse_within(scope: Operation, live: int, cx: PassContext) -> Operation:
    """Gives the vecscope that stands in its place, or `scope` if no form is faster."""
    if not can_fuse_in(scope):
        cx.remarks.add(scope, f"not fused: this is no plain vecscope of at most {MOST_OPS} ops")
        return scope
    if (form := fastest_form(scope, live, cx)) is None:
        cx.remarks.add(scope, "not fused: no fused form fits the limits of the back end")
        return scope
    before = cx.cycles(scope)
    if form.changes and form.cycles < before:
        form.explain(cx)
        form.take_place_of(scope, cx)
        return form.scope
    if form.changes:
        cx.remarks.add(
            scope, f"not fused: modelled at {form.cycles:.0f} cycles, against {before:.0f}"
        )
    else:
        form.explain(cx)
    discard(form.scope)
    return scope
