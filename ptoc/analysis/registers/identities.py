"""Cells of a lanewise result that are plainly an operand's cell, or zero.

Each rule takes the operands' cell ids, a row for each lane, and gives the result's ids, with
UNKNOWN where the op really computes something.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ptoc.analysis.cells import Ids
from ptoc.semantics.elements import Element

UNKNOWN = -1


def simplify(name: str, element: Element | None, a: Ids, b: Ids) -> Ids | None:
    """For the op `name` on two operands. `element` is None for masks."""
    if name in _BITWISE:
        return _BITWISE[name](a, b, 0xFF if element else 1)
    name = _VECTOR_FORMS.get(name, name)
    if element is None or (neutral := _neutral(name, element)) is None:
        return None
    if not np.count_nonzero((a[:, 0] == neutral[0]) | (b[:, 0] == neutral[0])):
        return None
    # Carries only go up, so an integer's low bytes survive adding zeros to them.
    by_byte = element.integer is not None and name in ("pto.vadd", "pto.vsub")

    def idle(operand: Ids) -> NDArray[np.bool_]:
        same = np.logical_and.accumulate(operand == neutral, axis=1)
        return same if by_byte else same[:, -1:]

    result = np.where(idle(b), a, UNKNOWN)
    return np.where(idle(a), b, result) if name in _COMMUTATIVE else result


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
_VECTOR_FORMS = {f"pto.v{op}s": f"pto.v{op}" for op in ("add", "mul", "max", "min", "shl", "shr")}
_COMMUTATIVE = ("pto.vadd", "pto.vmul", "pto.vmax", "pto.vmin")
# x + 0.0 would change -0.0.
_FLOAT_NEUTRALS = {"add": -0.0, "sub": 0.0, "mul": 1.0, "max": -np.inf, "min": np.inf}


@cache
def _neutral(name: str, element: Element) -> Ids | None:
    """The bytes of the operand that leaves the other as it is."""
    name = name.removeprefix("pto.v")
    if element.integer is not None:
        limits = np.iinfo(element.integer)
        integers = {"add": 0, "sub": 0, "shl": 0, "shr": 0, "mul": 1}
        number = {**integers, "max": limits.min, "min": limits.max}.get(name)
        lane = None if number is None else np.array([number], element.integer)
    elif element.name in ("f16", "bf16", "f32") and name in _FLOAT_NEUTRALS:
        lane = element.encode(np.array([_FLOAT_NEUTRALS[name]], np.float32))
    else:
        lane = None
    return None if lane is None else lane.view(np.uint8).astype(np.int64)
