"""Copies from L1 to the bias table, and to FixPipe's tables of scales and slopes."""

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.interpreter.cube._fractals import ROW_BYTES, SidePort
from ptoc.interpreter.cube._operands import bits, by_name
from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.ops.dma import Loop, gapped, row_offsets
from ptoc.semantics.floats import Array

_PARAMETER_UNIT = 64
_OFFSET_BITS = 16


class FixpipeTables:
    """The low 16 bits of an `fb` address are an offset. The rest picks scales (0) or slopes."""

    def __init__(self, op: Operation, pointer: SSAValue) -> None:
        self._scales = Port(op, pointer, "FIX")
        # A raw store has no `fb` operand: it names its rows through a register.
        self._scales.space = "fb"
        self._slopes = SidePort(op, pointer, "FIX", "slopes of FixPipe")

    def write_rows(self, core: Core, address: int, offsets: Array, rows: Array) -> None:
        port = self._slopes if address >> _OFFSET_BITS else self._scales
        port.write_rows(core, bits(address, 0, _OFFSET_BITS), offsets, rows)

    def scales(self, core: Core, offset: int, count: int) -> Array:
        """A 64-bit word for each column."""
        return self._scales.read(core, offset, 8 * count).view(np.uint64)

    def slopes(self, core: Core, offset: int, count: int) -> Array:
        """The manual has one flat buffer, so a kernel may have put them among the scales."""
        port = self._slopes if self._slopes.exists(core) else self._scales
        return port.read(core, offset, 4 * count).view(np.float32)


def _bursts(given: dict[str, int]) -> tuple[int, int, int, int]:
    """The count, the length and the two gaps, as the named and the raw ops call them."""
    source_gap = given.get("source_gap", given.get("nburst_src_gap", 0))
    target_gap = given.get("dst_gap", given.get("nburst_dst_gap", 0))
    return given["n_burst"], given["len_burst"], source_gap, target_gap


def _load_bias(op: Operation) -> Action:
    """Lengths and gaps are in 32-byte blocks. 16-bit values are widened to four-byte slots."""
    l1, table = (Port(op, pointer, "MTE1", alignment=ROW_BYTES) for pointer in op.operands[:2])
    element, named = l1.element, by_name(op)
    growth = 2 if element.width == 2 else 1

    def load(core: Core, *values: int) -> None:
        given = named(values)
        count, blocks, source_gap, target_gap = _bursts(given)
        loop = Loop(
            count, (blocks + source_gap) * ROW_BYTES, (growth * blocks + target_gap) * ROW_BYTES
        )
        sources, targets = row_offsets(core, op, blocks * ROW_BYTES, [loop])
        if not len(sources):
            return
        rows = l1.read_rows(core, given["source"], sources, blocks * ROW_BYTES)
        if growth > 1:
            codes = rows.view(element.storage)
            converts = element.name == "bf16" or given.get("conv_control", True)
            wide = element.decode(codes).astype(np.float32) if converts else codes.astype(np.uint32)
            rows = wide.view(np.uint8)
        table.write_rows(core, given["destination"], targets, rows)

    return load


def _load_parameters(op: Operation) -> Action:
    """Lengths and gaps are in units of 64 bytes."""
    l1, named = Port(op, op.operands[0], "FIX", alignment=ROW_BYTES), by_name(op)
    tables = FixpipeTables(op, op.operands[1])

    def load(core: Core, *values: int) -> None:
        given = named(values)
        count, units, source_gap, target_gap = _bursts(given)
        length = units * _PARAMETER_UNIT
        loop = gapped(count, units, source_gap, target_gap, _PARAMETER_UNIT)
        sources, targets = row_offsets(core, op, length, [loop])
        if len(sources):
            rows = l1.read_rows(core, given["source"], sources, length)
            tables.write_rows(core, given["destination"], targets, rows)

    return load


HANDLERS: dict[str, Handler] = {
    "pto.copy_cbuf_to_bt": _load_bias,
    "pto.mte_l1_bt": _load_bias,
    "pto.copy_cbuf_to_fbuf": _load_parameters,
    "pto.mte_l1_fb": _load_parameters,
}
