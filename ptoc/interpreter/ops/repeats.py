"""The vector ops of A2 and A3, which work from UB to UB, eight blocks to a repeat."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Operation

from ptoc.dialects.pto.types import PtrType
from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.findings import Fault, UnsupportedError
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.arithmetic import lane_function
from ptoc.semantics.control import FLOATS_OVERFLOW
from ptoc.semantics.elements import Element, element_of, scalar_bits
from ptoc.semantics.floats import Array
from ptoc.semantics.kinds import CELLS

_COUNT_MODE = 1 << 56
_REPEATS_FIELD, _BLOCK_STRIDE_FIELD, _REPEAT_STRIDE_FIELD = 0xFF, 0xFFFF, 0xFFF
_ALL_LANES = (1 << 128) - 1
_MOST_ELEMENTS = 1 << 20

_WITH_SCALAR = ("vshl", "vshr", "vmuls", "vadds", "vmaxs", "vmins", "vdup")
_ON_VECTORS = (
    "vadd vsub vmul vdiv vmax vmin vand vor vaddrelu vnot vabs vrelu vexp vln vsqrt vrsqrt"
)


def _function(name: str, element: Element) -> Callable[..., Array] | None:
    if name == "vdup":
        return lambda bits: bits
    if name in ("vshl", "vshr"):
        # PTOAS always picks the unsigned instruction.
        element = element_of(IntegerType(8 * element.width, Signedness.UNSIGNED))
    if name == "vaddrelu":
        add, relu = lane_function("vadd", element), lane_function("vrelu", element)
        return add and relu and (lambda a, b: relu(add(a, b)))
    if name == "vrsqrt" and element.format:
        return lambda bits: element.encode(1 / np.sqrt(element.decode(bits).astype(np.float64)))
    return None if name == "vrsqrt" else lane_function(name, element)


def _active_lanes(core: Core, op: Operation, repeats: int, lanes: int) -> Iterator[Array]:
    """For each repeat. In count mode, the mask register says how many elements there are."""
    mask = core.state.get("MASK", _ALL_LANES)
    if not core.ctrl & _COUNT_MODE:
        active = np.array([lane for lane in range(lanes) if mask >> lane & 1], np.int64)
        yield from [active] * (repeats & _REPEATS_FIELD)
        return
    count = mask & 0xFFFFFFFF
    if count > _MOST_ELEMENTS:
        raise Fault(
            "out-of-bounds", op, f"'{op.name}' is given {count} elements, more than UB holds"
        )
    for start in range(0, count, lanes):
        yield np.arange(min(lanes, count - start))


def _repeated(op: Operation) -> Action:
    name = op.name.removeprefix("pto.ub.")
    count = max(1, sum(isinstance(type_, PtrType) for type_ in op.operand_types))
    ports = [Port(op, each, "V", role="REPEAT", alignment=BLOCK) for each in op.operands[:count]]
    element = ports[0].element
    function, width = _function(name, element), element.width
    if function is None or width not in (2, 4):
        raise UnsupportedError(op, f"ptoc has no semantics for it on {element.name}")
    # A2 and A3 have only this bit, and it covers both 16-bit floats.
    is_half = element.format is not None and width == 2
    saturating = (is_half and _function(name, replace(element, saturates=True))) or function
    raw = element_of(IntegerType(8 * width))

    def run(core: Core, *values: Any) -> None:
        scalars = [scalar_bits(values[count], raw)] if name in _WITH_SCALAR else []
        repeats, *strides = values[count + len(scalars) :]
        block_strides = [stride & _BLOCK_STRIDE_FIELD for stride in strides[:count]]
        repeat_strides = [stride & _REPEAT_STRIDE_FIELD for stride in strides[len(strides) // 2 :]]
        for repeat, lanes in enumerate(_active_lanes(core, op, repeats, CELLS // width)):
            block, byte = np.divmod(lanes * width, BLOCK)
            target, *sources = (
                (block * block_strides[k] + repeat * repeat_strides[k]) * BLOCK + byte
                for k in range(count)
            )
            inputs = [
                ports[k].read_rows(core, values[k], offsets, width).view(element.storage).ravel()
                for k, offsets in enumerate(sources, 1)
            ]
            chosen = function if core.ctrl & FLOATS_OVERFLOW else saturating
            bits = np.broadcast_to(chosen(*inputs, *scalars), len(lanes)).copy()
            ports[0].write_rows(core, values[0], target, bits.view(np.uint8).reshape(-1, width))

    return run


def _set_mode(op: Operation) -> Action:
    mode = _COUNT_MODE if op.name.endswith("count") else 0

    def set_mode(core: Core) -> None:
        core.ctrl = core.ctrl & ~_COUNT_MODE | mode

    return set_mode


HANDLERS: dict[str, Handler] = {
    **{f"pto.ub.{name}": _repeated for name in (*_ON_VECTORS.split(), *_WITH_SCALAR)},
    **dict.fromkeys(("pto.ub.set_mask_count", "pto.ub.set_mask_norm"), _set_mode),
    "pto.ub.set_mask": lambda op: lambda core, low, high: core.state.update(MASK=high << 64 | low),
}
