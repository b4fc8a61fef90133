"""Points each access of a buffer at the buffer's new place."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, i64
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.memory.tasks import Body, Node
from ptoc.analysis.structure import definition
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.rewrite.counting import emit_turn
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.rewrite.ub.layout import Layout, Placement


def apply_layout(overlap: Overlap, layout: Layout) -> None:
    """An edit for `overlap.attempt`."""
    _relocate(layout, overlap.editor)
    overlap.start_loads_early()


def _relocate(layout: Layout, editor: Editor) -> None:
    """A buffer with several slots uses the next in each run of its home."""
    # Counting replaces loops, so until all pointers are made a constant stands for each turn.
    turns: dict[tuple[Body, int], SSAValue] = {}
    for placement in layout:
        home, slots = placement.buffer.home, placement.slots
        if slots > 1 and (home, slots) not in turns:
            assert home.block.first_op is not None
            turns[home, slots] = editor.before(home.block.first_op).integer(0, IndexType())
        if slots > 1 or placement.shift:
            point_at(placement, turns.get((home, slots)), editor)
    for (_, slots), stand_in in turns.items():
        assert isinstance(stand_in.owner, Operation)
        editor.replace(stand_in, emit_turn(stand_in.owner, slots, editor))


def point_at(placement: Placement, slot: SSAValue | None, editor: Editor) -> None:
    """`slot` is an index that says which slot to use, if there are several."""
    pointers = _Pointers(placement, slot, editor)
    for access, task in placement.buffer.accesses.items():
        assert access.pointer is not None
        old = access.op.operands[access.pointer]
        editor.set_operand(access.op, access.pointer, pointers.moved(old, access.op, task))


class _Pointers:
    def __init__(self, placement: Placement, slot: SSAValue | None, editor: Editor) -> None:
        self._placement, self._slot, self._editor = placement, slot, editor
        buffer = placement.buffer
        first = min((task.within(buffer.home) for task in buffer.tasks), key=lambda n: n.index)
        self._start, self._scalars = editor.before(first.op), next(iter(buffer.accesses)).scalars
        self._bases: dict[tuple[int, object], SSAValue] = {}
        self._copies: dict[SSAValue, SSAValue] = {}
        self._slot_bytes: SSAValue | None = None
        if slot is not None:
            offset = self._start.binary(arith.MuliOp, slot, placement.stride)
            self._slot_bytes = self._start.cast(offset, i64)

    def moved(self, pointer: SSAValue, user: Operation, task: Node) -> SSAValue:
        """Where it can, it moves the base outside the vecscope, so that no loop gains an op."""
        address = self._scalars.of(pointer)
        if not address.terms:
            return self._base(address.constant, pointer)
        is_inside = task.op.is_ancestor(pointer.owner)
        if is_inside and (op := definition(pointer, "pto.addptr")):
            if pointer not in self._copies:
                base = {op.operands[0]: self.moved(op.operands[0], op, task)}
                self._copies[pointer] = self._editor.before(op).copy(op, base).results[0]
            return self._copies[pointer]
        assert isinstance(pointer.type, PtrType)
        width = element_bytes(pointer.type.element)
        offset = self._start.integer(self._placement.shift // width, IndexType())
        if self._slot is not None:
            slot = self._start.binary(arith.MuliOp, self._slot, self._placement.stride // width)
            offset = self._start.binary(arith.AddiOp, slot, offset)
        before = self._editor.before(user if is_inside else task.op)
        return before.pto("pto.addptr", [pointer, offset], [pointer.type])[0]

    def _base(self, address: int, like: SSAValue) -> SSAValue:
        if (address, like.type) not in self._bases:
            start, moved = self._start, address + self._placement.shift
            if self._slot_bytes is None:
                number = start.integer(moved, i64)
            else:
                number = start.plus(self._slot_bytes, moved)
            self._bases[address, like.type] = start.pto("pto.castptr", [number], [like.type])[0]
        return self._bases[address, like.type]
