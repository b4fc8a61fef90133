"""Gathers, scatters and block-strided accesses. Inactive lanes and blocks touch no memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port, row_addresses
from ptoc.interpreter.engine.unwritten import check_stored, mark_loaded
from ptoc.interpreter.ops.registers import addressing
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import form_of
from ptoc.semantics.elements import sign_extend
from ptoc.semantics.floats import Array
from ptoc.semantics.kinds import CELLS

_BLOCKS = CELLS // BLOCK


def _load_lanes(
    core: Core, port: Port, address: int, offsets: Array, length: int, active: Array
) -> Array:
    """A register with `length` bytes at the bottom of each active lane, and zeros elsewhere."""

    def spread(rows: Array) -> Array:
        lanes = np.zeros((len(active), CELLS // len(active)), rows.dtype)
        lanes[active, :length] = rows
        return lanes.ravel()

    rows, missing = port.peek_rows(core, address, offsets, length)
    register = spread(rows)
    if missing is not None:
        addresses = row_addresses(address, offsets, length)[missing]
        if missing.all():
            port.report_unwritten(core, addresses)
        else:
            mark_loaded(core, register, spread(missing), port, addresses)
    return register


def _gather(op: Operation) -> Action:
    index = form_of(op).operand(1)
    port = Port(op, op.operands[0], "V", role="VLD")
    width = port.element.width

    def gather(core: Core, pointer: int, indices: Array, mask: Array) -> tuple[Array]:
        port.check_alignment(core, pointer, width)
        active = mask[:: index.width]
        offsets = indices.view(index.storage)[active].astype(np.int64) * width
        return (_load_lanes(core, port, pointer, offsets, width, active),)

    return gather


def _gather_blocks(op: Operation) -> Action:
    port = Port(op, op.operands[0], "V", role="VLD", alignment=BLOCK)

    def gather(core: Core, pointer: int, indices: Array, mask: Array) -> tuple[Array]:
        active = mask[: 4 * _BLOCKS : 4]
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
        active = mask[:: index.width]
        offsets = indices.view(index.storage)[active].astype(np.int64) * width
        if core.unwritten:
            for register in (vector, indices):
                check_stored(core, op, register, active.repeat(index.width))
        port.write_rows(core, pointer, offsets, vector.reshape(len(active), -1)[active, :width])

    return scatter


def _strided_blocks(stride: int, mask: Array) -> tuple[Array, Array]:
    """The offsets of the blocks that have any mask bit set, and which blocks those are."""
    active = np.asarray(mask.reshape(_BLOCKS, BLOCK).any(axis=1))
    return np.flatnonzero(active) * (stride * BLOCK), active


def _load_blocks(op: Operation) -> Action:
    port = Port(op, op.operands[0], "V", role="VLD", alignment=BLOCK)
    post_update = len(op.results) > 1

    def load(core: Core, pointer: int, stride: int, skip: int, mask: Array) -> Sequence[Any]:
        address, updated = addressing(pointer, sign_extend(skip, 16), BLOCK, post_update)
        offsets, active = _strided_blocks(stride, mask)
        return _load_lanes(core, port, address, offsets, BLOCK, active), *updated

    return load


def _store_blocks(op: Operation) -> Action:
    port = Port(op, op.operands[1], "V", role="VST", alignment=BLOCK)
    post_update = bool(op.results)

    def store(
        core: Core, vector: Array, pointer: int, stride: int, skip: int, mask: Array
    ) -> Sequence[Any]:
        address, updated = addressing(pointer, sign_extend(skip, 16), BLOCK, post_update)
        offsets, active = _strided_blocks(stride, mask)
        check_stored(core, op, vector, active.repeat(BLOCK))
        port.write_rows(core, address, offsets, vector.reshape(_BLOCKS, BLOCK)[active])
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
