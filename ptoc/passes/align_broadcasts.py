"""Repairs the row broadcast that PTOAS lowers to a misaligned load, on which the device faults.

    %row = pto.vlds %scale[%i]                       # at a 4-byte stride
    %wide = pto.vdup %row, %all {position = "LOWEST"}

becomes

    %wide = pto.vlds %scale[%i] {dist = "BRC_B32"}
"""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.analysis.memory.dependence import Dependences
from ptoc.analysis.registers.masked_uses import only_used_under
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import walk
from ptoc.dialects.build import text_of, why_illegal
from ptoc.dialects.pto.types import PtrType
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.passes import ScopePass
from ptoc.semantics.describe import describe
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import Access


@dataclass(frozen=True)
class AlignBroadcasts(ScopePass):
    """Turn a misaligned load, of which only the first element is used, into a BRC load."""

    name = "align-broadcasts"
    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        facts = Dependences(scope)
        # Offsets that are multiples of 32 bytes stay so when they wrap.
        facts.addresses.ignores_wrapping = True
        loads = [op for op in walk(scope) if _may_be_misaligned(op, facts)]
        for load in [op for op in loads if _can_broadcast(op, facts)]:
            _broadcast(load, facts, cx)


def _may_be_misaligned(op: Operation, facts: Dependences) -> bool:
    """A pointer that is only known at run time is taken to be aligned."""
    access = describe(op) if op.name == "pto.vlds" else None
    if not isinstance(access, Access) or not np.array_equal(access.places[0], CELL):
        return False
    start = facts.addresses.start(op, access)
    offsets = {
        unknown: coefficient
        for unknown, coefficient in start.terms.items()
        if not (isinstance(unknown, SSAValue) and isinstance(unknown.type, PtrType))
    }
    return not Affine(start.constant, offsets).is_multiple_of(access.alignment)


def _dist(load: Operation) -> str:
    return f"BRC_B{8 * lane_width(load.results[0])}"


def _can_broadcast(load: Operation, facts: Dependences) -> bool:
    vector = load.results[0]
    if facts.demand.of(vector) >> lane_width(vector):
        return False
    types = tuple(load.operand_types), tuple(load.result_types)
    return why_illegal(load.name, *types, dist=_dist(load)) is None


def _broadcast(load: Operation, facts: Dependences, cx: PassContext) -> None:
    editor = cx.editor
    new = editor.before(load).pto(load.name, load.operands, load.result_types, dist=_dist(load))
    for user in [use.operation for use in load.results[0].uses]:
        if user.name == "pto.vdup" and text_of(user, "position") != "HIGHEST":
            wide, mask = user.results[0], user.operands[1]
            if facts.masks.of(mask).all_true(lane_width(wide)) or only_used_under(wide, mask):
                editor.replace(wide, new[0])
                editor.remove(user)
    for old, value in zip(load.results, new, strict=True):
        value.name_hint = old.name_hint
        editor.replace(old, value)
    editor.remark(load, f"this load is not 32-byte aligned, and would fault: made it {_dist(load)}")
    editor.remove(load)
