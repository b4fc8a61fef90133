"""Loads and stores of whole vector and mask registers."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import ADDRESS_MASK, Port, Reading
from ptoc.interpreter.hazards.demand import to_bits
from ptoc.interpreter.hazards.findings import UnsupportedError
from ptoc.interpreter.hazards.memory import VectorLoad
from ptoc.interpreter.hazards.register_flow import Layout
from ptoc.semantics.accesses import BLOCK, mask_bytes
from ptoc.semantics.describe import describe_to_run, form_of
from ptoc.semantics.execute import gatherer
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, NOWHERE, Access


def addressing(
    pointer: int, offset: int, unit: int, post_update: bool
) -> tuple[int, tuple[int, ...]]:
    """The address of an access, and the updated pointer if the op gives one."""
    moved = (pointer + offset * unit) & ADDRESS_MASK
    return (pointer, (moved,)) if post_update else (moved, ())


def note_load(core: Core, reading: Reading, layout: Layout, registers: Sequence[Array]) -> None:
    """Leaves the hazards of a vector load open, until it is known what becomes of its registers."""
    _, load, missing = reading
    if isinstance(load, VectorLoad):
        load.missing = missing
        core.flow.loaded(load, layout, registers)


@lru_cache(maxsize=1024)
def _unpacking(access: Access) -> tuple[Layout, list[Callable[[Array], Array]]]:
    unpackers = [np.asarray if (each == CELL).all() else gatherer(each) for each in access.places]
    return Layout(*access.places), unpackers


@lru_cache(maxsize=1024)
def _stored_cells(access: Access) -> Array:
    """For each byte of the footprint, its cell among the registers laid end to end."""
    places = np.concatenate(access.places)
    cells = np.flatnonzero(places != NOWHERE)
    return cells[np.argsort(places[cells])]


class _Masking(NamedTuple):
    """What a store does under one mask."""

    cells: Array
    """Those that it stores, among its registers laid end to end."""
    offsets: Array | None
    """Of each in the footprint, or None if they fill its start."""
    demands: list[tuple[int, int]]
    """The operands that matter, each with its cells."""


@lru_cache(maxsize=1024)
def _masking(access: Access, mask: bytes) -> _Masking:
    cells, demands = _stored_cells(access), []
    offsets = np.arange(len(cells))
    if access.mask is not None and access.mask_bits is not None:
        bits = access.mask_bits[cells]
        offsets = np.flatnonzero(np.frombuffer(mask, np.bool_)[bits])
        cells = cells[offsets]
        demands.append((access.mask, to_bits(np.bincount(bits, minlength=CELLS) > 0)))
    stored = np.bincount(cells, minlength=len(access.registers) * CELLS).reshape(-1, CELLS) > 0
    demands += zip(access.registers, map(to_bits, stored), strict=True)
    is_prefix = len(offsets) and offsets[-1] == len(offsets) - 1
    return _Masking(cells, None if is_prefix else offsets, demands)


def _load(access: Access, port: Port) -> Action:
    layout, unpackers = _unpacking(access)

    def load(core: Core, *values: Any) -> Sequence[Any]:
        pointer, offset = values[access.pointer], values[access.offset]
        address, updated = addressing(pointer, offset, access.unit, access.post_update)
        reading = port.peek(core, address, access.size)
        registers = [unpack(reading[0]) for unpack in unpackers]
        note_load(core, reading, layout, registers)
        return *registers, *updated

    return load


def _store(access: Access, port: Port) -> Action:
    def store(core: Core, *values: Any) -> Sequence[Any]:
        pointer, offset = values[access.pointer], values[access.offset]
        address, updated = addressing(pointer, offset, access.unit, access.post_update)
        mask = b"" if access.mask is None else values[access.mask].tobytes()
        cells, offsets, demands = _masking(access, mask)
        for position, demand in demands:
            core.flow.stored(port.op, values[position], demand)
        registers = [values[position] for position in access.registers]
        source = registers[0] if len(registers) == 1 else np.concatenate(registers)
        if offsets is None:
            port.write(core, address, source[cells], None, source)
        else:
            port.check_alignment(core, address, access.alignment)
            port.write_rows(core, address, offsets, source[cells, None], None, source)
        return updated

    return store


def _vector_access(op: Operation) -> Action:
    access = describe_to_run(form_of(op))
    if not isinstance(access, Access):
        raise UnsupportedError(op, "ptoc has no semantics for this form")
    role = "VST" if access.is_store else "VLD"
    port = Port(op, op.operands[access.pointer], "V", role=role, alignment=access.alignment)
    return (_store if access.is_store else _load)(access, port)


def _mask_layout(op: Operation) -> tuple[int, int, int]:
    """The bytes of a mask's image in memory, their alignment, and the unit of the offset."""
    size = mask_bytes(op)
    alignment = min(size, BLOCK)
    return size, alignment, alignment if op.name.endswith("i") else 1


def _load_mask(op: Operation) -> Action:
    size, alignment, unit = _mask_layout(op)
    port = Port(op, op.operands[0], "V", role="VLD", alignment=alignment)
    bits, post_update = CELL * 8 * size // CELLS, len(op.results) > 1
    layout = Layout(bits // 8)

    def load(core: Core, pointer: int, offset: int) -> Sequence[Any]:
        address, updated = addressing(pointer, offset, unit, post_update)
        reading = port.peek(core, address, size)
        mask = np.unpackbits(reading[0], bitorder="little").view(np.bool_)[bits]
        note_load(core, reading, layout, [mask])
        return mask, *updated

    return load


def _store_mask(op: Operation) -> Action:
    size, alignment, unit = _mask_layout(op)
    port = Port(op, op.operands[1], "V", role="VST", alignment=alignment)
    step, post_update = CELLS // (8 * size), bool(op.results)

    def store(core: Core, mask: Array, pointer: int, offset: int) -> Sequence[Any]:
        address, updated = addressing(pointer, offset, unit, post_update)
        core.flow.stored(op, mask, to_bits(CELL % step == 0))
        port.write(core, address, np.packbits(mask[::step], bitorder="little"), None, mask)
        return updated

    return store


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("pto.vlds", "pto.vldsx2", "pto.uvld"), _vector_access),
    **dict.fromkeys(("pto.vsts", "pto.vstsx2"), _vector_access),
    **dict.fromkeys(("pto.plds", "pto.pldi"), _load_mask),
    **dict.fromkeys(("pto.psts", "pto.psti"), _store_mask),
}
