"""Edits that can be taken back, so that a pass can try a change and then judge it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.structure import definitions, enclosing_scope, walk
from ptoc.rewrite.edits import Inserter, detach, is_removable, is_unused
from ptoc.rewrite.passes import Remarks


@dataclass
class _Condition:
    holds: Callable[[], bool]
    checks_left: int

    def check(self) -> bool:
        self.checks_left -= 1
        return self.checks_left >= 0 and self.holds()


class Editor:
    """Makes edits at once, and keeps what it needs to undo them until `finish`."""

    def __init__(self, before_first_edit: Callable[[], None] | None = None) -> None:
        self._before_first_edit = before_first_edit
        self._conditions: list[_Condition] = []
        self._undo: list[Callable[[], object]] = []
        self._remarks: list[tuple[Operation, str]] = []

    def mark(self) -> int:
        """A point that `undo` can return to."""
        return len(self._undo)

    def undo(self, mark: int = 0) -> None:
        while len(self._undo) > mark:
            self._undo.pop()()

    def keep(self, mark: int) -> bool:
        """Ends the step that began at `mark`. Undoes it, and says no, if a condition fails."""
        if all(condition.check() for condition in reversed(self._conditions)):
            return True
        self.undo(mark)
        return False

    @contextmanager
    def requiring(self, holds: Callable[[], bool], checks: int) -> Iterator[None]:
        """Meanwhile, `keep` takes back each step after which `holds` is false.

        Such a check is costly, so it takes back all the steps after the first `checks` unasked.
        """
        self._conditions.append(_Condition(holds, checks))
        try:
            yield
        finally:
            self._conditions.pop()

    @property
    def is_out_of_checks(self) -> bool:
        """Whether `keep` is sure to say no."""
        return any(condition.checks_left <= 0 for condition in self._conditions)

    def finish(self, remarks: Remarks | None = None) -> None:
        if remarks is not None:
            for op, message in self._remarks:
                remarks.add(op, message)
        self._undo, self._remarks = [], []

    def remark(self, op: Operation, message: str) -> None:
        self._remarks.append((op, message))
        self._undo.append(self._remarks.pop)

    def before(self, anchor: Operation, origin: Operation | None = None) -> Inserter:
        return _Inserter(anchor, origin, self._will_edit)

    def move(self, op: Operation, anchor: Operation) -> None:
        """Puts `op` in front of `anchor`."""
        assert op.parent is not None and anchor.parent is not None
        self._will_edit(partial(_place, op, op.parent, op.next_op))
        _place(op, anchor.parent, anchor)

    def move_to_end(self, op: Operation, block: Block) -> None:
        assert op.parent is not None
        self._will_edit(partial(_place, op, op.parent, op.next_op))
        _place(op, block, None)

    def reorder(self, run: Sequence[Operation], order: Sequence[Operation]) -> None:
        """Puts a run of neighbouring ops in another order."""
        block, anchor = run[-1].parent, run[-1].next_op
        assert block is not None
        self._will_edit(partial(_place_all, run, block, anchor))
        _place_all(order, block, anchor)

    def replace(self, old: SSAValue, new: SSAValue) -> None:
        for use in list(old.uses):
            self.set_operand(use.operation, use.index, new)

    def set_operand(self, op: Operation, position: int, value: SSAValue) -> None:
        self._will_edit(partial(op.operands.__setitem__, position, op.operands[position]))
        op.operands[position] = value

    def remove(self, op: Operation) -> None:
        assert op.parent is not None
        operands = [(each, tuple(each.operands)) for each in (op, *walk(op))]
        self._will_edit(partial(_restore, op, op.parent, op.next_op, operands))
        _take_out(op)

    def remove_unused(self, candidates: Iterable[Operation]) -> list[Operation]:
        """Removes those of `candidates` that nothing uses, then what only they used.

        It stops at the edge of a vecscope.
        """
        pending, removed = list(candidates), []
        while pending:
            op = pending.pop()
            if op.parent is not None and is_unused(op) and is_removable(op):
                pending += _sources(op)
                self.remove(op)
                removed.append(op)
        return removed

    def remove_with_inputs(self, op: Operation) -> None:
        sources = _sources(op)
        self.remove(op)
        self.remove_unused(sources)

    def _will_edit(self, undo: Callable[[], object]) -> None:
        if self._before_first_edit is not None:
            notify, self._before_first_edit = self._before_first_edit, None
            notify()
        self._undo.append(undo)


def _sources(op: Operation) -> list[Operation]:
    scope = enclosing_scope(op)
    return [source for source in definitions(op.operands) if enclosing_scope(source) is scope]


class _Inserter(Inserter):
    def __init__(
        self,
        anchor: Operation,
        origin: Operation | None,
        will_edit: Callable[[Callable[[], object]], None],
    ) -> None:
        super().__init__(anchor, origin)
        self._will_edit = will_edit

    def insert(self, op: Operation) -> Operation:
        self._will_edit(partial(_take_out, op))
        return super().insert(op)


def _take_out(op: Operation) -> None:
    """Detaches `op`, and stops it and the ops inside it from counting as users."""
    for each in (op, *walk(op)):
        each.operands = ()
    detach(op)


def _restore(
    op: Operation,
    block: Block,
    anchor: Operation | None,
    operands: Iterable[tuple[Operation, Sequence[SSAValue]]],
) -> None:
    _place(op, block, anchor)
    for each, values in operands:
        each.operands = values


def _place(op: Operation, block: Block, anchor: Operation | None) -> None:
    if op.parent is not None:
        op.parent.detach_op(op)
    if anchor is None:
        block.add_op(op)
    else:
        block.insert_op_before(op, anchor)


def _place_all(ops: Sequence[Operation], block: Block, anchor: Operation | None) -> None:
    for op in ops:
        _place(op, block, anchor)
