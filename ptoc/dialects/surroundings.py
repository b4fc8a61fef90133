"""The ops around an op, and the constant behind a value."""

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first."""
    while (parent := op.parent_op()) is not None:
        yield parent
        op = parent


def constant_int(value: SSAValue | None) -> int | None:
    """The value of an integer `arith.constant`, read as signed."""
    if isinstance(value, OpResult) and value.op.name == "arith.constant":
        attribute = value.op.properties.get("value")
        if isinstance(attribute, IntegerAttr):
            return attribute.value.data
    return None
