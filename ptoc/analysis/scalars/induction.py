"""How far an integer moves in each iteration of a loop, and how often a loop can run.

scf.for %j = %c0 to %n step %c64 : i32
  %left = arith.subi %n, %j          # slope -64, whatever %n is
  %x = pto.vlds %p[%j]               # it moves through UB, so the loop runs at most 1,024 times
"""

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import constant_int
from ptoc.dialects.loops import Loop, bits_of
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.interpreter.hazards.memory import UB_BYTES
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access

_CASTS = ("arith.index_cast", "arith.extsi", "arith.trunci", "pto.castptr")
_SUMS = {"arith.addi": 1, "arith.subi": -1}
_LEAST_BITS = 32
_DEEPEST = 64


def slope(value: SSAValue, loop: Loop, scalars: Scalars, depth: int = 0) -> int | None:
    """What each iteration adds to `value`, modulo 2**32. A pointer counts in bytes.

    `Scalars` gives up on arithmetic that may wrap. This is for callers that know that it does not.
    """
    if not loop.op.is_ancestor(value.owner):
        return 0
    if bits_of(value.type) < _LEAST_BITS or isinstance(value, BlockArgument) or depth > _DEEPEST:
        if value is loop.counter and not loop.is_unsigned:
            return constant_int(loop.step)
        return _exact_slope(value, loop, scalars)
    assert isinstance(value, OpResult)
    op = value.op
    if op.name not in (*_CASTS, *_SUMS, "arith.muli", "pto.addptr"):
        return _exact_slope(value, loop, scalars)
    slopes = [slope(operand, loop, scalars, depth + 1) for operand in op.operands]
    left, right = slopes[0], slopes[-1]
    if left is None or right is None:
        return None
    if op.name in _CASTS:
        return left
    if op.name in _SUMS:
        return left + _SUMS[op.name] * right
    if isinstance(value.type, PtrType):
        return left + right * element_bytes(value.type.element)
    for moving, factor in ((left, op.operands[1]), (right, op.operands[0])):
        if (constant := constant_int(factor)) is not None:
            return moving * constant
    return None if left or right else 0


def _exact_slope(value: SSAValue, loop: Loop, scalars: Scalars) -> int | None:
    terms = dict(scalars.of(value).terms)
    own = terms.pop(loop.op, 0)
    owners = (each if isinstance(each, Operation) else each.owner for each in terms)
    return None if any(map(loop.op.is_ancestor, owners)) else own


def most_trips(loop: Loop, scalars: Scalars) -> int:
    """In a run that does not fault: an access with no mask cannot walk out of UB."""
    most = scalars.trips(loop.op)[1]
    for op in loop.work:
        if isinstance(access := describe(op), Access) and access.mask is None:
            pointer = slope(op.operands[access.pointer], loop, scalars)
            offset = 0 if access.post_update else slope(op.operands[access.offset], loop, scalars)
            if pointer is not None and offset is not None:
                stride = abs(pointer + offset * access.unit)
                most = min(most, UB_BYTES // stride + 1) if 0 < stride < UB_BYTES else most
    return most
