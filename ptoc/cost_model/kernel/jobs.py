"""What a transfer, matrix multiply or sort asks of its engine."""

from dataclasses import dataclass, replace

from xdsl.dialects.builtin import UnregisteredOp

from ptoc.cost_model.kernel.amounts import (
    ACCUMULATOR_BYTES,
    TRANSFER_BYTES,
    Operands,
    UnknownOperandError,
    multiply_shape,
    sorted_elements,
)
from ptoc.cost_model.roofline import CUBE, FIXPIPE, MTE_GM, MTE_L1, MTE_UB, VECTOR
from ptoc.dialects.pto.types import PtrType, element_bytes, element_name
from ptoc.target.tables import CUBE_EDGE, Chip, TransferPath

_ASSUMED_BYTES = 4096
_ASSUMED_EDGE = 64

_SPACE_NAMES = {"bt": "bias", "fb": "fixpipe"}
_ENGINES = {"gm": MTE_GM, "l1": MTE_L1, "ub": MTE_UB, "l0c": FIXPIPE}


@dataclass(frozen=True)
class Job:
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


@dataclass(frozen=True)
class Engines:
    """A core's engines, when `sharers` cores use GM at once."""

    chip: Chip
    sharers: int
    l2_hit_rate: float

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
        if source == "gm":
            path = replace(path, bytes_per_cycle=self._read_rate(path))
        elif target == "gm":
            path = replace(path, bytes_per_cycle=self._write_rate(path, operands))
        engine = VECTOR if name == "ub_to_ub" else _ENGINES[source]
        ideal = size / path.bytes_per_cycle
        return Job(engine, path.cycles(size), name, size, ideal, path.latency, assumption)

    def _read_rate(self, path: TransferPath) -> float:
        from_hbm = min(path.bytes_per_cycle, self.chip.hbm_bytes_per_cycle / self.sharers)
        return 1 / ((1 - self.l2_hit_rate) / from_hbm + self.l2_hit_rate / self._l2_rate(path))

    def _write_rate(self, path: TransferPath, operands: Operands) -> float:
        share = min(self._l2_rate(path), self.chip.hbm_bytes_per_cycle / self.sharers)
        if operands.pointer(0).space == "l0c":
            # The size counts L0C's bytes, and fewer may be written.
            share *= ACCUMULATOR_BYTES / element_bytes(operands.pointer(1).element)
        return min(path.bytes_per_cycle, share)

    def _l2_rate(self, path: TransferPath) -> float:
        alone = self.chip.paths.get("l2_to_l1", path).bytes_per_cycle
        return min(alone, self.chip.l2_bytes_per_cycle / self.sharers)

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
