"""`dense` constants of floats and booleans, read and written to the bit.

xDSL passes each element through a Python float. That loses a NaN's payload, and makes
`[0.0, -0.0]` look like one repeated value. In hex, it takes a byte for each boolean, where
MLIR takes a bit.
"""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr, i1

from ptoc.dialects.host.floats import format_bits, format_float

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


def format_dense(dense: DenseIntOrFPElementsAttr) -> str | None:
    """What stands between the brackets of `dense<...>`; None where xDSL writes it as MLIR does."""
    type = dense.get_element_type()
    if isinstance(type, AnyFloat):
        return _format_floats(dense, type)
    return _packed_booleans(dense) if type == i1 else None


def _format_floats(dense: DenseIntOrFPElementsAttr, type: AnyFloat) -> str:
    elements = _elements(dense)
    if len(set(elements)) <= 1:
        return _format_element(elements[0], type) if elements else ""
    if len(elements) > _MAX_LISTED:
        return _as_hex(dense.data.data)
    items = [_format_element(element, type) for element in elements]
    for size in reversed(dense.get_shape()):
        items = [f"[{', '.join(items[at : at + size])}]" for at in range(0, len(items), size)]
    return items[0]


def unpacked_booleans(data: bytes, count: int) -> BytesAttr | None:
    """None unless `data` has a bit for each of them."""
    if len(data) != math.ceil(count / 8):
        return None
    return BytesAttr(bytes(0xFF * (data[at // 8] >> at % 8 & 1) for at in range(count)))


def _packed_booleans(dense: DenseIntOrFPElementsAttr) -> str | None:
    """The string of hex digits that MLIR would write; None where it would list them."""
    truths = [byte & 1 for byte in dense.data.data]
    if len(truths) <= _MAX_LISTED or len(set(truths)) == 1:
        return None
    bits = sum(truth << at for at, truth in enumerate(truths))
    return _as_hex(bits.to_bytes(math.ceil(len(truths) / 8), "little"))


def _as_hex(data: bytes) -> str:
    return f'"0x{data.hex().upper()}"'


def _elements(dense: DenseIntOrFPElementsAttr) -> list[bytes]:
    data, size = dense.data.data, dense.get_element_type().compile_time_size
    return [data[at : at + size] for at in range(0, len(data), size)]


def _format_element(element: bytes, type: AnyFloat) -> str:
    value = next(type.iter_unpack(element))
    if math.isnan(value):
        return format_bits(int.from_bytes(element, "little"), type)
    return format_float(value, type)
