"""How values travel through `scf.for`, `scf.if` and `scf.while`."""

from collections.abc import Sequence

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.structure import blocks_of
from ptoc.dialects.loops import is_loop

STRUCTURED = ("scf.for", "scf.if", "scf.while")

_FIRST_PASSED = {"scf.for": 3, "scf.while": 0, "scf.condition": 1}

Slot = tuple[Operation, int]
"""An op, and the position of one of its operands."""


def first_passed_operand(op: Operation) -> int | None:
    """From which position on `op` only hands its operands on; None if it is no such op."""
    if op.name == "scf.yield":
        parent = op.parent_op()
        return 0 if parent is not None and parent.name in STRUCTURED else None
    return _FIRST_PASSED.get(op.name)


def incoming(value: SSAValue) -> list[Slot] | None:
    """The operands that an `scf` result or carried argument may take its value from."""
    if isinstance(value, OpResult):
        op, index = value.op, value.index
        if op.name == "scf.if":
            return [(_terminator(op, region), index) for region in (0, 1)]
        if is_loop(op):
            return [(op, index + 3), (_terminator(op, 0), index)]
        return [(_terminator(op, 0), index + 1)] if op.name == "scf.while" else None
    assert isinstance(value, BlockArgument)
    parent, index = value.block.parent_op(), value.index
    if parent is None:
        return None
    if is_loop(parent) and index:
        return [(parent, index + 2), (_terminator(parent, 0), index - 1)]
    if parent.name != "scf.while":
        return None
    if value.block.parent is parent.regions[0]:
        return [(parent, index), (_terminator(parent, 1), index)]
    return [(_terminator(parent, 0), index + 1)]


def incoming_values(value: SSAValue) -> list[SSAValue] | None:
    slots = incoming(value)
    return None if slots is None else [op.operands[position] for op, position in slots]


def arguments_of(op: Operation) -> Sequence[SSAValue]:
    """The arguments of all the blocks directly inside `op`."""
    return [arg for block in blocks_of(op) for arg in block.args]


def _terminator(op: Operation, region: int) -> Operation:
    last = op.regions[region].block.last_op
    assert last is not None
    return last
