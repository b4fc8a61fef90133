"""A pass plug-in: ptoc-opt --load-pass-plugin unroll_fully.py --unroll-fully kernel.mlir"""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.rewrite import Loop, PassContext, ScopePass, unroll_loop


@dataclass(frozen=True)
class UnrollFully(ScopePass):
    """Replace each short loop by copies of its body, where that is faster."""

    name = "unroll-fully"

    most: int = 8
    """The longest loop to try."""

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        inner_first = reversed(list(scope.regions[0].walk()))
        for loop in filter(None, map(Loop.of, inner_first)):
            trips = loop.trips.constant
            if trips is None or not 2 <= trips <= self.most:
                continue
            with cx.attempt(gain=0.01) as attempt:
                unroll_loop(loop, cx.editor, factor=trips)
            if attempt.kept:
                cx.editor.remark(loop.op, f"unrolled to {attempt.after:.0f} modelled cycles")
            else:
                cx.remarks.add(loop.op, f"not unrolled: {attempt.refusal}")
