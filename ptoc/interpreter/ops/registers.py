"""Loads and stores of whole vector and mask registers."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import ADDRESS_MASK, Port
from ptoc.interpreter.engine.unwritten import check_stored, mark_loaded
from ptoc.interpreter.hazards.findings import UnsupportedError
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe_to_run, form_of
from ptoc.semantics.execute import gatherer
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, NOWHERE, Access

Unpacker = Callable[[Array], Array]

_MASK_BYTES = {"NORM": CELLS // 8, "US": CELLS // 16, "PK": CELLS // 16, "DS": CELLS // 4}


def addressing(
    pointer: int, offset: int, unit: int, post_update: bool
) -> tuple[int, tuple[int, ...]]:
    """The address of an access, and the updated pointer if the op gives one."""
    moved = (pointer + offset * unit) & ADDRESS_MASK
    return (pointer, (moved,)) if post_update else (moved, ())


def load_registers(
    core: Core, port: Port, address: int, size: int, unpackers: Sequence[Unpacker]
) -> list[Array]:
    data, missing = port.peek(core, address, size)
    registers = [unpack(data) for unpack in unpackers]
    if missing is not None:
        addresses = address + np.flatnonzero(missing)
        if len(addresses) == size:
            port.report_unwritten(core, addresses)
        else:
            for register, unpack in zip(registers, unpackers, strict=True):
                mark_loaded(core, register, unpack(missing * np.uint8(255)) != 0, port, addresses)
    return registers


@lru_cache(maxsize=1024)
def _unpackers(access: Access) -> list[Unpacker]:
    return [np.asarray if (each == CELL).all() else gatherer(each) for each in access.places]


@lru_cache(maxsize=1024)
def _stored_cells(access: Access) -> Array:
    """For each byte of the footprint, its cell among the registers laid end to end."""
    places = np.concatenate(access.places)
    cells = np.flatnonzero(places != NOWHERE)
    return cells[np.argsort(places[cells])]


def _load(access: Access, port: Port) -> Action:
    unpackers = _unpackers(access)

    def load(core: Core, *values: Any) -> Sequence[Any]:
        pointer, offset = values[access.pointer], values[access.offset]
        address, updated = addressing(pointer, offset, access.unit, access.post_update)
        return *load_registers(core, port, address, access.size, unpackers), *updated

    return load


def _store(access: Access, port: Port) -> Action:
    cells = _stored_cells(access)
    mask_bits = None if access.mask_bits is None else access.mask_bits[cells]

    def store(core: Core, *values: Any) -> Sequence[Any]:
        pointer, offset = values[access.pointer], values[access.offset]
        address, updated = addressing(pointer, offset, access.unit, access.post_update)
        registers = [values[position] for position in access.registers]
        data = (registers[0] if len(registers) == 1 else np.concatenate(registers))[cells]
        active = None if access.mask is None else values[access.mask][mask_bits]
        if core.unwritten:
            _check_store(core, port.op, access, values)
        if active is None or np.count_nonzero(active) == len(data):
            port.write(core, address, data)
        else:
            port.check_alignment(core, address, access.alignment)
            port.write_rows(core, address, np.flatnonzero(active), data[active, None])
        return updated

    return store


def _check_store(core: Core, op: Operation, access: Access, values: Sequence[Any]) -> None:
    for position, places in zip(access.registers, access.places, strict=True):
        used = places != NOWHERE
        if access.mask is not None and access.mask_bits is not None:
            check_stored(core, op, values[access.mask], np.isin(CELL, access.mask_bits))
            used &= values[access.mask][access.mask_bits]
        check_stored(core, op, values[position], used)


def _vector_access(op: Operation) -> Action:
    access = describe_to_run(form_of(op))
    if not isinstance(access, Access):
        raise UnsupportedError(op, "ptoc has no semantics for this form")
    role = "VST" if access.is_store else "VLD"
    port = Port(op, op.operands[access.pointer], "V", role=role, alignment=access.alignment)
    return (_store if access.is_store else _load)(access, port)


def _mask_layout(op: Operation) -> tuple[int, int, int]:
    """The bytes of a mask's image in memory, their alignment, and the unit of the offset."""
    size = _MASK_BYTES[text_of(op, "dist") or "NORM"]
    alignment = min(size, BLOCK)
    return size, alignment, alignment if op.name.endswith("i") else 1


def _load_mask(op: Operation) -> Action:
    size, alignment, unit = _mask_layout(op)
    port = Port(op, op.operands[0], "V", role="VLD", alignment=alignment)
    bits, post_update = CELL * 8 * size // CELLS, len(op.results) > 1
    unpackers = [lambda data: np.unpackbits(data, bitorder="little").view(np.bool_)[bits]]

    def load(core: Core, pointer: int, offset: int) -> Sequence[Any]:
        address, updated = addressing(pointer, offset, unit, post_update)
        return *load_registers(core, port, address, size, unpackers), *updated

    return load


def _store_mask(op: Operation) -> Action:
    size, alignment, unit = _mask_layout(op)
    port = Port(op, op.operands[1], "V", role="VST", alignment=alignment)
    step, post_update = CELLS // (8 * size), bool(op.results)

    def store(core: Core, mask: Array, pointer: int, offset: int) -> Sequence[Any]:
        address, updated = addressing(pointer, offset, unit, post_update)
        check_stored(core, op, mask)
        port.write(core, address, np.packbits(mask[::step], bitorder="little"))
        return updated

    return store


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("pto.vlds", "pto.vldsx2", "pto.uvld"), _vector_access),
    **dict.fromkeys(("pto.vsts", "pto.vstsx2"), _vector_access),
    **dict.fromkeys(("pto.plds", "pto.pldi"), _load_mask),
    **dict.fromkeys(("pto.psts", "pto.psti"), _store_mask),
}
