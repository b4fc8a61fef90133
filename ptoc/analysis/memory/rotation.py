"""Values that take turns, as the slot of a rotating buffer does.

scf.for %i = %c0 to %n step %c1
  %slot = arith.remui %i, %c3      # equal in two runs of the body only if they are 3k apart
"""

from math import gcd
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.scalars.affine import Affine, Unknown
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import ancestors, blocks_of, constant_int, definition
from ptoc.dialects.loops import Loop, bits_of, is_loop


class Rotation(NamedTuple):
    """A count of the runs of `block`, modulo `ways`."""

    block: Block
    ways: int
    counter: Affine
    restarts: bool
    """The count begins again whenever the loop of `block` does, which may be more than once."""


def rotation_of(slot: Unknown, scalars: Scalars) -> Rotation | None:
    if isinstance(slot, Operation):
        return None
    op = definition(slot, "arith.andi", "arith.remui", "arith.remsi")
    if op is None or (ways := (constant_int(op.operands[1]) or 0) + (op.name == "arith.andi")) < 2:
        return None
    value, count = op.operands[0], scalars.of(op.operands[0])
    # Wrapping round disturbs the turns, unless their number is a power of two.
    survives_wrapping = not ways & (ways - 1) and op.name != "arith.remsi"
    if op.name == "arith.andi" and not survives_wrapping:
        return None
    if (survives_wrapping or bits_of(value.type) == 64) and (block := counted_block(value)):
        return Rotation(block, ways, count, restarts=False)
    loop = next((each for each in ancestors(op) if each in count.terms), None)
    if loop is None or gcd(count.terms[loop], ways) != 1:
        return None
    if any(varies_in(unknown, loop) for unknown in count.terms if unknown is not loop):
        return None
    if not survives_wrapping and scalars.value_bounds(value)[0] < 0:
        return None
    return Rotation(Loop(loop).body, ways, count, any(map(is_loop, ancestors(loop))))


def counted_block(count: SSAValue) -> Block | None:
    """The block that adds 1 to `count`, if all the loops and branches around it hand that on."""
    for use in count.uses:
        op = use.operation
        adds_one = op.name == "arith.addi" and constant_int(op.operands[1]) == 1
        if adds_one and op.parent is not None and _is_handed_on(count, op.results[0], op.parent):
            block: Block = op.parent
            return block
    return None


def _is_handed_on(before: SSAValue, after: SSAValue, block: Block) -> bool:
    parent = block.parent_op()
    assert parent is not None and block.last_op is not None
    if not any(map(is_loop, (parent, *ancestors(parent)))):
        return (first := constant_int(before)) is not None and 0 <= first < 1 << 32
    if after not in block.last_op.operands or parent.parent is None:
        return False
    at = block.last_op.operands.index(after)
    if loop := Loop.of(parent):
        if loop.carried[at].argument is not before:
            return False
        before = loop.initial[at]
    elif parent.name != "scf.if" or any(
        other is not block and other.last_op and other.last_op.operands[at] is not before
        for other in blocks_of(parent)
    ):
        return False
    return _is_handed_on(before, parent.results[at], parent.parent)
