"""Writes copies between GM and UB that move more, or less, than one that exists."""

from xdsl.dialects.builtin import IndexType, i64
from xdsl.ir import Operation

from ptoc.analysis.memory.transfers import Burst, Transfer
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.rewrite.edits import Inserter


def emit_burst(
    like: Transfer, burst: Burst, before: Inserter, gm_offset: int = 0, ub_offset: int = 0
) -> Operation:
    """It starts so many bytes after `like` does, which must be whole elements.

    The op is new, so the flags that are derived next keep it in program order.
    """
    operands = list(like.op.operands)
    for at, offset in enumerate((gm_offset, ub_offset) if like.loads else (ub_offset, gm_offset)):
        type_ = operands[at].type
        assert isinstance(type_, PtrType)
        if offset:
            elements = before.integer(offset // element_bytes(type_.element), IndexType())
            (operands[at],) = before.pto("pto.addptr", [operands[at], elements], [type_])
    for at, amount in zip(Burst.positions(like.op), burst, strict=True):
        operands[at] = before.integer(amount, i64)
    op = like.op.clone()
    op.operands = operands
    return before.insert(op)
