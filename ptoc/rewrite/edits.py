"""Edits that many passes make: new ops and their types, and removing what nothing uses."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.purity import is_expression
from ptoc.analysis.structure import (
    constant_int,
    definition,
    definitions,
)
from ptoc.dialects.build import create
from ptoc.dialects.context import known_op
from ptoc.dialects.interfaces import is_vector_load
from ptoc.dialects.loops import bits_of
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import MaskType, VRegType, element_type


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

    def plus(self, value: SSAValue, amount: int) -> SSAValue:
        """`value + amount`, folded into the constant that `value` is or adds."""
        if not amount:
            return value
        if (constant := constant_int(value)) is not None:
            return self.integer(constant + amount, value.type)
        sum_ = definition(value, "arith.addi")
        if sum_ is not None and (added := constant_int(sum_.operands[1])) is not None:
            return self.plus(sum_.operands[0], added + amount)
        return self.insert(arith.AddiOp(value, self.integer(amount, value.type))).results[0]

    def offset(self, value: SSAValue | None, amount: int) -> SSAValue:
        """`value + amount` as an index. None stands for zero."""
        if value is None:
            return self.integer(amount, IndexType())
        return self.plus(self.cast(value, IndexType()), amount)

    def times(self, value: SSAValue, factor: int) -> SSAValue:
        if (constant := constant_int(value)) is not None:
            return self.integer(constant * factor, value.type)
        return value if factor == 1 else self.binary(arith.MuliOp, value, factor)

    def divided(self, value: SSAValue, divisor: int) -> SSAValue:
        """Rounded down, for a `value` that is not negative."""
        if (constant := constant_int(value)) is not None:
            return self.integer(constant // divisor, value.type)
        if divisor & (divisor - 1):
            return self.binary(arith.DivUIOp, value, divisor)
        return (
            value if divisor == 1 else self.binary(arith.ShRUIOp, value, divisor.bit_length() - 1)
        )

    def binary(
        self, kind: Callable[[SSAValue, SSAValue], Operation], left: SSAValue, right: SSAValue | int
    ) -> SSAValue:
        other = self.integer(right, left.type) if isinstance(right, int) else right
        return self.insert(kind(left, other)).results[0]

    def cast(self, value: SSAValue, type_: Attribute, unsigned: bool = False) -> SSAValue:
        """An integer or an index as another, extended or cut."""
        if value.type == type_:
            return value
        if (constant := constant_int(value)) is not None:
            return self.integer(
                constant % (1 << bits_of(value.type)) if unsigned else constant, type_
            )
        if IndexType() in (value.type, type_):
            name = "index_castui" if unsigned else "index_cast"
        elif bits_of(type_) < bits_of(value.type):
            name = "trunci"
        else:
            name = "extui" if unsigned else "extsi"
        kind = known_op(f"arith.{name}")
        assert kind is not None
        return self.insert(kind.create(operands=[value], result_types=[type_])).results[0]

    def copy(self, op: Operation, values: dict[SSAValue, SSAValue]) -> Operation:
        """With the operands that `values` maps, to which it adds the copy's own values."""
        copy = self.insert(op.clone(values, clone_name_hints=False))
        copy.location = op.location
        return copy

    def uniform_mask(self, width: int, active: bool = True) -> SSAValue:
        """For lanes of `width` bytes: all of them active, or none."""
        pattern = "PAT_ALL" if active else "PAT_ALLF"
        return self.pto(f"pto.pset_b{8 * width}", [], [MaskType(width)], pattern=pattern)[0]

    def view(self, vector: SSAValue, type_: Attribute) -> SSAValue:
        """`vector` under another type."""
        return vector if vector.type == type_ else self.pto("pto.vbitcast", [vector], [type_])[0]


@cache
def unsigned_vector(width: int) -> VRegType:
    return vreg_of(element_type(f"ui{8 * width}"))


def is_removable(op: Operation) -> bool:
    """Whether `op` may go once nothing uses its results."""
    return is_vector_load(op) or is_expression(op)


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
            pending += definitions(op.operands)
            erase(op)
            erased.append(op)
    return erased
