"""What a transfer, matrix multiply or sort asks of its engine, read from its operands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from xdsl.dialects.builtin import DenseArrayBase
from xdsl.ir import Operation

from ptoc.cost_model._roofline import CUBE, FIXPIPE, MTE_GM, MTE_L1, MTE_UB, VECTOR
from ptoc.cost_model._tables import CUBE_EDGE, Chip, TransferPath
from ptoc.dialects._types import PtrType, element_bytes, element_name

ASSUMED_BYTES = 4096
ASSUMED_EDGE = 64

_BLOCK = 32
_FRACTAL = 512
_ACCUMULATOR_BYTES = 4
_ELEMENTS_PER_SCALE = 32
_OPERANDS_WITH_STEPS = 8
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


class _UnknownOperandError(Exception):
    pass


@dataclass(frozen=True)
class _Operands:
    op: Operation
    numbers: Sequence[int | None]
    settings: Mapping[str, Sequence[int | None]]
    """The operands of the latest `pto.set_*` op of each name."""

    def __getitem__(self, position: int) -> int:
        return _known(self.numbers[position])

    def bits(self, position: int, start: int, width: int) -> int:
        return self[position] >> start & ((1 << width) - 1)

    def setting(self, name: str, default: Sequence[int]) -> list[int]:
        return [_known(number) for number in self.settings.get(f"pto.set_{name}", default)]

    def repeats(self, segment: int) -> int:
        """The product of the loop counts in one group of operands."""
        sizes = self.op.properties.get("operandSegmentSizes")
        counts = list(sizes.get_values()) if isinstance(sizes, DenseArrayBase) else [0] * 8
        start = int(sum(counts[:segment]))
        return prod(self[position] for position in range(start, start + int(counts[segment])))

    def pointer(self, position: int) -> PtrType:
        pointer = self.op.operands[position].type
        assert isinstance(pointer, PtrType)
        return pointer

    @property
    def element_size(self) -> int:
        return element_bytes(self.pointer(0).element)


def _known(number: int | None) -> int:
    if number is None:
        raise _UnknownOperandError
    return number


def _l1_loops(operands: _Operands) -> int:
    (packed,) = operands.setting("loop_size_outtol1", [1 << 21 | 1])
    return max(1, packed >> 21) * max(1, packed & ((1 << 21) - 1))


def _nz_matrices(operands: _Operands) -> int:
    groups = operands.setting("mte2_nz_para", [1])[0] & 0xFFFF
    return groups * operands[5] * operands[6] * operands.element_size


def _l0_load(operands: _Operands) -> float:
    """It moves whole fractals of 16 rows, counted either directly or from a shape in elements."""
    if len(operands.numbers) >= _OPERANDS_WITH_STEPS:
        return operands[4] * operands[5] * _FRACTAL
    return (
        -(-operands[2] // CUBE_EDGE) * -(-operands[3] * operands.element_size // _BLOCK) * _FRACTAL
    )


def _scale_load(operands: _Operands) -> float:
    if len(operands.numbers) >= _OPERANDS_WITH_STEPS:
        return operands[4] * operands[5] * _BLOCK
    return operands[2] * operands[3] / _ELEMENTS_PER_SCALE


def _sizes(
    names: str, size: Callable[[_Operands], float]
) -> dict[str, Callable[[_Operands], float]]:
    return {f"pto.{name}": size for name in names.split()}


_TRANSFER_BYTES = {
    **_sizes("mte_gm_ub", lambda x: x[3] * x[4] * x.repeats(7)),
    **_sizes("mte_ub_gm", lambda x: x[2] * x[3] * x.repeats(7)),
    **_sizes("mte_gm_l1", lambda x: x[2] * x[3] * x.repeats(6)),
    **_sizes("mte_l1_ub", lambda x: x[2] * x[3] * x.repeats(6) * _BLOCK),
    **_sizes("mte_ub_ub mte_ub_l1", lambda x: x[2] * x[3] * _BLOCK),
    **_sizes("mte_gm_l1_frac", lambda x: x[2] * x[3] * x[5] * x.element_size),
    **_sizes("copy_gm_to_ubuf", lambda x: x[3] * x[4] * prod(x.setting("loop_size_outtoub", []))),
    **_sizes("copy_ubuf_to_gm", lambda x: x[3] * x[4] * prod(x.setting("loop_size_ubtoout", []))),
    **_sizes("copy_gm_to_cbuf", lambda x: x[2] * x[3] * _l1_loops(x)),
    **_sizes("copy_gm_to_cbuf_multi_nd2nz copy_gm_to_cbuf_multi_dn2nz", _nz_matrices),
    **_sizes(
        "copy_ubuf_to_ubuf copy_cbuf_to_ubuf copy_ubuf_to_cbuf", lambda x: x[3] * x[4] * _BLOCK
    ),
    **_sizes("mte_l1_bt", lambda x: x[2] * x[3] * x.element_size),
    **_sizes("copy_cbuf_to_bt", lambda x: x[3] * x[4] * x.element_size),
    **_sizes("mte_l1_fb copy_cbuf_to_fbuf", lambda x: x[2] * x[3] * 2 * _BLOCK),
    **_sizes("mte_l1_l0a load_cbuf_to_ca load_cbuf_to_ca_s4", _l0_load),
    **_sizes("mte_l1_l0b load_cbuf_to_cb load_cbuf_to_cb_s4", _l0_load),
    **_sizes("mte_l1_l0a_mx load_cbuf_to_ca_mx", _scale_load),
    **_sizes("mte_l1_l0b_mx load_cbuf_to_cb_mx", _scale_load),
    **_sizes("mte_l0c_gm mte_l0c_l1 mte_l0c_ub", lambda x: x[2] * x[3] * _ACCUMULATOR_BYTES),
    **_sizes(
        "copy_matrix_cc_to_gm copy_matrix_cc_to_cbuf copy_matrix_cc_to_ub",
        lambda x: x.bits(2, 4, 12) * x.bits(2, 16, 16) * _ACCUMULATOR_BYTES,
    ),
}


@dataclass(frozen=True)
class Engines:
    """A core's engines, when `sharers` cores use GM at once."""

    chip: Chip
    sharers: int
    l2_hit_rate: float

    def job(
        self,
        op: Operation,
        numbers: Sequence[int | None],
        settings: Mapping[str, Sequence[int | None]],
    ) -> Job | None:
        """None if `op` is none of these, or the chip has no figure for it."""
        operands = _Operands(op, numbers, settings)
        if not all(isinstance(value.type, PtrType) for value in op.operands[:2]):
            return None
        if op.name in _TRANSFER_BYTES:
            return self._transfer(operands)
        if op.name.startswith("pto.mad"):
            return self._multiply(operands)
        if op.name in ("pto.vbitsort", "pto.vmrgsort4"):
            return self._sort(operands)
        return None

    def _transfer(self, operands: _Operands) -> Job | None:
        spaces = (operands.pointer(position).space for position in (0, 1))
        source, target = (_SPACE_NAMES.get(space, space) for space in spaces)
        name = f"{source}_to_{target}"
        path = self.chip.paths.get(name)
        if path is None or source not in _ENGINES:
            return None
        try:
            size, assumption = _TRANSFER_BYTES[operands.op.name](operands), ""
        except _UnknownOperandError:
            size, assumption = ASSUMED_BYTES, f"{ASSUMED_BYTES} bytes"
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

    def _write_rate(self, path: TransferPath, operands: _Operands) -> float:
        share = min(self._l2_rate(path), self.chip.hbm_bytes_per_cycle / self.sharers)
        if operands.pointer(0).space == "l0c":
            # The size counts L0C's bytes, and fewer may be written.
            share *= _ACCUMULATOR_BYTES / element_bytes(operands.pointer(1).element)
        return min(path.bytes_per_cycle, share)

    def _l2_rate(self, path: TransferPath) -> float:
        alone = self.chip.paths.get("l2_to_l1", path).bytes_per_cycle
        return min(alone, self.chip.l2_bytes_per_cycle / self.sharers)

    def _multiply(self, operands: _Operands) -> Job | None:
        precision = _precision(element_name(operands.pointer(0).element))
        if precision not in self.chip.cube_depth:
            return None
        assumption = ""
        try:
            if operands.op.name.endswith("_raw"):
                m, k, n = (operands.bits(-1, start, 12) for start in (0, 12, 24))
            else:
                m, n, k = operands[-3], operands[-2], operands[-1]
        except _UnknownOperandError:
            m = n = k = ASSUMED_EDGE
            assumption = f"m = n = k = {ASSUMED_EDGE}"
        depth = self.chip.cube_depth[precision]
        blocks = -(-m // CUBE_EDGE) * -(-n // CUBE_EDGE) * -(-k // depth)
        flops = 2 * m * n * k
        ideal = flops / self.chip.cube_flops_per_cycle(precision)
        return Job(CUBE, self.chip.cube_overhead + blocks, precision, flops, ideal, 0, assumption)

    def _sort(self, operands: _Operands) -> Job | None:
        core = self.chip.vector
        if core is None:
            return None
        assumption = ""
        try:
            if operands.op.name == "pto.vbitsort":
                elements = 32 * operands[3]
            else:
                lists = sum(operands.bits(5, start, 16) for start in (0, 16, 32, 48))
                elements = lists * max(1, operands.bits(6, 0, 8))
        except _UnknownOperandError:
            elements, assumption = ASSUMED_EDGE, f"{ASSUMED_EDGE} elements"
        ideal = elements * core.sort_cycles_per_element
        return Job(VECTOR, core.sort_overhead + ideal, "sort", elements, ideal, 0, assumption)


def _precision(element: str) -> str:
    if element.startswith(("f8", "hif8")):
        return "fp8"
    if element.startswith("f4"):
        return "fp4"
    return "int8" if element in ("i8", "si8", "ui8") else element
