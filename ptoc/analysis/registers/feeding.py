"""The registers that a register has to wait for.

%v = pto.vlds %p[%i]
%w = pto.vabs %v, %all     # fed by %v, so a store of %w to %p[%i] needs no barrier
"""

from collections.abc import Iterator

from xdsl.ir import OpResult, SSAValue

from ptoc.analysis.cells import is_register
from ptoc.analysis.purity import VECTOR_LOADS, is_expression
from ptoc.analysis.structure import definition
from ptoc.dialects.loops import Loop

_MOST_VALUES = 512


def feeders(value: SSAValue) -> Iterator[SSAValue]:
    """`value` and the registers behind it, back to loads and block arguments: the nearest 512."""
    found = [value]
    seen = {value}
    for current in found:
        yield current
        if isinstance(current, OpResult) and len(found) < _MOST_VALUES:
            fresh = [each for each in dict.fromkeys(_inputs(current)) if each not in seen]
            found += fresh
            seen.update(fresh)


def _inputs(result: OpResult) -> list[SSAValue]:
    op = result.op
    if loop := Loop.of(op):
        carried = loop.carrying(result)
        behind = list(feeders(carried.next))
        if carried.argument in behind:
            # An accumulator waits for its first value, and for the loads of every iteration.
            loads = [each for each in behind if definition(each, *VECTOR_LOADS)]
            return [carried.initial, *(v for v in loads if v.owner.parent is loop.body)]
    return list(filter(is_register, op.operands)) if is_expression(op) else []
