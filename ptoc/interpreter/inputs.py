"""Reads a kernel's argument as it is written on the command line."""

import re
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ptoc.dialects.pto.types import PtrType
from ptoc.interpreter.arguments import is_buffer
from ptoc.interpreter.arrays import MOST_BYTES, read_array
from ptoc.semantics.elements import Element, element_of
from ptoc.semantics.floats import UNSIGNED, Array
from ptoc.support.errors import InputError

BUFFER_SPELLINGS = "FILE.npy, FILE.bin, zeros:COUNT or random:COUNT"

_SHAPE = re.compile(r"[0-9]{1,18}(x[0-9]{1,18}){0,7}")


def parse_argument(text: str, type_: Attribute, rng: np.random.Generator) -> Array | int | float:
    """A buffer for a GM pointer, and a number for anything else. COUNT is in elements."""
    if not is_buffer(type_):
        return _number(text, type_)
    assert isinstance(type_, PtrType)
    element = element_of(type_.element)
    filling, colon, shape = text.partition(":")
    if colon and filling in ("zeros", "random"):
        return _generated(filling, shape, element, rng)
    if re.fullmatch(r"-?[0-9.]+", text):
        raise InputError(f"'{text}' is a number, but {type_} needs {BUFFER_SPELLINGS}")
    array, dtype = read_array(text), numpy_type(element)
    is_raw = not text.lower().endswith(".npy") and array.dtype == np.uint8 and array.ndim == 1
    return array.view(dtype) if is_raw and not len(array) % dtype.itemsize else array


def numpy_type(element: Element) -> np.dtype[Any]:
    """Types that NumPy lacks, such as bf16, are held as their bits."""
    if element.format and element.format.native:
        return np.dtype(element.format.native)
    return element.integer or UNSIGNED.get(element.width, np.dtype(f"V{element.width}"))


def _number(text: str, type_: Attribute) -> int | float:
    for parse in (int, lambda text: int(text, 0), float, ["false", "true"].index):
        try:
            number: int | float = parse(text.lower())
        except ValueError:
            continue
        return number
    raise InputError(f"'{text}' is not a number, which {type_} needs")


def _generated(filling: str, text: str, element: Element, rng: np.random.Generator) -> Array:
    if not _SHAPE.fullmatch(text):
        raise InputError(f"'{filling}:{text}' needs a count of elements, such as 1024 or 8x128")
    shape = [int(size) for size in text.split("x")]
    if prod(max(size, 1) for size in shape) * element.width > MOST_BYTES:
        raise InputError(f"'{filling}:{text}' is larger than the limit of {MOST_BYTES >> 20} MiB")
    count, dtype = prod(shape), numpy_type(element)
    if filling == "zeros":
        return np.zeros(shape, dtype)
    if element.format:
        bits = element.encode(rng.standard_normal(count, np.float32))
    else:
        bits = rng.integers(0, 256, count * element.width, np.uint8)
    return bits.view(dtype).reshape(shape)
