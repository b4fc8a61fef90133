"""The NZ layout: a matrix as columns of fractals, each 16 rows of 32 bytes.

    fractal (i, j) lies at (i + j * stride) * 512; row r of it, 32 * r further

L1 and L0A hold M x K so, and L0B holds N x K. L0C is the same with rows of 16 four-byte sums.
"""

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.interpreter.engine.machine import Core
from ptoc.interpreter.engine.ports import Port
from ptoc.interpreter.hazards.memory import Memory
from ptoc.semantics.floats import Array

ROWS = 16
ROW_BYTES = 32
FRACTAL_BYTES = ROWS * ROW_BYTES
SUM_ROW_BYTES = 64

_SIDE_BUFFER_BYTES = 4096


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def read_matrix(
    port: Port,
    core: Core,
    address: int,
    rows: int,
    columns: int,
    pitch: int,
    width: int,
    needed: bool = False,
) -> Array:
    """uint8[rows, columns * width], from columns of `width`-byte rows, `pitch` bytes apart.

    Bytes that nothing wrote are reported only if all are `needed`: most reads include padding.
    """
    where = core, address, np.arange(columns) * pitch, rows * width
    data = port.read_rows(*where) if needed else port.peek_rows(*where)[0]
    return data.reshape(columns, rows, width).transpose(1, 0, 2).reshape(rows, columns * width)


def write_matrix(
    port: Port, core: Core, address: int, matrix: Array, pitch: int, width: int
) -> None:
    """The reverse of `read_matrix`. The last column is filled up with zeros."""
    columns = as_columns(matrix, width)
    offsets = np.arange(len(columns)) * pitch
    port.write_rows(core, address, offsets, columns.reshape(len(columns), -1))


def as_columns(matrix: Array, width: int) -> Array:
    """A matrix's bytes as uint8[column, row, width], filled up with zeros."""
    data = np.ascontiguousarray(matrix).view(np.uint8)
    if spare := -data.shape[1] % width:
        data = np.hstack([data, np.zeros((len(data), spare), np.uint8)])
    return data.reshape(len(data), -1, width).transpose(1, 0, 2)


def split_nibbles(data: Array) -> Array:
    return np.stack([data & 0xF, data >> 4], axis=-1).reshape(len(data), -1)


def join_nibbles(codes: Array) -> Array:
    return np.asarray(codes[:, 0::2] | codes[:, 1::2] << 4)


class SidePort(Port):
    """A port into a small buffer that has no address space of its own, such as L0A's scales."""

    def __init__(self, op: Operation, pointer: SSAValue, pipe: str, buffer: str) -> None:
        super().__init__(op, pointer, pipe)
        self.space = buffer

    def exists(self, core: Core) -> bool:
        """Whether any op has used the buffer."""
        return (self.space, core.block, 0) in core.launch.memories

    def _locate(self, core: Core, address: int, subblock: int | None) -> tuple[Memory, int]:
        if not self.exists(core):
            data = np.zeros(_SIDE_BUFFER_BYTES, np.uint8)
            memory = Memory(self.space, (core.block, 0), f"the {self.space}", data)
            core.launch.memories[self.space, core.block, 0] = memory
        return super()._locate(core, address, subblock)
