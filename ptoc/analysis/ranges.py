"""The least and the most that any lane of a vector can be.

%low = pto.vmaxs %x, %minus127, %all
%both = pto.vmins %low, %plus127, %all              # -127.0 .. 127.0, or NaN
%n = pto.vcvt %both, %all {rnd = "R", sat = "SAT"}  # -127 .. 127
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import is_mask, lane_width, vector_element
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.registers.origins import are_constants
from ptoc.analysis.scalars.constants import constant_lane
from ptoc.analysis.structure import definition, walk
from ptoc.dialects.interfaces import vector_form
from ptoc.semantics.describe import describe, properties_of
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import Array
from ptoc.semantics.kinds import NOWHERE, Lanewise, Move


class Range(NamedTuple):
    """Of the numbers, not telling -0.0 from 0.0. Empty if `low` is above `high`."""

    low: float
    high: float
    nan: bool = False

    def __or__(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high), self.nan or other.nan)

    def __and__(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high), self.nan and other.nan)

    def within(self, other: "Range") -> bool:
        return other.low <= self.low and self.high <= other.high and other.nan >= self.nan


_ZERO = Range(0, 0)
_ANY_FLOAT = Range(-math.inf, math.inf, nan=True)
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def whole_range(element: Element) -> Range:
    if element.integer is None:
        return _ANY_FLOAT
    limits = np.iinfo(element.integer)
    return Range(int(limits.min), int(limits.max))


class Ranges:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._ranges: dict[SSAValue, Range] = {}
        for op in walk(known.root):
            for result in op.results:
                if element := vector_element(result):
                    self._ranges[result] = self._derive(result, op, element, {})

    def of(self, value: SSAValue) -> Range:
        element = vector_element(value)
        assert element is not None
        return self._ranges.get(value) or whole_range(element)

    def of_operand(self, op: Operation, position: int) -> Range:
        """A scalar operand counts as a vector of operand 0's type that holds it in every lane."""
        value, element = op.operands[position], vector_element(op.operands[0])
        if vector_element(value) or element is None:
            return self.of(value)
        lane = constant_lane(value, element, op)
        return whole_range(element) if lane is None else _of_lanes(lane, element)

    def is_everywhere(self, op: Operation) -> bool:
        """Whether the last operand of `op`, its mask, makes every lane active."""
        mask = op.operands[-1]
        return is_mask(mask) and self._known.masks.of(mask).all_true(lane_width(op.operands[0]))

    def _derive(
        self, value: SSAValue, op: Operation, element: Element, assumed: Mapping[SSAValue, Range]
    ) -> Range:
        whole, cells = whole_range(element), self._known.terms.of(value)
        if not (element.format or element.integer) or element.width > 4:
            return whole
        if are_constants(cells):
            return _of_lanes(cells.astype(np.uint8).view(element.storage), element)
        found = self._of_op(op, element, assumed)
        found = found if found is not None and found.within(whole) else whole
        used = np.flatnonzero(cells.reshape(-1, element.width).any(axis=0))[-1] + 1
        if element.integer and used < element.width:
            return found & Range(0, 256 ** int(used) - 1)
        return found

    def _of_op(
        self, op: Operation, element: Element, assumed: Mapping[SSAValue, Range]
    ) -> Range | None:
        semantics, name = describe(op), vector_form(op)
        source = vector_element(op.operands[0]) if op.operands else None
        if source is None or len(op.results) > 2:
            return None

        def operand(position: int) -> Range:
            return assumed.get(op.operands[position]) or self.of_operand(op, position)

        if name == "vsel":
            return self._arm(op, 0) | self._arm(op, 1)
        if isinstance(semantics, Move):
            if source is not element and not (
                source.integer and source.width == element.width and element.integer
            ):
                return None
            zeroes = semantics.mask is not None or any(
                (each == NOWHERE).any() for each in semantics.sources
            )
            found = operand(semantics.operands[0]) | operand(semantics.operands[-1])
            return found | _ZERO if zeroes else found
        if not isinstance(semantics, Lanewise) or not semantics.zeroes_inactive:
            return None
        if name == "vcvt":
            asks_to = ("sat", "SAT") in properties_of(op)
            saturates = asks_to and self._known.ctrl.spares(semantics)
            converted = _converted(operand(0), source, element, saturates)
            return converted and converted | _ZERO
        if not self._known.ctrl.spares(semantics):
            return None
        rule = _ON_ALL.get(name) or (_ON_INTEGERS.get(name) if element.integer else None)
        if name == "vshr" and operand(1).high >= 8 * element.width:
            return None
        result = rule and rule(*map(operand, range(len(op.operands) - 1)))
        return result if result is None or self.is_everywhere(op) else result | _ZERO

    def _arm(self, select: Operation, position: int) -> Range:
        """An arm of `vsel`, given what the integer comparison that chooses it says."""
        arm = select.operands[position]
        test = definition(select.operands[2], "pto.vcmp", "pto.vcmps")
        mode = str(dict(properties_of(test)).get("cmp_mode")) if test else ""
        if test is None or mode not in _OPPOSITES or not self.is_everywhere(test):
            return self.of(arm)
        subject = test.operands[0]
        element, tested = vector_element(arm), vector_element(subject)
        if not (element and tested and tested.integer and tested.width == element.width):
            return self.of(arm)
        mode, limit = _OPPOSITES[mode] if position else mode, self.of_operand(test, 1)
        strict = mode[1] == "t"
        side = (
            Range(-math.inf, limit.high - strict)
            if mode[0] == "l"
            else Range(limit.low + strict, math.inf)
        )
        refined = self.of(subject) & side
        if arm is subject:
            return refined
        op = definition(arm)
        if refined.low > refined.high or op is None or vector_form(op) not in _ON_INTEGERS:
            return self.of(arm)
        return self._derive(arm, op, element, {subject: refined})


def _of_lanes(bits: Array, element: Element) -> Range:
    numbers = element.decode(bits)
    real = numbers[numbers == numbers]
    if not len(real):
        return _ANY_FLOAT
    return Range(real.min().item(), real.max().item(), len(real) < len(numbers))


def _converted(found: Range, source: Element, target: Element, saturates: bool) -> Range | None:
    limits = whole_range(target)
    if source.format and target.format:
        return found if target.name == "f32" else None
    if target.integer is None or not (source.format or source.integer):
        return None
    if found.nan and not saturates:
        return None
    # Any rounding mode gives one of the two neighbouring integers; NaN saturates to zero.
    low = math.floor(max(found.low, limits.low - 1)) if found.low < math.inf else limits.high + 1
    high = math.ceil(min(found.high, limits.high + 1)) if found.high > -math.inf else limits.low - 1
    if saturates:
        low, high = (min(max(end, limits.low), limits.high) for end in (low, high))
    return Range(low, high)


def _extreme(pick: Callable[[float, float], float]) -> Callable[[Range, Range], Range]:
    return lambda a, b: Range(pick(a.low, b.low), pick(a.high, b.high), a.nan or b.nan)


def _corners(function: Callable[[float, float], float]) -> Callable[[Range, Range], Range]:
    def bound(a: Range, b: Range) -> Range:
        values = [function(x, y) for x in a[:2] for y in b[:2]]
        return Range(min(values), max(values))

    return bound


def _masked(a: Range, b: Range) -> Range | None:
    limits = [each.high for each in (a, b) if each.low >= 0]
    return Range(0, min(limits)) if limits else None


def _shifted_right(a: Range, b: Range) -> Range | None:
    return Range(0, int(a.high) >> int(b.low)) if min(a.low, b.low) >= 0 else None


# A result outside its type's range may have wrapped, and is then dropped.
_ON_ALL: dict[str, Callable[..., Range | None]] = {
    "vmax": _extreme(max),
    "vmin": _extreme(min),
    "vabs": lambda a: Range(max(a.low, -a.high, 0), max(-a.low, a.high), a.nan),
}
_ON_INTEGERS: dict[str, Callable[..., Range | None]] = {
    "vadd": _corners(lambda x, y: x + y),
    "vsub": _corners(lambda x, y: x - y),
    "vmul": _corners(lambda x, y: x * y),
    "vand": _masked,
    "vshr": _shifted_right,
}
