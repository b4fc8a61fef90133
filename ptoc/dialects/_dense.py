"""`dense` constants of floats, read and written to the bit.

xDSL passes each element through a Python float. That loses a NaN's payload, and makes
`[0.0, -0.0]` look like one repeated value.
"""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr

from ptoc.dialects._floats import format_bits, format_float

# MLIR writes more elements than this as one string of hex digits.
_MAX_LISTED = 100


def with_written_bits(
    dense: DenseIntOrFPElementsAttr, literals: Sequence[str]
) -> DenseIntOrFPElementsAttr:
    """Gives each element that was written in hex those very bits. A splat has one literal."""
    if not any(literal.startswith("0x") for literal in literals):
        return dense
    elements = (
        int(literal, 16).to_bytes(len(parsed), "little") if literal.startswith("0x") else parsed
        for literal, parsed in zip(literals, _elements(dense), strict=False)
    )
    data = b"".join(elements) * (len(dense) // len(literals))
    return DenseIntOrFPElementsAttr(dense.type, BytesAttr(data))


def format_dense(dense: DenseIntOrFPElementsAttr, type: AnyFloat) -> str:
    """What stands between the brackets of `dense<...>`, whose elements are of `type`."""
    elements = _elements(dense)
    if len(set(elements)) <= 1:
        return _format_element(elements[0], type) if elements else ""
    if len(elements) > _MAX_LISTED:
        return f'"0x{dense.data.data.hex().upper()}"'
    items = [_format_element(element, type) for element in elements]
    for size in reversed(dense.get_shape()):
        items = [f"[{', '.join(items[at : at + size])}]" for at in range(0, len(items), size)]
    return items[0]


def _elements(dense: DenseIntOrFPElementsAttr) -> list[bytes]:
    data, size = dense.data.data, dense.get_element_type().compile_time_size
    return [data[at : at + size] for at in range(0, len(data), size)]


def _format_element(element: bytes, type: AnyFloat) -> str:
    value = next(type.iter_unpack(element))
    if math.isnan(value):
        return format_bits(int.from_bytes(element, "little"), type)
    return format_float(value, type)
