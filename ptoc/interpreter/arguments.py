"""Binds a caller's arrays and numbers to a kernel's arguments."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ptoc.dialects.location import location_of
from ptoc.dialects.pto.types import PtrType
from ptoc.interpreter.arrays import bytes_of
from ptoc.interpreter.engine.machine import GM_SPACING_BITS
from ptoc.interpreter.hazards.memory import Memory
from ptoc.interpreter.kernels import Kernel
from ptoc.semantics.elements import bit_width, element_of, float_scalar, wrap
from ptoc.semantics.floats import Array
from ptoc.semantics.scalars import is_scalar_type
from ptoc.support.errors import InputError


def is_buffer(type_: Attribute) -> bool:
    return isinstance(type_, PtrType) and type_.space == "gm"


def check_count(kernel: Kernel, count: int) -> None:
    types = kernel.argument_types
    if count != len(types):
        takes = f"{len(types)} argument{'s' * (len(types) != 1)} ({', '.join(map(str, types))})"
        message = f"@{kernel.name} takes {takes}, but is given {count}"
        raise InputError(message, location_of(kernel.function))


class Binding:
    """The values of a kernel's arguments, and the GM buffers that its pointers point to."""

    def __init__(self, kernel: Kernel, arguments: Sequence[Any]) -> None:
        check_count(kernel, len(arguments))
        self.values: list[Any] = []
        self.buffers: dict[int, Memory] = {}
        """By argument. Arguments that are given the same array share one."""
        self._arrays: dict[int, Array] = {}
        self._copies: list[tuple[Array, Array]] = []
        for position, type_ in enumerate(kernel.argument_types):
            try:
                self.values.append(self._bind(position, type_, arguments[position]))
            except ValueError as error:
                message = f"argument {position} of @{kernel.name} is {type_}, {error}"
                raise InputError(message, location_of(kernel.function)) from None

    def write_back(self) -> None:
        """Updates the arrays that could not be changed in place, such as strided views."""
        for array, copy in self._copies:
            array[...] = copy

    def _bind(self, position: int, type_: Attribute, value: Any) -> Any:
        if not is_buffer(type_):
            return _scalar(type_, value)
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise ValueError(f"so it needs a NumPy array of numbers, not {_kind_of(value)}")
        first = next(
            (k for k, array in self._arrays.items() if _same_bytes(array, value)), position
        )
        if first == position:
            self._arrays[position] = value
            memory = Memory("gm", (position,), f"argument {position}", self._bytes(value))
            self.buffers[position] = memory
        self.buffers[position] = self.buffers[first]
        return (first + 1) << GM_SPACING_BITS

    def _bytes(self, array: Array) -> Array:
        plain = np.asarray(array)
        if not (plain.flags.c_contiguous and plain.dtype.isnative):
            plain = plain.astype(plain.dtype.newbyteorder("="), order="C")
            plain.flags.writeable = array.flags.writeable
            if array.flags.writeable:
                self._copies.append((array, plain))
        return bytes_of(plain)


def _same_bytes(a: Array, b: Array) -> bool:
    if a is b:
        return True
    whole = a.flags.c_contiguous and b.flags.c_contiguous and a.nbytes == b.nbytes
    return whole and np.may_share_memory(a, b) and a.ctypes.data == b.ctypes.data


def _kind_of(value: Any) -> str:
    return f"an array of {value.dtype}" if isinstance(value, np.ndarray) else repr(value)[:40]


def _scalar(type_: Attribute, value: Any) -> Any:
    if not is_scalar_type(type_):
        raise ValueError("which only another function can pass")
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if not isinstance(value, Real):
        raise ValueError(f"so it needs a number, not {_kind_of(value)}")
    element, number = element_of(type_), value
    if element.format:
        try:
            return float_scalar(float(number), element)
        except OverflowError:
            raise ValueError("and the number is too large for any float") from None
    if not (isinstance(number, Integral) or float(number).is_integer()):
        raise ValueError(f"so it needs a whole number, not {number}")
    whole, bits = int(number), bit_width(type_)  # type: ignore[call-overload]
    if not -(1 << (bits - 1)) <= whole < 1 << bits:
        raise ValueError(f"and the number does not fit in {bits} bit{'s' * (bits != 1)}")
    return wrap(whole, type_)
