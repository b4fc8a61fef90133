"""Gathers, scatters and block-strided accesses. Inactive lanes and blocks touch no memory."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.demand import to_bits
from ptoc.interpreter.hazards.register_flow import Layout
from ptoc.interpreter.ops.registers import addressing, note_load
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import form_of
from ptoc.semantics.elements import sign_extend
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, NOWHERE

_BLOCKS = CELLS // BLOCK


@lru_cache(maxsize=256)
def _lanes_layout(active: bytes, length: int) -> Layout:
    lanes = np.frombuffer(active, np.bool_)
    places = np.full((len(lanes), CELLS // len(lanes)), NOWHERE)
    places[lanes, :length] = np.arange(np.count_nonzero(lanes) * length).reshape(-1, length)
    return Layout(places.ravel())


def _active_lanes(core: Core, op: Operation, mask: Array, width: int, *registers: Array) -> Array:
    """Notes that the mask, and those lanes of `registers`, decide what the op does to memory."""
    active = mask[::width]
    core.flow.stored(op, mask, to_bits(CELL % width == 0))
    for register in registers:
        core.flow.stored(op, register, to_bits(active.repeat(width)))
    return active


def _load_lanes(
    core: Core, port: Port, address: int, offsets: Array, length: int, active: Array
) -> Array:
    """A register with `length` bytes at the bottom of each active lane, and zeros elsewhere."""
    reading = port.peek_rows(core, address, offsets, length)
    lanes = np.zeros((len(active), CELLS // len(active)), np.uint8)
    lanes[active, :length] = reading[0]
    register = lanes.ravel()
    note_load(core, reading, _lanes_layout(active.tobytes(), length), [register])
    return register


def _gather(op: Operation) -> Action:
    index = form_of(op).operand(1)
    port = Port(op, op.operands[0], "V", role="VLD")
    width = port.element.width

    def gather(core: Core, pointer: int, indices: Array, mask: Array) -> tuple[Array]:
        port.check_alignment(core, pointer, width)
        active = _active_lanes(core, op, mask, index.width, indices)
        offsets = indices.view(index.storage)[active].astype(np.int64) * width
        return (_load_lanes(core, port, pointer, offsets, width, active),)

    return gather


def _gather_blocks(op: Operation) -> Action:
    port = Port(op, op.operands[0], "V", role="VLD", alignment=BLOCK)

    def gather(core: Core, pointer: int, indices: Array, mask: Array) -> tuple[Array]:
        active = _active_lanes(core, op, mask[: 4 * _BLOCKS], 4, indices)
        core.flow.stored(op, mask, to_bits(CELL[: 4 * _BLOCKS] % 4 == 0))
        offsets = indices.view(np.uint32)[:_BLOCKS][active].astype(np.int64)
        for offset in offsets.tolist():
            port.check_alignment(core, pointer + offset, BLOCK)
        return (_load_lanes(core, port, pointer, offsets, BLOCK, active),)

    return gather


def _scatter(op: Operation) -> Action:
    index = form_of(op).operand(2)
    port = Port(op, op.operands[1], "V", role="VST")
    width = port.element.width

    def scatter(core: Core, vector: Array, pointer: int, indices: Array, mask: Array) -> None:
        port.check_alignment(core, pointer, width)
        active = _active_lanes(core, op, mask, index.width, indices, vector)
        offsets = indices.view(index.storage)[active].astype(np.int64) * width
        lanes = vector.reshape(len(active), -1)[active, :width]
        port.write_rows(core, pointer, offsets, lanes, None, vector)

    return scatter


def _load_blocks(op: Operation) -> Action:
    """A block is loaded if any of its mask bits is set."""
    port = Port(op, op.operands[0], "V", role="VLD", alignment=BLOCK)
    post_update = len(op.results) > 1

    def load(core: Core, pointer: int, stride: int, skip: int, mask: Array) -> Sequence[Any]:
        address, updated = addressing(pointer, sign_extend(skip, 16), BLOCK, post_update)
        core.flow.stored(op, mask)
        active = np.asarray(mask.reshape(_BLOCKS, BLOCK).any(axis=1))
        offsets = np.flatnonzero(active) * (stride * BLOCK)
        return _load_lanes(core, port, address, offsets, BLOCK, active), *updated

    return load


def _store_blocks(op: Operation) -> Action:
    """Unlike the load, it masks each element."""
    port = Port(op, op.operands[1], "V", role="VST", alignment=BLOCK)
    post_update, width = bool(op.results), form_of(op).operand(0).width
    block, within = np.divmod(CELL[::width], BLOCK)

    def store(
        core: Core, vector: Array, pointer: int, stride: int, skip: int, mask: Array
    ) -> Sequence[Any]:
        address, updated = addressing(pointer, sign_extend(skip, 16), BLOCK, post_update)
        port.check_alignment(core, address, BLOCK)
        active = _active_lanes(core, op, mask, width, vector)
        offsets = (block * (stride * BLOCK) + within)[active]
        port.write_rows(core, address, offsets, vector.reshape(-1, width)[active], None, vector)
        return updated

    return store


HANDLERS: dict[str, Handler] = {
    "pto.vgather2": _gather,
    "pto.vgather2_bc": _gather,
    "pto.vgatherb": _gather_blocks,
    "pto.vscatter": _scatter,
    "pto.vsldb": _load_blocks,
    "pto.vsstb": _store_blocks,
}
