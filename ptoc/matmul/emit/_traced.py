"""Arithmetic and branches on values that are known now, or only when the kernel runs.

Sizes are Python integers in a kernel for one shape, and arguments in a dynamic one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from ptoc import frontend as pto

Integer: TypeAlias = Any
"""An int or a bool, or a Scalar that the kernel computes."""


@dataclass(frozen=True)
class Span:
    start: Integer
    size: Integer


def ceil_div(dividend: Integer, divisor: Integer) -> Integer:
    if isinstance(divisor, int) and divisor == 1:
        return dividend
    return (dividend + (divisor - 1)) // divisor


def smaller(a: Integer, b: Integer) -> Integer:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else pto.minimum(a, b)


def part(index: Integer, size: int, extent: Integer) -> Span:
    """Part `index` of `extent`, whose last part may be short."""
    if isinstance(extent, int) and extent <= size:
        return Span(0, extent)
    start = index * size
    is_even = isinstance(extent, int) and extent % size == 0
    return Span(start, size if is_even else smaller(size, extent - start))


def branch(
    condition: Integer, then: Callable[[], object], otherwise: Callable[[], object] | None = None
) -> None:
    """An `scf.if`, unless the condition is known now."""
    if isinstance(condition, bool):
        if chosen := then if condition else otherwise:
            chosen()
        return
    with pto.when(condition):
        then()
    if otherwise:
        with pto.otherwise():
            otherwise()
