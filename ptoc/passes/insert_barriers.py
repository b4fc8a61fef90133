"""Gives a kernel that lacks `mem_bar`s the program order that it means."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.analysis.memory.barriers import plan_evident_barriers
from ptoc.rewrite.barriers import place_barriers
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import ScopePass


@dataclass(frozen=True)
class InsertBarriers(ScopePass):
    """Add the fewest mem_bars that order the loads and stores known to overlap."""

    name = "insert-barriers"
    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        plan = plan_evident_barriers(scope)
        place_barriers(plan, cx.editor)
        for barrier in plan.values():
            first, second, loop = barrier.races[0]
            when = ", an iteration or more before" if loop else ""
            cx.remarks.add(
                second,
                f"added a {barrier.kind} barrier, so that this '{second.name}' waits",
                because=(first, f"this '{first.name}' touches the same bytes{when}"),
            )
