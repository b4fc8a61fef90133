"""Moves each copy from GM up its block, as far as its operands and its dependences let it."""

from xdsl.ir import Operation

from ptoc.analysis.memory.footprints import Footprints
from ptoc.analysis.memory.tasks import Node, Tasks
from ptoc.analysis.purity import is_movable
from ptoc.analysis.structure import definitions
from ptoc.rewrite.editor import Editor
from ptoc.semantics.copies import copy_of
from ptoc.semantics.flags import LOADS


def start_loads_early(tasks: Tasks, editor: Editor, *, no_alias: bool) -> list[Operation]:
    """Gives those that moved. They keep their order, and the flags must be derived anew."""
    moved = []
    for body in tasks.bodies:
        nodes = list(body.nodes)
        for load in (node for node in body.nodes if node.pipe == LOADS and copy_of(node.op)):
            at = first = nodes.index(load)
            inputs = _inputs_in_block(load.op)
            while first and _can_pass(load, nodes[first - 1], inputs, tasks, no_alias):
                first -= 1
            if first < at:
                move_with_inputs(load.op, nodes[first].op, editor)
                nodes.insert(first, nodes.pop(at))
                moved.append(load.op)
    return moved


def move_with_inputs(op: Operation, anchor: Operation, editor: Editor) -> None:
    """Puts `op` in front of an earlier op of its block, with the arithmetic that it needs."""
    inputs, moving = _inputs_in_block(op), []
    each: Operation | None = anchor
    while each is not op:
        assert each is not None
        moving += [each] if each in inputs else []
        each = each.next_op
    for each in (*moving, op):
        editor.move(each, anchor)


def conflict(one: Operation, other: Operation, footprints: Footprints, no_alias: bool) -> bool:
    """Whether either writes a byte that the other touches, in one iteration of the outer loops."""
    return any(
        (first.writes or second.writes) and footprints.meet(first, second, no_alias=no_alias)
        for first in footprints.of(one)
        for second in footprints.of(other)
    )


def _can_pass(load: Node, node: Node, inputs: set[Operation], tasks: Tasks, no_alias: bool) -> bool:
    if node.op in inputs or any(task.pipe == LOADS or task.is_opaque for task in node.tasks):
        return False
    # Arithmetic that cannot move, as a division that may trap, must not be passed either.
    op = node.op.next_op
    while op is not None and op is not load.op:
        if op in inputs and not is_movable(op):
            return False
        op = op.next_op
    return not conflict(load.op, node.op, tasks.footprints, no_alias)


def _inputs_in_block(op: Operation) -> set[Operation]:
    found: set[Operation] = set()
    pending = [op]
    while pending:
        for source in definitions(pending.pop().operands):
            if source.parent is op.parent and source not in found:
                found.add(source)
                pending.append(source)
    return found
