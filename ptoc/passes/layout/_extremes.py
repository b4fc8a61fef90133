"""Recognizes magnitudes, and the registers over which a tree of `vmax` or `vmin` ranges."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width, vector_element
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import VIEWS
from ptoc.analysis.ranges import Ranges
from ptoc.analysis.registers.origins import are_constants
from ptoc.analysis.structure import definition

_MOST_LEAVES = 64


class Term(NamedTuple):
    """A register under any type, or the magnitudes of its lanes as floats."""

    register: SSAValue
    is_magnitude: bool


def without_views(value: SSAValue) -> SSAValue:
    while view := definition(value, *VIEWS):
        value = view.operands[0]
    return value


class Extremes:
    def __init__(self, known: Knowledge) -> None:
        self._known = known

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self._known)

    def _is_everywhere(self, op: Operation) -> bool:
        return self._known.masks.of(op.operands[-1]).all_true(lane_width(op.operands[0]))

    def magnitude_of(self, value: SSAValue) -> SSAValue | None:
        """The register whose sign bits `value` clears, by `vabs` or by `vand`."""
        width, op = lane_width(value), definition(without_views(value), "pto.vabs", "pto.vand")
        if op is None or not self._is_everywhere(op):
            return None
        if op.name == "pto.vabs":
            element = vector_element(op.operands[0])
            return op.operands[0] if element and element.format and element.width == width else None
        for data, bits in (op.operands[:2], op.operands[1::-1]):
            if are_constants(cells := self._known.terms.of(bits)):
                lanes = cells.astype(np.uint8).view(f"u{width}")
                return data if (lanes == (1 << (8 * width - 1)) - 1).all() else None
        return None

    def has_no_sign(self, value: SSAValue) -> bool:
        """Whether the top bit of every lane is clear."""
        if self.magnitude_of(value) is not None:
            return True
        bits = without_views(value)
        element = vector_element(bits)
        if element is None or element.integer is None or element.width != lane_width(value):
            return False
        found = self._ranges.of(bits)
        return found.low >= 0 and found.high < 1 << (8 * element.width - 1)

    def terms(self, value: SSAValue, combiner: str) -> set[Term]:
        """Those that `combiner` joins into `value`, in the order of its type."""
        element = vector_element(value)
        found: set[Term] = set()
        pending = [value]
        for _ in range(_MOST_LEAVES):
            if not pending:
                break
            value = pending.pop()
            op = definition(without_views(value), combiner)
            if op and self._is_everywhere(op) and vector_element(op.operands[0]) is element:
                pending += op.operands[:2]
            else:
                found.add(self._term(value))
        return found | set(map(self._term, pending))

    def _term(self, value: SSAValue) -> Term:
        signed = self.magnitude_of(value)
        return Term(without_views(value if signed is None else signed), signed is not None)
