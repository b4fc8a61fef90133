"""What a transfer, matrix multiply or sort asks of its engine."""

from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from xdsl.dialects.builtin import UnregisteredOp

from ptoc.cost_model.kernel.amounts import (
    ACCUMULATOR_BYTES,
    TRANSFER_BYTES,
    Operands,
    Rows,
    UnknownOperandError,
    bypasses_l2,
    multiply_shape,
    rows_of,
    sorted_elements,
)
from ptoc.cost_model.roofline import CUBE, FIXPIPE, MTE_GM, MTE_L1, MTE_UB, VECTOR
from ptoc.dialects.pto.types import PtrType, element_bytes, element_name
from ptoc.target.tables import CUBE_EDGE, Chip
from ptoc.target.transfers import Memory

_ASSUMED_BYTES = 4096
_ASSUMED_EDGE = 64

_SPACE_NAMES = {"bt": "bias", "fb": "fixpipe"}
_ENGINES = {"gm": MTE_GM, "l1": MTE_L1, "ub": MTE_UB, "l0c": FIXPIPE}


class Traffic(NamedTuple):
    """What a transfer asks of GM."""

    writes: bool
    bypasses: bool
    """It leaves nothing in L2."""
    size: float
    rows: int
    """How many its engine handles one by one."""
    reach: int
    """From its first byte to its last."""
    loss: float
    """What short and misaligned rows add, as a share of its size."""
    layout: Rows | None


class Job(NamedTuple):
    component: str
    cycles: float
    """How long it holds the engine."""
    kind: str = ""
    amount: float = 0
    ideal: float = 0
    """The cycles that `amount` takes at the peak rate."""
    latency: float = 0
    assumption: str = ""
    """The size that stands in for an unknown one."""
    traffic: Traffic | None = None
    """With this, the times are set once the whole launch's traffic is known."""
    shared: float = 0
    """How long it holds the memory that all cores share."""
    write_back: float = 0
    """The same, for the later move of its bytes from L2 to HBM."""


@dataclass(frozen=True)
class Engines:
    """A core's engines."""

    chip: Chip

    def job(self, operands: Operands) -> Job | None:
        """None if the op is none of these, or the chip has no figure for it."""
        op = operands.op
        if isinstance(op, UnregisteredOp):
            return None
        if not all(isinstance(value.type, PtrType) for value in op.operands[:2]):
            return None
        if op.name in TRANSFER_BYTES:
            return self._transfer(operands)
        if op.name.startswith("pto.mad"):
            return self._multiply(operands)
        if op.name in ("pto.vbitsort", "pto.vmrgsort4"):
            return self._sort(operands)
        return None

    def _transfer(self, operands: Operands) -> Job | None:
        spaces = (operands.pointer(position).space for position in (0, 1))
        source, target = (_SPACE_NAMES.get(space, space) for space in spaces)
        name = f"{source}_to_{target}"
        path = self.chip.paths.get(name)
        if path is None or source not in _ENGINES:
            return None
        try:
            size, assumption = TRANSFER_BYTES[operands.op.name](operands), ""
        except UnknownOperandError:
            size, assumption = _ASSUMED_BYTES, f"{_ASSUMED_BYTES} bytes"
        engine = VECTOR if name == "ub_to_ub" else _ENGINES[source]
        ideal = size / path.bytes_per_cycle
        traffic = self._traffic(operands, size) if "gm" in (source, target) else None
        return Job(engine, path.cycles(size), name, size, ideal, path.latency, assumption, traffic)

    def _traffic(self, operands: Operands, size: float) -> Traffic:
        writes = operands.pointer(1).space == "gm"
        if operands.pointer(0).space == "l0c":
            # The size counts L0C's bytes, and fewer may be written.
            size *= element_bytes(operands.pointer(1).element) / ACCUMULATOR_BYTES
        layout = rows_of(operands, size)
        rows, length, stride, local_stride = layout or (1, int(size), None, None)
        stride = length if stride is None else stride
        reach = (rows - 1) * stride + length
        if rows == 1 or stride == length:
            # Rows that follow each other make one burst, if they do so on the core's side too.
            rows, length, stride = (1 if local_stride == length else rows), int(size), 0
        grain = gcd(stride, self.chip.dma_alignment)
        offset = (operands.numbers[writes] or 0) % grain
        loss = sum(Memory.of(self.chip).row_losses(length, grain, offset)) if length else 0
        return Traffic(writes, bypasses_l2(operands), size, rows, reach, loss, layout)

    def _multiply(self, operands: Operands) -> Job | None:
        precision = _precision(element_name(operands.pointer(0).element))
        if precision not in self.chip.cube_depth:
            return None
        assumption = ""
        try:
            m, n, k = multiply_shape(operands)
        except UnknownOperandError:
            m = n = k = _ASSUMED_EDGE
            assumption = f"m = n = k = {_ASSUMED_EDGE}"
        depth = self.chip.cube_depth[precision]
        blocks = -(-m // CUBE_EDGE) * -(-n // CUBE_EDGE) * -(-k // depth)
        flops = 2 * m * n * k
        ideal = flops / self.chip.cube_flops_per_cycle(precision)
        return Job(CUBE, self.chip.cube_overhead + blocks, precision, flops, ideal, 0, assumption)

    def _sort(self, operands: Operands) -> Job | None:
        core = self.chip.vector
        if core is None:
            return None
        assumption = ""
        try:
            elements = sorted_elements(operands)
        except UnknownOperandError:
            elements, assumption = _ASSUMED_EDGE, f"{_ASSUMED_EDGE} elements"
        ideal = elements * core.sort_cycles_per_element
        return Job(VECTOR, core.sort_overhead + ideal, "sort", elements, ideal, 0, assumption)


def _precision(element: str) -> str:
    if element.startswith(("f8", "hif8")):
        return "fp8"
    if element.startswith("f4"):
        return "fp4"
    return "int8" if element in ("i8", "si8", "ui8") else element
