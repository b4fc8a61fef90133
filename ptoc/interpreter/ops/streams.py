"""Unaligned loads and stores. A store stream holds back its last partial block until a flush."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import ADDRESS_MASK, Port
from ptoc.interpreter.hazards.demand import to_bits, transfer_of
from ptoc.interpreter.hazards.register_flow import Layout
from ptoc.interpreter.ops.registers import addressing, note_load
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe_to_run, form_of
from ptoc.semantics.elements import sign_extend
from ptoc.semantics.evaluate import evaluator
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS
from ptoc.semantics.wholes import paired_squeeze

_IN_ORDER = Layout(CELL)


class Align(NamedTuple):
    """A value of `!pto.align`: bytes that end at address `end`, and are not in memory yet."""

    end: int = 0
    held: bytes = b""


def _stream_port(op: Operation, position: int, role: str) -> Port:
    port = Port(op, op.operands[position], "V", role=role)
    port.alignment = port.element.width
    return port


def _load(op: Operation) -> Action:
    port, post_update = _stream_port(op, 0, "VLD"), len(op.results) > 2

    def load(core: Core, pointer: int, align: Align, increment: int = 0) -> Sequence[Any]:
        address, updated = addressing(pointer, increment, port.element.width, True)
        vector, _, _ = reading = port.peek(core, address, CELLS)
        note_load(core, reading, _IN_ORDER, [vector])
        return (vector, align, *updated) if post_update else (vector, align)

    return load


def _flush(core: Core, port: Port, align: Align, *addresses: int) -> None:
    """Writes what is held back. The op is meant to be at one of `addresses`, if any is given."""
    if not align.held:
        return
    if addresses and align.end not in addresses:
        message = (
            f"'{port.op.name}' is at UB address {addresses[0]}, but its stream stopped at "
            f"{align.end}; a device may misplace the {len(align.held)} bytes that it holds back"
        )
        core.launch.log.report("undefined", port.op, message)
    port.write(core, align.end - len(align.held), np.frombuffer(align.held, np.uint8))


def _append(core: Core, port: Port, align: Align, address: int, data: Array) -> Align:
    port.check_alignment(core, address, port.alignment)
    if align.end != address:
        _flush(core, port, align, address)
        align = Align(address)
    stream, end = align.held + data.tobytes(), address + len(data)
    whole = max(0, len(stream) - end % BLOCK)
    if whole:
        port.write(core, end - len(stream), np.frombuffer(stream[:whole], np.uint8))
    return Align(end, stream[whole:])


def _store(op: Operation) -> Action:
    port = _stream_port(op, 3, "VST")

    def store(core: Core, align: Align, count: int, vector: Array, pointer: int) -> Sequence[Any]:
        size = count * port.element.width
        if size > CELLS:
            message = f"'{op.name}' stores {size} bytes of a register that has {CELLS}"
            core.launch.log.report("undefined", op, message)
        core.flow.stored(op, vector, to_bits(size > CELL))
        results = _append(core, port, align, pointer, vector[:size]), pointer + size & ADDRESS_MASK
        return results[: len(op.results)]

    return store


def _store_mask(op: Operation) -> Action:
    port = _stream_port(op, 2, "VST")

    def store(core: Core, align: Align, mask: Array, pointer: int) -> tuple[Align, int]:
        core.flow.stored(op, mask, to_bits(CELL % port.element.width == 0))
        data = np.packbits(mask[:: port.element.width], bitorder="little")
        return _append(core, port, align, pointer, data), pointer + len(data)

    return store


def _squeeze(op: Operation) -> Action:
    """`vsqz` also leaves its result's size in SQZN, for `vstur`."""
    function, width, key = evaluator(op), form_of(op).lane_width, f"SQZN {id(op)}"
    semantics = describe_to_run(form_of(op))
    assert function is not None and semantics is not None
    transfer = transfer_of(semantics, form_of(op))

    def squeeze(core: Core, vector: Array, mask: Array) -> Sequence[Any]:
        core.state["SQZN"] = core.state[key] = width * int(np.count_nonzero(mask[::width]))
        results = function(vector, mask)
        core.flow.computed(transfer, (vector, mask), results)
        return results

    return squeeze


def _store_squeezed(op: Operation) -> Action:
    port, advances = _stream_port(op, 2, "VST"), text_of(op, "mode") == "POST_UPDATE"
    key = f"SQZN {id(paired_squeeze(op))}"

    def store(core: Core, align: Align, vector: Array, pointer: int) -> tuple[Align]:
        position, size = core.state.get("AR", 0), core.state.get(key, core.state.get("SQZN", 0))
        core.flow.stored(op, vector, to_bits(size > CELL))
        if advances:
            core.state["AR"] = position + size
        return (_append(core, port, align, pointer + position, vector[:size]),)

    return store


def _flush_at_offset(op: Operation) -> Action:
    port = _stream_port(op, 1, "VST")

    def flush(core: Core, align: Align, pointer: int, offset: int) -> Sequence[Any]:
        address, updated = addressing(
            pointer, sign_extend(offset, 32), port.element.width, bool(op.results)
        )
        # The manual leaves open which of the two a post-update flush is at.
        _flush(core, port, align, address, *updated)
        return updated

    return flush


def _flush_squeezed(op: Operation) -> Action:
    port = _stream_port(op, 1, "VST")
    return lambda core, align, pointer: _flush(core, port, align)


def _store_position(op: Operation) -> Action:
    port, unit = _stream_port(op, 0, "VST"), 4 if op.name == "pto.sprsti" else 1

    def store(core: Core, pointer: int, offset: int) -> Sequence[Any]:
        address, updated = addressing(pointer, sign_extend(offset, 32), unit, bool(op.results))
        port.write(core, address, np.array([core.state.get("AR", 0)], np.uint32).view(np.uint8))
        return updated

    return store


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("pto.init_align", "pto.vldas"), lambda op: lambda core, *_: (Align(),)),
    **dict.fromkeys(("pto.sprsti", "pto.sprsts"), _store_position),
    "pto.sprclr": lambda op: lambda core: core.state.update(AR=0),
    "pto.vldus": _load,
    "pto.vstus": _store,
    "pto.pstu": _store_mask,
    "pto.vsqz": _squeeze,
    "pto.vstur": _store_squeezed,
    "pto.vstas": _flush_at_offset,
    "pto.vstar": _flush_squeezed,
}
