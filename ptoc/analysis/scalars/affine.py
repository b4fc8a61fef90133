"""Sums of a constant and multiples of unknowns, and whether one can land in an interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import gcd

from xdsl.ir import Operation, SSAValue

Unknown = SSAValue | Operation
"""A value, read as signed; or an `scf.for`, which stands for the iterations it has completed."""

Bounds = tuple[int, int]
"""The least and the greatest value."""

_SEARCH_STEPS = 64


@dataclass(slots=True)
class Affine:
    """constant + the sum of coefficient * unknown. No coefficient is zero.

    It is never changed. It is not frozen, as that would double the time to make one.
    """

    constant: int = 0
    terms: Mapping[Unknown, int] = field(default_factory=dict)

    def __add__(self, other: "Affine | int") -> "Affine":
        if isinstance(other, int):
            return Affine(self.constant + other, self.terms)
        if not (self.terms and other.terms):
            return Affine(self.constant + other.constant, self.terms or other.terms)
        terms = dict(self.terms)
        for unknown, coefficient in other.terms.items():
            terms[unknown] = terms.get(unknown, 0) + coefficient
        return Affine(self.constant + other.constant, {u: c for u, c in terms.items() if c})

    def __mul__(self, factor: int) -> "Affine":
        terms = {unknown: c * factor for unknown, c in self.terms.items()} if factor else {}
        return Affine(self.constant * factor, terms)

    def __sub__(self, other: "Affine") -> "Affine":
        if self.terms == other.terms:
            return Affine(self.constant - other.constant)
        return self + other * -1

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    def distance_from(self, other: "Affine") -> int | None:
        """self - other, if that is a constant."""
        return self.constant - other.constant if self.terms == other.terms else None

    def is_multiple_of(self, unit: int) -> bool:
        return gcd(self.constant, *self.terms.values()) % unit == 0


def can_reach(terms: Sequence[tuple[int, Bounds]], target: Bounds) -> bool:
    """Whether a sum of coefficient * (an integer within bounds) can lie within `target`.

    The answer is exact, unless the search is long: then it is yes.
    """
    positive = [(c, (low, high)) if c > 0 else (-c, (-high, -low)) for c, (low, high) in terms if c]
    positive.sort(reverse=True)
    pending = [(0, *target)]
    for _ in range(_SEARCH_STEPS):
        if not pending:
            return False
        depth, least, most = pending.pop()
        if depth == len(positive):
            if least <= 0 <= most:
                return True
            continue
        unit = gcd(*(c for c, _ in positive[depth:]))
        if most // unit * unit < least:
            continue
        (coefficient, (low, high)), rest = positive[depth], positive[depth + 1 :]
        low = max(low, -((sum(c * bounds[1] for c, bounds in rest) - least) // coefficient))
        high = min(high, (most - sum(c * bounds[0] for c, bounds in rest)) // coefficient)
        if high - low >= _SEARCH_STEPS or (low <= high and not rest):
            return True
        pending += [
            (depth + 1, least - coefficient * n, most - coefficient * n)
            for n in range(low, high + 1)
        ]
    return bool(pending)
