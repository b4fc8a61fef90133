"""Edits that can be taken back, so that a pass can try a change and then judge it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from xdsl.ir import Attribute, Block, Operation, SSAValue

from ptoc.analysis.structure import blocks_of, definitions, enclosing_scope, walk
from ptoc.rewrite.edits import Inserter, detach, is_removable, is_unused
from ptoc.rewrite.remarks import Because, Remarks


@dataclass
class _Condition:
    holds: Callable[[], bool]
    checks_left: int

    def check(self) -> bool:
        self.checks_left -= 1
        return self.checks_left >= 0 and self.holds()


class Editor:
    """Makes edits at once, and keeps what it needs to undo them until `finish`."""

    def __init__(
        self, remarks: Remarks | None = None, on_edit: Callable[[Operation], None] = lambda _: None
    ) -> None:
        """`on_edit` is told each op inside which something is about to change, or change back."""
        self._remarks, self._on_edit = remarks or Remarks(wanted=False), on_edit
        self._conditions: list[_Condition] = []
        self._log: list[tuple[Callable[[], object], Sequence[Operation]]] = []
        self.before_next_edit: list[Callable[[], None]] = []
        self.steps = 0
        """How many steps have been ended, whether they were kept or not."""
        self.explained: set[int] = set()
        """The numbers of the remarks that stand and fall with an edit."""

    def mark(self) -> int:
        """A point that `undo` can return to."""
        return len(self._log)

    def undo(self, mark: int = 0) -> None:
        while len(self._log) > mark:
            undo, containers = self._log.pop()
            for container in containers:
                self._on_edit(container)
            undo()

    def keep(self, mark: int) -> bool:
        """Ends the step that began at `mark`. Undoes it, and says no, if a condition fails."""
        self.steps += 1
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

    @contextmanager
    def on_first_edit(self, call: Callable[[], None]) -> Iterator[None]:
        """Most rewrites find nothing, so the code is only looked at once one is about to edit."""
        self.before_next_edit.append(call)
        try:
            yield
        finally:
            if call in self.before_next_edit:
                self.before_next_edit.remove(call)

    def finish(self) -> None:
        self._log = []

    def remark(self, op: Operation, message: str, because: Because | None = None) -> None:
        """Explains the edits so far. It is withdrawn if they are undone."""
        number = self._remarks.count
        self._remarks.add(op, message, because)
        self.explained.add(number)
        self._will_edit(partial(self._remarks.retract, [number]))

    def before(self, anchor: Operation, origin: Operation | None = None) -> Inserter:
        """Makes ops in front of `anchor`, with the source position of `origin`."""
        return _Inserter(anchor, origin, self._will_edit)

    def after(self, anchor: Operation, origin: Operation | None = None) -> Inserter:
        """`anchor` must not be the last op of its block."""
        assert anchor.next_op is not None
        return self.before(anchor.next_op, origin or anchor)

    def move(self, op: Operation, anchor: Operation) -> None:
        """Puts `op` in front of `anchor`."""
        assert op.parent is not None and anchor.parent is not None
        self._will_edit(partial(_place, op, op.parent, op.next_op), op.parent, anchor.parent)
        _place(op, anchor.parent, anchor)

    def move_to_end(self, op: Operation, block: Block) -> None:
        assert op.parent is not None
        self._will_edit(partial(_place, op, op.parent, op.next_op), op.parent, block)
        _place(op, block, None)

    def reorder(self, run: Sequence[Operation], order: Sequence[Operation]) -> None:
        """Puts a run of neighbouring ops in another order."""
        block, anchor = run[-1].parent, run[-1].next_op
        assert block is not None
        self._will_edit(partial(_place_all, run, block, anchor), block)
        _place_all(order, block, anchor)

    def replace(self, old: SSAValue, new: SSAValue) -> None:
        for use in list(old.uses) if new is not old else ():
            self.set_operand(use.operation, use.index, new)

    def replace_all(self, old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
        """Pair by pair. A new value without a name takes that of the old one."""
        for before, after in zip(old, new, strict=True):
            if after.name_hint is None and after.first_use is None:
                after.name_hint = before.name_hint
            self.replace(before, after)

    def set_operand(self, op: Operation, position: int, value: SSAValue) -> None:
        self._will_change(op, partial(op.operands.__setitem__, position, op.operands[position]))
        op.operands[position] = value

    def set_operands(self, op: Operation, values: Sequence[SSAValue]) -> None:
        self._will_change(op, partial(setattr, op, "operands", tuple(op.operands)))
        op.operands = values

    def set_property(self, op: Operation, name: str, value: Attribute | None) -> None:
        """None removes it."""
        self._will_change(op, partial(_set_property, op, name, op.properties.get(name)))
        _set_property(op, name, value)

    def remove(self, op: Operation) -> None:
        assert op.parent is not None
        operands = [(each, tuple(each.operands)) for each in (op, *walk(op))]
        self._will_edit(partial(_restore, op, op.parent, op.next_op, operands), op.parent)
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

    def _will_change(self, op: Operation, undo: Callable[[], object]) -> None:
        self._will_edit(undo, op.parent, *blocks_of(op))

    def _will_edit(self, undo: Callable[[], object], *blocks: Block | None) -> None:
        while self.before_next_edit:
            self.before_next_edit.pop()()
        containers = [op for block in blocks if block and (op := block.parent_op())]
        for container in containers:
            self._on_edit(container)
        self._log.append((undo, containers))


def _set_property(op: Operation, name: str, value: Attribute | None) -> None:
    if value is None:
        op.properties.pop(name, None)
    else:
        op.properties[name] = value


def _sources(op: Operation) -> list[Operation]:
    scope = enclosing_scope(op)
    return [source for source in definitions(op.operands) if enclosing_scope(source) is scope]


class _Inserter(Inserter):
    def __init__(
        self,
        anchor: Operation,
        origin: Operation | None,
        will_edit: Callable[[Callable[[], object], Block | None], None],
    ) -> None:
        super().__init__(anchor, origin)
        self._will_edit = will_edit

    def insert(self, op: Operation) -> Operation:
        self._will_edit(partial(_take_out, op), self.anchor.parent)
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
