"""The registers that a register has to wait for.

%v = pto.vlds %p[%i]
%w = pto.vabs %v, %all     # fed by %v, so a store of %w to %p[%i] needs no barrier
"""

from collections.abc import Iterator

from xdsl.ir import OpResult, SSAValue

from ptoc.analysis._cells import is_register
from ptoc.analysis._purity import is_expression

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
    if op.name == "scf.for":
        body = op.regions[0].block
        assert body.last_op is not None
        if body.args[result.index + 1] in feeders(body.last_op.operands[result.index]):
            return [op.operands[result.index + 3]]
    return list(filter(is_register, op.operands)) if is_expression(op) else []
