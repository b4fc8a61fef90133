"""Cells of a lanewise result that are plainly an operand's cell, or zero.

Each rule takes the operands' cell ids, a row for each lane, and gives the result's ids, with
UNKNOWN where the op really computes something.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Operation

from ptoc.analysis.cells import Ids
from ptoc.dialects.interfaces import vector_form
from ptoc.dialects.pto.isa.lookup import find_spec
from ptoc.dialects.pto.spec import Traits
from ptoc.semantics.arithmetic import computes
from ptoc.semantics.elements import Element

UNKNOWN = -1


def simplify(op: Operation, element: Element | None, a: Ids, b: Ids) -> Ids | None:
    """For an op on two operands that does not saturate. `element` is None for masks."""
    if op.name in _BITWISE:
        return _BITWISE[op.name](a, b, 0xFF if element else 1)
    name = vector_form(op)
    if name in ("vshl", "vshr") and element and element.integer and b[0, 0]:
        return _shifted(a, b, name == "vshl", np.iinfo(element.integer).min < 0)
    if element is None or (neutral := _neutral(name, element)) is None:
        return None
    if not np.count_nonzero((a[:, 0] == neutral[0]) | (b[:, 0] == neutral[0])):
        return None
    # Carries only go up, so an integer's low bytes survive adding zeros to them.
    by_byte = element.integer is not None and name in ("vadd", "vsub")

    def idle(operand: Ids) -> NDArray[np.bool_]:
        same = np.logical_and.accumulate(operand == neutral, axis=1)
        return same if by_byte else same[:, -1:]

    result = np.where(idle(b), a, UNKNOWN)
    return np.where(idle(a), b, result) if _traits(name).commutes else result


def _shifted(a: Ids, counts: Ids, leftwards: bool, is_signed: bool) -> Ids | None:
    """A shift by whole bytes moves them."""
    (moved, rest), width = divmod(counts.item(0), 8), a.shape[1]
    if rest or not 0 < moved < width or (counts[:, 0] != 8 * moved).any() or counts[:, 1:].any():
        return None
    result = np.full(a.shape, UNKNOWN if is_signed and not leftwards else 0)
    if leftwards:
        result[:, moved:] = a[:, :-moved]
    else:
        result[:, :-moved] = a[:, moved:]
    return result


def _or(a: Ids, b: Ids, ones: int) -> Ids:
    return np.where(a == b, a, _xor(a, b, ones))


def _xor(a: Ids, b: Ids, ones: int) -> Ids:
    return np.where(b == 0, a, np.where(a == 0, b, UNKNOWN))


def _and(a: Ids, b: Ids, ones: int) -> Ids:
    return np.where(
        (b == ones) | (a == b) | (a == 0), a, np.where((a == ones) | (b == 0), b, UNKNOWN)
    )


_BITWISE: dict[str, Callable[[Ids, Ids, int], Ids]] = {
    f"pto.{prefix}{name}": rule
    for name, rule in (("or", _or), ("xor", _xor), ("and", _and))
    for prefix in "vp"
}


@cache
def _traits(name: str) -> Traits:
    spec = find_spec(f"pto.{name}")
    return spec.traits if spec else Traits()


@cache
def _neutral(name: str, element: Element) -> Ids | None:
    """The bytes of the operand that leaves the other as it is."""
    number = _traits(name).neutral
    if number is None or not computes(element):
        return None
    if element.integer is None:
        lane = element.encode(np.array([number], np.float32))
    else:
        limits = np.iinfo(element.integer)
        lane = np.array([int(min(max(number, limits.min), limits.max))], element.integer)
    return lane.view(np.uint8).astype(np.int64)
