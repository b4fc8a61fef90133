"""Which ops may be moved or merged, and when two of them compute the same thing."""

from collections.abc import Hashable, Sequence

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.structure import constant_int
from ptoc.dialects.interfaces import is_pure

VIEWS = ("pto.vbitcast", "pto.pbitcast")
"""These name the same register under another type."""

VECTOR_LOADS = frozenset(
    f"pto.{name}"
    for name in ("vlds", "vldsx2", "vsldb", "vgather2", "vgather2_bc", "vgatherb", "plds", "pldi")
)
VECTOR_STORES = frozenset(
    f"pto.{name}" for name in ("vsts", "vstsx2", "vsstb", "vscatter", "psts", "psti")
)

GATHERS = ("pto.vgather2", "pto.vgather2_bc")

_CONTROL = frozenset(("scf.for", "scf.if", "scf.yield"))
_DIVISIONS = ("arith.div", "arith.rem", "arith.ceildiv", "arith.floordiv")
_COMMUTATIVE = frozenset(
    (
        *(f"pto.{name}" for name in ("vadd", "vmul", "vand", "vor", "vxor", "pand", "por", "pxor")),
        *(f"arith.{name}" for name in ("addi", "muli", "andi", "ori", "xori")),
    )
)
# A copy that the register allocator needs, and the op that leaves a count for `vstur`.
_PINNED = ("pto.vmov", "pto.vsqz")


def is_expression(op: Operation) -> bool:
    """Whether `op` only computes its results from its operands."""
    return bool(op.results) and op.name not in _PINNED and is_pure(op)


def is_movable(op: Operation) -> bool:
    """Whether `op` is an expression that is also safe to run where it would not have run."""
    if op.name.startswith(_DIVISIONS) and not op.name.endswith("f"):
        return (constant_int(op.operands[1]) or 0) > 0
    return is_expression(op)


def is_opaque(op: Operation) -> bool:
    """Whether `op` may touch any memory or machine state, for all that the passes know."""
    name = op.name
    known = name in VECTOR_LOADS or name in VECTOR_STORES or name in _CONTROL
    return not (known or name in ("pto.mem_bar", "pto.vmov") or is_expression(op))


def reads_ctrl(op: Operation) -> bool:
    """CTRL can override a cast's saturation, so a cast must not cross an opaque op."""
    return op.name in ("pto.vcvt", "pto.vmulscvt", "pto.vaddreluconv", "pto.vmulconv")


def expression_key(op: Operation, operands: Sequence[SSAValue] | None = None) -> Hashable:
    """Equal for ops that do the same to the same operands."""
    values = tuple(op.operands if operands is None else operands)
    inputs = (frozenset(values[:2]), values[2:]) if op.name in _COMMUTATIVE else values
    settings = (*op.properties.items(), *op.attributes.items())
    return op.name, inputs, op.result_types, frozenset(settings)
