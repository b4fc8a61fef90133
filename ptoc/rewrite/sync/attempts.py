"""Tries changes to a kernel's copies and buffers, each with the synchronization that it needs."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from xdsl.ir import Operation

from ptoc.analysis.memory.ordering import GivenOrder, checked_order
from ptoc.analysis.memory.tasks import BlockedError, Tasks
from ptoc.dialects.loops import Loop
from ptoc.rewrite.context import Attempt, PassContext
from ptoc.rewrite.loops import guard_loop
from ptoc.rewrite.sync.early import start_loads_early
from ptoc.rewrite.sync.emit import Synchronized, synchronize, tasks_of
from ptoc.semantics.flags import sync_of
from ptoc.target.chips import DEFAULT_CHIP, load_chip

T = TypeVar("T")
Edit = Callable[[], object]

LEAST_GAIN = 0.002
"""The model's quick estimate is too rough to trust a smaller one."""
_NO_LOSS = -1e-9
_WORTH_A_REMARK = 0.05


class Overlap:
    """For one run of a pass on a kernel. Its remarks on what it left alone begin with `refusal`."""

    def __init__(self, cx: PassContext, refusal: str) -> None:
        self._cx, self._refusal = cx, refusal
        self._blocker: BlockedError | None = None
        self._order: tuple[Tasks, GivenOrder] | None = None
        self.editor, self.no_alias = cx.editor, cx.options.no_alias
        self.last = Attempt()
        self.synchronized = Synchronized(0, 0, [])

    @property
    def tasks(self) -> Tasks | None:
        """As the kernel is now. None if its order cannot be followed, or it uses one pipe."""
        if self._blocker is None:
            try:
                tasks = self._cx.get(tasks_of)
                if len({task.pipe for task in tasks.tasks}) < 2:
                    return None
                if self._order is None or self._order[0] is not tasks:
                    self._order = tasks, checked_order(tasks)
                return tasks
            except BlockedError as error:
                self._blocker = error
        return None

    @property
    def ub_bytes(self) -> int:
        return load_chip(self._cx.options.chip or DEFAULT_CHIP).buffers["ub"]

    def attempt(self, edit: Edit, gain: float | None = LEAST_GAIN) -> bool:
        """Edits and synchronizes, and keeps the result if the kernel's cycles fall by `gain`."""
        if self.tasks is None or self._order is None:
            return False
        cx, (tasks, given) = self._cx, self._order
        with cx.attempt(gain) as self.last:
            edit()
            try:
                self.synchronized = synchronize(cx, given, no_alias=self.no_alias)
            except BlockedError as error:
                self._blocker = error
                self.last.abandon(error.reason)
        if not self.last.kept:
            cx.analyses.put(tasks_of, cx.root, tasks)
        return self.last.kept

    def resynchronize(self) -> bool:
        """Keeps the new flags if they are faster, or fewer and no slower."""
        mark, tasks = self.editor.mark(), self.tasks
        count = _count_syncs(self._cx.root)
        if not self.attempt(lambda: None, gain=_NO_LOSS):
            return False
        last = self.last
        if last.after > last.before * (1 - LEAST_GAIN) and _count_syncs(self._cx.root) >= count:
            self._back_to(mark, tasks)
            last.kept, last.refusal = False, "other flags would be neither faster nor fewer"
        return last.kept

    def attempt_best(
        self,
        choices: Iterable[T],
        edit: Callable[[T], object],
        step: float,
        gain: float = LEAST_GAIN,
    ) -> T | None:
        """Goes on to the next choice while the last gained the share `step`. Keeps the best."""
        best: T | None = None
        cycles, mark, tasks = float("inf"), self.editor.mark(), self.tasks
        for choice in choices:
            self._back_to(mark, tasks)
            is_kept = self.attempt(partial(edit, choice), gain)
            gained = is_kept and self.last.after < min(cycles, self.last.before) * (1 - step)
            if is_kept and self.last.after < cycles * (1 - LEAST_GAIN):
                best, cycles = choice, self.last.after
            elif best is not None:
                self._back_to(mark, tasks)
                self.attempt(partial(edit, best))
            if not gained:
                break
        return best

    def start_loads_early(self) -> list[Operation]:
        """For use inside an edit."""
        cx = self._cx
        footprints = (tasks := cx.get(tasks_of)).footprints
        if moved := start_loads_early(tasks, cx.editor, no_alias=self.no_alias):
            cx.analyses.put(tasks_of, cx.root, Tasks(footprints))
        return moved

    def guard(self, loop: Loop) -> None:
        """For use inside an edit: puts `loop` in a branch that is taken if it runs at all."""
        assert self._order is not None
        self._order[1].guards.add(guard_loop(loop, self.editor))

    def remark(self, op: Operation, message: str) -> None:
        """On the attempt that was just kept."""
        self.editor.remark(op, f"{message}: {self.last.figures}")

    def explain(self, op: Operation) -> None:
        """Says why the last attempt was not kept, or why none could be made."""
        if (blocker := self._blocker) is not None:
            if blocker.op is not self._cx.root:
                message = f"{self._refusal}: the order between the pipes cannot be followed"
                self._cx.remarks.add(self._cx.root, message, (blocker.op, blocker.reason))
        elif self.last.refusal:
            self._cx.remarks.add(op, f"{self._refusal}: {self.last.refusal}")

    def suggest_no_alias(self, edit: Edit) -> None:
        """Remarks on it if `edit` would gain much more under `--no-alias`. Changes nothing."""
        if self.no_alias or not self._cx.remarks.wanted:
            return
        mark, tasks = self.editor.mark(), self.tasks
        if self.attempt(edit, gain=-1):
            cause = next((d for d in self.synchronized.dependences if d.between_arguments), None)
            cycles = min(self.last.after, self.last.before)
            self._back_to(mark, tasks)
            self.no_alias = True
            if cause and self.attempt(edit) and self.last.after < cycles * (1 - _WORTH_A_REMARK):
                message = f"--no-alias would pay: {self.last.after:.0f} modelled cycles, not "
                because = cause.first.op, "it waits for this, which may reach the same bytes of GM"
                self._cx.remarks.add(cause.second.op, f"{message}{cycles:.0f}", because)
            self._back_to(mark, tasks)
        self.no_alias, self.last = False, Attempt()

    def _back_to(self, mark: int, tasks: Tasks | None) -> None:
        """Undoes an attempt that was kept."""
        cx = self._cx
        if self.editor.mark() > mark:
            self.editor.undo(mark)
            cx.analyses.put(tasks_of, cx.root, tasks)
            cx.analyses.put(cx.options.cycles, cx.root, self.last.before)


def _count_syncs(function: Operation) -> int:
    return sum(sync_of(op) is not None for op in function.walk())
