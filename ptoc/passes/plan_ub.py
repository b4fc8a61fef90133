"""Gives buffers room of their own, so that pipes wait less."""

from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation

from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.rewrite.ub.layout import Planner
from ptoc.rewrite.ub.relocation import apply_layout


@dataclass(frozen=True)
class PlanUb(KernelPass):
    """Separate the buffers whose reuse of UB makes pipes wait, where that pays."""

    name = "plan-ub"
    orders_accesses = changes_ub = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        overlap = Overlap(cx, "buffers not moved")
        if (tasks := overlap.tasks) is not None:
            planner = Planner(tasks, overlap.ub_bytes)
            layout = planner.plan(dict.fromkeys(planner.transferred, 1))
            moved = [each.buffer for each in layout or () if each.shift]
            if layout and moved and overlap.attempt(partial(apply_layout, overlap, layout)):
                overlap.remark(kernel, f"moved {len(moved)} of {len(layout)} buffers")
        overlap.explain(kernel)
