"""Which ops may be moved or merged, and when two of them compute the same thing."""

from collections.abc import Hashable, Sequence

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.structure import constant_int
from ptoc.dialects.interfaces import (
    commutes,
    is_pure,
    is_vector_load,
    is_vector_store,
    vector_ops_with,
)

VIEWS = tuple(vector_ops_with(lambda traits: traits.view))
VECTOR_LOADS = frozenset(vector_ops_with(lambda traits: traits.access == "load"))
VECTOR_STORES = frozenset(vector_ops_with(lambda traits: traits.access == "store"))

GATHERS = ("pto.vgather2", "pto.vgather2_bc")

_CONTROL = frozenset(("scf.for", "scf.if", "scf.yield"))
_DIVISIONS = tuple(
    f"{dialect}.{name}"
    for dialect in ("arith", "pto")
    for name in ("div", "rem", "ceildiv", "floordiv")
)


def is_expression(op: Operation) -> bool:
    """Whether `op` only computes its results from its operands."""
    return bool(op.results) and is_pure(op)


def is_movable(op: Operation) -> bool:
    """Whether `op` is an expression that is also safe to run where it would not have run."""
    if op.name.startswith(_DIVISIONS) and not op.name.endswith("f"):
        return (constant_int(op.operands[1]) or 0) > 0
    return is_expression(op)


def is_opaque(op: Operation) -> bool:
    """Whether `op` may touch any memory or machine state, for all that the passes know."""
    known = is_vector_load(op) or is_vector_store(op) or op.name in _CONTROL
    return not (known or op.name in ("pto.mem_bar", "pto.vmov") or is_expression(op))


def expression_key(op: Operation, operands: Sequence[SSAValue] | None = None) -> Hashable:
    """Equal for ops that do the same to the same operands."""
    values = tuple(op.operands if operands is None else operands)
    inputs = (frozenset(values[:2]), values[2:]) if commutes(op) else values
    settings = (*op.properties.items(), *op.attributes.items())
    return op.name, inputs, *[result.type for result in op.results], frozenset(settings)
