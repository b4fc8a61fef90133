"""Ops that xDSL defines otherwise than MLIR 19, on which PTOAS is built.

xDSL follows a later MLIR in the properties of some `llvm` ops. In memory, those ops have xDSL's
properties; the generic form has MLIR 19's.
"""

from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, i1, i32
from xdsl.ir import Attribute, Block, Operation

from ptoc.dialects.pto.isa.checks import require
from ptoc.dialects.pto.type_queries import truth_of

MAY_OVERFLOW = ("llvm.add", "llvm.sub", "llvm.mul", "llvm.shl")
_NO_FLAGS = IntegerAttr(0, i32)


def from_mlir(op: Operation) -> Operation:
    """A freshly parsed op in the form that ptoc keeps: itself, or one that replaces it."""
    adapt = _ADAPTERS.get(op.name)
    return adapt(op) if adapt else op


def mlir_properties(op: Operation) -> dict[str, Attribute]:
    """The op's properties, as the generic form has them."""
    if not op.name.startswith("llvm."):
        return op.properties
    from xdsl.dialects.llvm import OverflowAttr

    properties = dict(op.properties)
    flags = properties.get("overflowFlags")
    if op.name in MAY_OVERFLOW and isinstance(flags, IntegerAttr):
        properties["overflowFlags"] = OverflowAttr.from_int(flags.value.data)
    elif op.name == "llvm.trunc" and flags == OverflowAttr("none"):
        del properties["overflowFlags"]
    elif op.name == "llvm.getelementptr" and properties.get("noWrapFlags") == _NO_FLAGS:
        del properties["noWrapFlags"]
    return properties


def _number_overflow_flags(op: Operation) -> Operation:
    from xdsl.dialects.llvm import OverflowAttr

    flags = op.properties.get("overflowFlags")
    if isinstance(flags, OverflowAttr):
        op.properties["overflowFlags"] = IntegerAttr(flags.to_int(), i32)
    return op


def _add_wrap_flags(op: Operation) -> Operation:
    op.properties.setdefault("noWrapFlags", _NO_FLAGS)
    return op


class _Elementwise(Operation):
    """Mixed into a comparison of builtin vectors, to which xDSL would allow only one i1."""

    def verify_(self) -> None:
        expected = truth_of(self.operands[0].type)
        require(self.result_types == (expected,), f"must give {expected}")
        scalar_kind = arith.CmpfOp if isinstance(self, arith.CmpfOp) else arith.CmpiOp
        scalar_kind.create(
            operands=Block(arg_types=self.operand_types).args,
            result_types=[i1],
            properties=self.properties,
        ).verify_()


class _ElementwiseCmpf(_Elementwise, arith.CmpfOp):
    pass


class _ElementwiseCmpi(_Elementwise, arith.CmpiOp):
    pass


def _compare_elementwise(op: Operation) -> Operation:
    truth = truth_of(op.operands[0].type) if op.operands else i1
    if truth == i1 or op.regions or op.successors:
        return op
    kind = _ElementwiseCmpf if isinstance(op, arith.CmpfOp) else _ElementwiseCmpi
    replacement = kind.create(
        operands=op.operands,
        result_types=[truth if type == i1 else type for type in op.result_types],
        properties=op.properties,
        attributes=op.attributes,
    )
    op.erase()
    return replacement


_ADAPTERS: dict[str, Callable[[Operation], Operation]] = {
    **dict.fromkeys(MAY_OVERFLOW, _number_overflow_flags),
    "llvm.getelementptr": _add_wrap_flags,
    "arith.cmpf": _compare_elementwise,
    "arith.cmpi": _compare_elementwise,
}
