"""How far the indices of a gather or a scatter can reach.

%i = pto.vci %c0                   # at most 63
%j = pto.vmuls %i, %c4, %all       # at most 252
"""

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import constant_int, definition
from ptoc.dialects.interfaces import vector_form
from ptoc.dialects.pto.types import MaskType, VRegType
from ptoc.semantics.describe import form_of
from ptoc.semantics.wholes import counting_steps


def greatest_lane(vector: SSAValue, lanes: int, scalars: Scalars, depth: int = 6) -> int | None:
    """A bound on the first `lanes` of an index vector, if none of them can be negative."""
    op = definition(vector)
    if op is None or not depth or not isinstance(vector.type, VRegType):
        return None
    if (pieces := _pieces_of_splat(op)) is not None:
        return max(pieces) if max(pieces) < 1 << (8 * lane_width(vector) - 1) else None
    parts = []
    for operand in op.operands:
        if isinstance(operand.type, VRegType):
            same = operand.type.lanes == vector.type.lanes
            parts.append(greatest_lane(operand, lanes, scalars, depth - 1) if same else None)
        elif not isinstance(operand.type, MaskType):
            low, high = scalars.bounds(scalars.of(operand))
            parts.append(high if low >= 0 else None)
    greatest = _combine_greatest(op, parts, lanes)
    fits = greatest is not None and greatest < 1 << (8 * lane_width(vector) - 1)
    return greatest if fits else None


def _pieces_of_splat(view: Operation) -> list[int] | None:
    """What the lanes can hold, if `view` cuts up the broadcast of a wider constant."""
    splat = definition(view.operands[0], "pto.vdup") if view.name == "pto.vbitcast" else None
    if splat is None or not _holds_integers(splat):
        return None
    number, bits = constant_int(splat.operands[0]), 8 * lane_width(view.results[0])
    whole = 8 * lane_width(splat.results[0])
    if number is None or whole <= bits or splat.operands[0].type != IntegerType(whole):
        return None
    return [(number >> at) % (1 << bits) for at in range(0, whole, bits)]


def _combine_greatest(op: Operation, parts: list[int | None], lanes: int) -> int | None:
    known = [part for part in parts if part is not None]
    name = vector_form(op)
    if name == "vand" and known:
        return min(known)
    if len(known) < len(parts) or not known:
        return None
    if name in ("vbitcast", "vbr", "vshr"):
        return known[0]
    if name == "vshl":
        return known[0] << min(known[1], 64)
    if name == "vdup" and not isinstance(op.operands[0].type, VRegType):
        return known[0]
    if name == "vci":
        return (
            known[0] + int(counting_steps(form_of(op))[:lanes].max(initial=0))
            if _holds_integers(op)
            else None
        )
    if name in ("vadd", "vmul") and _holds_integers(op):
        return sum(known) if name == "vadd" else known[0] * known[1]
    return None


def _holds_integers(op: Operation) -> bool:
    result = op.results[0].type
    return isinstance(result, VRegType) and isinstance(result.element, IntegerType)
