"""Element and scalar types, as ways to read bits as numbers."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from ptoc.dialects.pto.types import PtrType, element_bytes, element_name
from ptoc.semantics.floats import FORMATS, UNSIGNED, Array, FloatFormat, quietly

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "~": operator.invert,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "neg": operator.neg,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
"""For numbers, arrays and z3 terms alike."""
WORD = 64
"""The bits of an index, and of the widest integer."""
_QUIET_NAN = 0x7FC00000


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    width: int
    """In bytes."""
    format: FloatFormat | None
    """Set for floats. Types that are neither floats nor integers, as fp4 pairs, are only bits."""
    integer: np.dtype[Any] | None
    """Set for integers. Signless ones compute as signed."""
    saturates: bool = False
    """Results that do not fit become the nearest limit, and NaN becomes zero."""

    @property
    def storage(self) -> np.dtype[Any]:
        return UNSIGNED[self.width]

    def decode(self, bits: Array) -> Array:
        if self.format:
            return self.format.decode(bits)
        numbers = bits.view(self.integer or self.storage)
        # Python's integers cannot overflow on the way to `encode`.
        return numbers.astype(object) if self.saturates else numbers

    def encode(self, numbers: Array) -> Array:
        """Rounds to nearest even, and wraps or saturates."""
        if self.format:
            return self.format.encode(numbers, saturate=self.saturates)
        if self.saturates and self.integer:
            limits = np.iinfo(self.integer)
            numbers = np.clip(numbers.astype(object), limits.min, limits.max).astype(self.integer)
        return numbers.astype(self.storage, copy=False)


@cache
def element_of(type_: Attribute) -> Element:
    if isinstance(type_, PtrType):
        return Element("ptr", 8, None, UNSIGNED[8])
    name = element_name(type_)
    if name == "index":
        return Element(name, 8, None, np.dtype(np.int64))
    if isinstance(type_, IntegerType):
        width = next((size for size in UNSIGNED if 8 * size >= bit_width(type_)), 8)
        return Element(name, width, None, np.dtype(f"{'u' if name[0] == 'u' else 'i'}{width}"))
    return Element(name, element_bytes(type_), FORMATS.get(name), None)


def bit_width(type_: Attribute) -> int:
    """Of an integer, an index or a pointer."""
    return type_.width.data if isinstance(type_, IntegerType) else WORD


def wrap(value: int, type_: Attribute) -> int:
    """An integer as values of `type_` are held: unsigned, and cut to its width."""
    return value & ((1 << bit_width(type_)) - 1)


def signed(value: int, type_: Attribute) -> int:
    """The two's complement reading of an integer of `type_`."""
    return sign_extend(value, bit_width(type_))


def sign_extend(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return ((value + half) & (2 * half - 1)) - half


def scalar_bits(value: Any, element: Element) -> Array:
    """A scalar's bits, as an array of one lane."""
    if element.format is None:
        return np.array([int(value) & ((1 << 8 * element.width) - 1)], element.storage)
    if element.format.native and isinstance(value, element.format.native):
        return np.array([value]).view(element.storage)
    if value != value and isinstance(value, np.float32) and not element.format.native:
        code = np.array([value]).view(np.uint32).astype(element.storage)
        if np.isnan(element.decode(code)[0]):
            return code
    return element.format.encode(np.array([value]))


def scalar_from_bits(bits: Array, element: Element) -> Any:
    """The scalar in lane 0. A float with no NumPy type, as bf16, is held exactly as float32."""
    if element.format is None:
        return int(bits[0])
    value = element.format.decode(bits[:1])[0]
    if element.format.native or value == value:
        return value
    # Kernels use NaN constants as bit masks, so the code rides along as the payload.
    return (bits[:1].astype(np.uint32) | _QUIET_NAN).view(np.float32)[0]


@quietly
def float_scalar(number: Any, element: Element) -> Any:
    """The nearest scalar of a float type."""
    return scalar_from_bits(element.encode(np.array([number], np.float64)), element)
