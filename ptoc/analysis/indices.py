"""An integer vector as scalars plus a known number in each lane.

%i = pto.vci %row                  # lane k is %row + k
%j = pto.vmuls %i, %c4, %all       # lane k is 4 * %row + 4 * k
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Flags, Ids, is_mask, lane_width, to_flags, vector_element
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.origins import are_constants
from ptoc.analysis.registers.terms import Terms
from ptoc.analysis.structure import constant_int, definition
from ptoc.dialects.interfaces import has_unknown_option, is_view, vector_form
from ptoc.semantics.describe import describe, form_of
from ptoc.semantics.elements import bit_width
from ptoc.semantics.kinds import CELLS
from ptoc.semantics.wholes import counting_steps


class Registers(Protocol):
    """What is known of them, as a `Knowledge` has it."""

    @property
    def ctrl(self) -> Ctrl: ...
    @property
    def masks(self) -> KnownMasks: ...
    @property
    def terms(self) -> Terms: ...


class Indices(NamedTuple):
    """Lane k is the sum of factor * scalar, plus `offsets[k]`, modulo the lane's range."""

    factors: Mapping[SSAValue, int]
    offsets: Ids
    known: Flags
    """The lanes for which that holds. A mask may have cleared the others on the way."""

    @property
    def constant(self) -> int | None:
        is_uniform = not self.factors and (self.offsets == self.offsets[0]).all()
        return int(self.offsets[0]) if is_uniform else None

    def plus(self, other: "Indices") -> "Indices":
        scalars = {**self.factors, **other.factors}
        factors = {s: self.factors.get(s, 0) + other.factors.get(s, 0) for s in scalars}
        return Indices(factors, self.offsets + other.offsets, self.known & other.known)

    def times(self, factor: int, known: Flags) -> "Indices":
        factors = {scalar: own * factor for scalar, own in self.factors.items()}
        return Indices(factors, self.offsets * factor, self.known & known)


def indices_of(vector: SSAValue, known: Registers, depth: int = 8) -> Indices | None:
    element, op = vector_element(vector), definition(vector)
    if element is None or element.integer is None:
        return None
    width, lane = element.width, f"i{element.width}"
    if are_constants(cells := known.terms.of(vector)):
        offsets = cells.astype(np.uint8).view(lane).astype(np.int64)
        return Indices({}, offsets, np.ones(len(offsets), np.bool_))
    if op is None or not depth or has_unknown_option(op) or not known.ctrl.spares(describe(op)):
        return None
    parts = []
    for value in (each for each in op.operands if not is_mask(each)):
        is_vector = vector_element(value) is not None
        if is_vector and (lane_width(value) != width or op.name == "pto.vdup"):
            return None
        part = indices_of(value, known, depth - 1) if is_vector else _of_scalar(value, width)
        if part is None:
            return None
        parts.append(part)
    if (found := _combined(op, parts, width)) is None:
        return None
    active = found.known
    for mask in filter(is_mask, op.operands):
        active = active & to_flags(known.masks.of(mask).ones)[::width]
    return Indices(found.factors, found.offsets.astype(lane).astype(np.int64), active)


def _combined(op: Operation, parts: list[Indices], width: int) -> Indices | None:
    name = vector_form(op)
    if is_view(op) or name in ("vbr", "vdup"):
        return parts[0]
    if name == "vci":
        return parts[0]._replace(offsets=parts[0].offsets + counting_steps(form_of(op)))
    if name == "vadd":
        return parts[0].plus(parts[1])
    if name in ("vmul", "vshl"):
        left, right = parts[::-1] if name == "vmul" and parts[1].constant is None else parts
        number = right.constant
        if number is not None and (name == "vmul" or 0 <= number < min(8 * width, 32)):
            return left.times(number if name == "vmul" else 1 << number, right.known)
    return None


def _of_scalar(scalar: SSAValue, width: int) -> Indices | None:
    """PTOAS gives a scalar a sign by a cast that keeps its bits."""
    cast = definition(scalar, "builtin.unrealized_conversion_cast")
    if cast is not None and [bit_width(each) for each in cast.operand_types] == [8 * width]:
        scalar = cast.operands[0]
    constant, lanes = constant_int(scalar), CELLS // width
    if constant is None and bit_width(scalar.type) != 8 * width:
        return None
    factors = {scalar: 1} if constant is None else {}
    return Indices(factors, np.full(lanes, constant or 0), np.ones(lanes, np.bool_))
