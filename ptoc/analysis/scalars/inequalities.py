"""Bounds on affine sums that use how their unknowns relate, and not only their ranges.

%n = arith.minsi %left, %c64
scf.for %i = %c0 to %n step %c1     # %n - %i is at least 1, and %left - %i too

Unknowns are eliminated from the last defined to the first, as in Fourier-Motzkin elimination.
"""

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.dialects.builtin import i1
from xdsl.ir import BlockArgument, Operation, SSAValue

from ptoc.analysis.flow import incoming_values
from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown
from ptoc.analysis.scalars.integers import Scalars, signed_bounds
from ptoc.analysis.structure import constant_int, definition
from ptoc.dialects.loops import Loop

_MOST_STEPS = 200


class _Limit(NamedTuple):
    """`scale` times an unknown goes no further than the furthest of `sums`."""

    scale: int
    sums: tuple[Affine, ...]


class _Facts(NamedTuple):
    lower: tuple[_Limit, ...] = ()
    upper: tuple[_Limit, ...] = ()
    depth: int = 0
    """Greater than that of each unknown in the limits, or 0 if there are no limits."""


class Inequalities(Scalars):
    """A sum's bounds hold wherever all its unknowns are defined.

    `assumed` narrows the ranges of values that nothing derives, such as arguments.
    """

    def __init__(self, assumed: Mapping[SSAValue, Bounds] | None = None) -> None:
        super().__init__()
        self._bounds.update((assumed or {}).items())
        self._facts: dict[Unknown, _Facts] = {}

    def exact(self, value: SSAValue) -> Affine:
        """A sum that equals `value` as an integer, and not only modulo 2**64."""
        sum_ = self.of(value)
        (low, high), (least, most) = self.bounds(sum_), signed_bounds(value.type)
        return sum_ if least <= low and high <= most else Affine(0, {value: 1})

    def bounds(self, sum_: Affine) -> Bounds:
        if not any(self._facts_of(unknown).depth for unknown in sum_.terms):
            return super().bounds(sum_)
        return self.least(sum_), -self.least(sum_ * -1)

    def least(self, sum_: Affine) -> int:
        return self._least(sum_, [_MOST_STEPS])

    def span(self, loop: Operation) -> tuple[Affine, int] | None:
        """An `scf.for` runs iteration k exactly if k * step < span. Gives span and step."""
        lower, upper, step = map(self.exact, loop.operands[:3])
        if step.terms or step.constant <= 0 or self.trips(loop)[1] >> _width(loop):
            return None
        span = upper - lower
        # A negative span means no trips, just as zero does.
        if isinstance(count := next(iter(span.terms), None), SSAValue):
            op = definition(count, "arith.maxsi")
            if op and span == Affine(0, {count: 1}) and constant_int(op.operands[1]) == 0:
                span = self.exact(op.operands[0])
        return span, step.constant

    def _least(self, sum_: Affine, steps: list[int]) -> int:
        best = super().bounds(sum_)[0]
        last = max(sum_.terms, key=lambda unknown: self._facts_of(unknown).depth, default=None)
        if last is None or not self._facts[last].depth or steps[0] <= 0:
            return best
        steps[0] -= 1
        factor, facts = sum_.terms[last], self._facts[last]
        rest = sum_ - Affine(0, {last: factor})
        end = self.bounds_of_unknown(last)[factor < 0]
        best = max(best, self._least(rest + factor * end, steps))
        for scale, sums in facts.lower if factor > 0 else facts.upper:
            scaled = min(self._least(rest * scale + each * factor, steps) for each in sums)
            best = max(best, -(-scaled // scale))
        return best

    def _derive(self, value: SSAValue) -> Affine | None:
        if op := definition(value, "arith.minsi", "arith.maxsi"):
            first, second = map(self.exact, op.operands)
            low, high = self.bounds(first - second)
            if low >= 0 or high <= 0:
                takes_first = (low >= 0) == (op.name == "arith.maxsi")
                return self.of(op.operands[0 if takes_first else 1])
        if (op := definition(value, "scf.if", "arith.select")) and value.type != i1:
            choices = incoming_values(value) or op.operands[1:]
            lows, highs = zip(*map(self.value_bounds, choices), strict=True)
            self._bounds[value] = min(lows), max(highs)
        return super()._derive(value)

    def _facts_of(self, unknown: Unknown) -> _Facts:
        if unknown not in self._facts:
            lower, upper = self._limits(unknown)
            inner = [u for limit in lower + upper for each in limit.sums for u in each.terms]
            depth = max((self._facts_of(each).depth + 1 for each in inner), default=0)
            self._facts[unknown] = _Facts(tuple(lower), tuple(upper), depth)
        return self._facts[unknown]

    def _limits(self, unknown: Unknown) -> tuple[list[_Limit], list[_Limit]]:
        if isinstance(unknown, Operation):
            if (found := self.span(unknown)) is None:
                return [], []
            span, step = found
            return [], [_Limit(step, (span + (-step if self._divides(step, span) else -1),))]
        if isinstance(unknown, BlockArgument):
            loop = unknown.block.parent_op()
            if loop and loop.name == "scf.for" and not unknown.index and not Loop(loop).is_unsigned:
                return [], [_Limit(1, (self.exact(loop.operands[1]) + -1,))]
            return [], []
        if op := definition(unknown, "arith.minsi", "arith.maxsi"):
            sums = tuple(map(self.exact, op.operands))
            either, both = [_Limit(1, sums)], [_Limit(1, (each,)) for each in sums]
            return (either, both) if op.name == "arith.minsi" else (both, either)
        if op := definition(unknown, "arith.divsi", "arith.divui", "arith.shrsi", "arith.shrui"):
            whole, amount = self.exact(op.operands[0]), constant_int(op.operands[1]) or 0
            if 0 < amount < (32 if "shr" in op.name else 1 << 31) and self.least(whole) >= 0:
                unit = 1 << amount if "shr" in op.name else amount
                return [_Limit(unit, (whole + (1 - unit),))], [_Limit(unit, (whole,))]
        if unit := _rounded_down_to(unknown):
            assert isinstance(unknown.owner, Operation)
            whole = self.exact(unknown.owner.operands[0])
            return [_Limit(1, (whole + (1 - unit),))], [_Limit(1, (whole,))]
        return [], []

    def _divides(self, unit: int, sum_: Affine) -> bool:
        """It knows that x - x % unit and x & -unit are multiples of `unit`."""
        for unknown, factor in sum_.terms.items():
            if isinstance(unknown, Operation):
                continue
            term, op = Affine(0, {unknown: factor}), definition(unknown, "arith.remsi")
            if op and constant_int(op.operands[1]) == unit:
                sum_ += self.exact(op.operands[0]) * factor - term
            elif (multiple := _rounded_down_to(unknown)) and multiple % unit == 0:
                sum_ -= term
        return sum_.is_multiple_of(unit)


def _rounded_down_to(value: SSAValue) -> int:
    """The power of two n, if `value` is x & -n; else 0."""
    op = definition(value, "arith.andi")
    unit = -(constant_int(op.operands[1]) or 0) if op else 0
    return unit if unit > 0 and not unit & (unit - 1) else 0


def _width(loop: Operation) -> int:
    """`Scalars.trips` gives 2 to this power, or more, for a loop that it does not understand."""
    return signed_bounds(loop.operands[0].type)[1].bit_length() + 1
