"""Loads from L1 into L0A and L0B: tiles of fractals, and the scales of microscaled ones."""

from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.dialects.build import int_of
from ptoc.interpreter.cube._fractals import (
    FRACTAL_BYTES,
    ROW_BYTES,
    ROWS,
    SidePort,
    ceil_div,
    join_nibbles,
    read_matrix,
    split_nibbles,
    write_matrix,
)
from ptoc.interpreter.cube._operands import by_name, check_fields
from ptoc.interpreter.engine.actions import Action, Handler
from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.semantics.elements import Element
from ptoc.semantics.floats import PAIR_FORMATS

SCALE_ADDRESS_SHIFT = 4
"""A tile's scales lie at a sixteenth of its address, in a buffer of their own."""
SCALE_FRACTAL_DEPTH = 64
"""32 bytes of scales serve 16 rows of this many elements, with two groups in each row."""


class _Window(NamedTuple):
    """A rectangle of fractals, and the strides of the source and of the destination."""

    first_row: int
    first_column: int
    rows: int
    columns: int
    source_stride: int
    target_stride: int

    def check(self, op: Operation) -> None:
        check_fields(op, 8, the_row_step=self.rows, the_column_step=self.columns)
        check_fields(op, 16, **self._asdict())


def elements_in_row(element: Element) -> int:
    """How many elements a fractal's row holds."""
    return 2 * ROW_BYTES if element.name in PAIR_FORMATS else ROW_BYTES // element.width


def scales_port(op: Operation, pointer: SSAValue, pipe: str) -> Port:
    return SidePort(op, pointer, pipe, f"scales of {Port(op, pointer, pipe).space.upper()}")


def _window_of_shape(given: dict[str, int], element: Element, transposed: bool) -> _Window:
    """As PTOAS derives it. The start is passed on as it is, and so counts fractals."""
    side, k, depth = given.get("m", given.get("n", 0)), given["k"], elements_in_row(element)
    start = given["start_row"], given["start_col"] // (2 if element.name in PAIR_FORMATS else 1)
    if not transposed:
        rows = ceil_div(side, ROWS)
        return _Window(*start, rows, ceil_div(k, depth), rows, rows)
    square = max(ROWS, depth)
    side, k = (ceil_div(size, square) * square for size in (side, k))
    return _Window(*start, k // ROWS, side // depth, k // ROWS, side // ROWS)


def _load_tile(op: Operation) -> Action:
    l1 = Port(op, op.operands[0], "MTE1", alignment=ROW_BYTES)
    l0 = Port(op, op.operands[1], "MTE1", alignment=FRACTAL_BYTES)
    element, named = l1.element, by_name(op)
    in_nibbles = element.name in PAIR_FORMATS or op.name.endswith("_s4")
    always_transposes = int_of(op, "transpose")

    def load(core: Core, *values: int) -> None:
        given = named(values)
        transposed = bool(always_transposes or given.get("transpose"))
        if "m_start" in given:
            window = _Window(*values[2:8])
        else:
            window = _window_of_shape(given, element, transposed)
        window.check(op)
        if not window.rows * window.columns:
            return
        pitch = window.source_stride * FRACTAL_BYTES
        source = values[0] + window.first_row * FRACTAL_BYTES + window.first_column * pitch
        tile = read_matrix(l1, core, source, window.rows * ROWS, window.columns, pitch, ROW_BYTES)
        if transposed:
            tile = (
                join_nibbles(split_nibbles(tile).T) if in_nibbles else tile.view(element.storage).T
            )
        write_matrix(l0, core, values[1], tile, window.target_stride * FRACTAL_BYTES, ROW_BYTES)

    return load


def _load_scales(op: Operation) -> Action:
    """Unlike those of a tile, the fractals of scales lie row after row."""
    l1, named = Port(op, op.operands[0], "MTE1", alignment=ROW_BYTES), by_name(op)
    scales = scales_port(op, op.operands[1], "MTE1")
    shift = SCALE_ADDRESS_SHIFT if op.name.startswith("pto.mte_") else 0

    def load(core: Core, *values: int) -> None:
        given = named(values)
        if "k" in given:
            rows = ceil_div(given.get("m", given.get("n", 0)), ROWS)
            columns = ceil_div(given["k"], SCALE_FRACTAL_DEPTH)
            window = _Window(
                given["start_row"], given["start_col"], rows, columns, columns, columns
            )
        else:
            window = _Window(*values[2:8])
        window.check(op)
        steps, length = np.arange(window.rows) * ROW_BYTES, window.columns * ROW_BYTES
        first = (window.first_row * window.source_stride + window.first_column) * ROW_BYTES
        data = l1.read_rows(core, values[0] + first, steps * window.source_stride, length)
        scales.write_rows(core, values[1] >> shift, steps * window.target_stride, data)

    return load


HANDLERS: dict[str, Handler] = {
    name: handler
    for side in "ab"
    for name, handler in {
        f"pto.load_cbuf_to_c{side}": _load_tile,
        f"pto.load_cbuf_to_c{side}_s4": _load_tile,
        f"pto.mte_l1_l0{side}": _load_tile,
        f"pto.load_cbuf_to_c{side}_mx": _load_scales,
        f"pto.mte_l1_l0{side}_mx": _load_scales,
    }.items()
}
