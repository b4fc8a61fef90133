"""Edits that many passes make: new ops, scalar constants, and removing what nothing uses."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ptoc.analysis._purity import VECTOR_LOADS, is_expression
from ptoc.dialects._build import create


class Inserter:
    """Puts new ops in front of `anchor`, at the source position of `origin`."""

    def __init__(self, anchor: Operation, origin: Operation | None = None) -> None:
        self.anchor = anchor
        self._location = (origin or anchor).location

    def insert(self, op: Operation) -> Operation:
        assert self.anchor.parent is not None
        op.location = self._location
        self.anchor.parent.insert_op_before(op, self.anchor)
        return op

    def pto(
        self,
        name: str,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        **properties: str | None,
    ) -> Sequence[SSAValue]:
        return self.insert(create(name, operands, result_types, **properties)).results

    def integer(self, value: int, type_: Attribute) -> SSAValue:
        assert isinstance(type_, IntegerType | IndexType)
        attribute = IntegerAttr(value, type_, truncate_bits=True)
        return self.insert(arith.ConstantOp(attribute)).results[0]


def is_removable(op: Operation) -> bool:
    """Whether `op` may go once nothing uses its results."""
    return op.name in VECTOR_LOADS or is_expression(op)


def is_unused(op: Operation) -> bool:
    return all(result.first_use is None for result in op.results)


def erase(op: Operation) -> None:
    detach(op)
    op.erase()


def detach(op: Operation) -> None:
    assert op.parent is not None
    op.parent.detach_op(op)


def erase_unused(candidates: Iterable[Operation]) -> list[Operation]:
    """Erases those of `candidates` that nothing uses, then what only they used."""
    erased = []
    pending = list(candidates)
    while pending:
        op = pending.pop()
        if op.parent is not None and is_unused(op) and is_removable(op):
            pending += [value.op for value in op.operands if isinstance(value, OpResult)]
            erase(op)
            erased.append(op)
    return erased
