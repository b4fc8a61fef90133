"""Whether the lanes that a run-time mask turns off are ever seen.

%v = pto.vlds %p[%i]
%e = pto.vexp %v, %tail     # if this is its only user, %v matters only under %tail
"""

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.semantics.describe import describe
from ptoc.semantics.form import lane_starts
from ptoc.semantics.kinds import Access, Lanes, Lanewise, Reduction

_MOST_USERS = 16


def only_used_under(vector: SSAValue, mask: SSAValue) -> bool:
    """Whether every user of `vector` ignores the lanes in which `mask` is false."""
    return all(
        count < _MOST_USERS and _ignores_inactive(use.operation, use.index, mask)
        for count, use in enumerate(vector.uses)
    )


def _ignores_inactive(op: Operation, position: int, mask: SSAValue) -> bool:
    width, semantics = lane_width(mask), describe(op)
    dense = Lanes(position, width, width)
    if isinstance(semantics, Access):
        if semantics.mask is None or semantics.mask_bits is None:
            return False
        by_lane = np.array_equal(semantics.mask_bits, lane_starts(width))
        return by_lane and op.operands[semantics.mask] is mask
    if isinstance(semantics, Reduction):
        return semantics.data == dense and _is_governed(op, semantics.mask, mask)
    if isinstance(semantics, Lanewise) and semantics.zeroes_inactive and len(semantics.masks) == 1:
        return dense in semantics.inputs and _is_governed(op, semantics.masks[0], mask)
    return False


def _is_governed(op: Operation, lanes: Lanes, mask: SSAValue) -> bool:
    is_by_lane = lanes.stride == lane_width(mask) and not lanes.offset
    return is_by_lane and op.operands[lanes.position] is mask
