"""Derives a kernel's flags from its dependences."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.attempts import Overlap


@dataclass(frozen=True)
class OptimizeSync(KernelPass):
    """Replace flags, locks and barriers by those that the dependences need, where that pays."""

    name = "optimize-sync"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        overlap = Overlap(cx, "synchronization kept")
        if overlap.resynchronize():
            overlap.remark(kernel, f"synchronized with {overlap.synchronized}")
        overlap.explain(kernel)
