"""Rotates the buffers of loops, so that copies run ahead of the compute and behind it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from xdsl.ir import Operation

from ptoc.analysis.memory.buffers import Buffer
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.rewrite.ub.layout import Layout, Planner
from ptoc.rewrite.ub.relocation import apply_layout
from ptoc.semantics.flags import FREE_EVENT_IDS, VECTOR
from ptoc.support.errors import InputError

_WAYS = (2, 3, FREE_EVENT_IDS)
_WORTH_MORE_WAYS = 0.03


@dataclass(frozen=True)
class MultiBuffer(KernelPass):
    """Rotate the buffers of loops, so that copies run ahead of the compute, where that pays."""

    name = "multi-buffer"
    orders_accesses = changes_ub = True
    ways: int = 0
    """How many slots each buffer gets, if they fit. By default the model chooses."""

    def __post_init__(self) -> None:
        if self.ways and not 2 <= self.ways <= FREE_EVENT_IDS:
            raise InputError(f"multi-buffer takes 2 to {FREE_EVENT_IDS} ways, not {self.ways}")

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        overlap = Overlap(cx, "not multi-buffered")
        if (tasks := overlap.tasks) is None:
            overlap.explain(kernel)
            return
        planner = Planner(tasks, overlap.ub_bytes)
        in_loops = [each for each in planner.buffers if each.copies_in_loops]
        for buffer in in_loops:
            if blocker := buffer.cannot_rotate:
                cx.remarks.add(_copy(buffer), "this buffer is not rotated", blocker)
        rotating = [each for each in in_loops if not each.cannot_rotate]
        if not rotating:
            return
        layouts = _layouts(planner, rotating, (self.ways,) if self.ways else _WAYS)
        if (first := next(layouts, None)) is None:
            cx.remarks.add(_copy(rotating[0]), "not multi-buffered: UB has no room")
            return
        overlap.suggest_no_alias(partial(apply_layout, overlap, first))
        layouts = chain([first], layouts)
        best = overlap.attempt_best(layouts, partial(apply_layout, overlap), _WORTH_MORE_WAYS)
        if best is None:
            overlap.explain(_copy(rotating[0]))
            return
        for buffer, _, slots in best:
            if slots > 1:
                overlap.remark(_copy(buffer), f"rotated this buffer {slots} ways")


def _layouts(planner: Planner, rotating: list[Buffer], ways: Iterable[int]) -> Iterator[Layout]:
    """Each with more slots than the last."""
    apart, most = dict.fromkeys(planner.transferred, 1), 0
    for count in ways:
        wanted = {each: max(min(count, planner.runs[each.home]), 1) for each in rotating}
        layout = planner.plan(apart | wanted) or []
        if (extra := sum(each.slots - 1 for each in layout)) <= most:
            return
        most = extra
        yield layout


def _copy(buffer: Buffer) -> Operation:
    """The op that stands for a buffer in remarks."""
    return next(task.op for task in buffer.tasks if task.pipe != VECTOR)
