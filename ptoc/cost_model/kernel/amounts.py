"""How much a transfer, matrix multiply or sort handles, read from its operands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import DenseArrayBase
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.semantics.accesses import BLOCK
from ptoc.target.tables import CUBE_EDGE

ACCUMULATOR_BYTES = 4

_FRACTAL = CUBE_EDGE * BLOCK
_ELEMENTS_PER_SCALE = 32
_ELEMENTS_PER_SORT = 32
# A load into L0 with this many operands counts steps; one with fewer gives a shape.
_OPERANDS_WITH_STEPS = 8


class UnknownOperandError(Exception):
    """The amount depends on a number that is not known."""


@dataclass(frozen=True)
class Operands:
    """An op's operands as numbers, by position. Asking for an unknown one raises."""

    op: Operation
    numbers: Sequence[int | None]
    settings: Mapping[str, Sequence[int | None]]
    """The operands of the latest `pto.set_*` op of each name."""

    def __getitem__(self, position: int) -> int:
        return _known(self.numbers[position])

    def named(self, name: str) -> int | None:
        """None if the operand is not known, or the op has no such."""
        value = getattr(self.op, name, None)
        return None if value is None else self.numbers[tuple(self.op.operands).index(value)]

    def bits(self, position: int, start: int, width: int) -> int:
        return self[position] >> start & ((1 << width) - 1)

    def setting(self, name: str, default: Sequence[int]) -> list[int]:
        return [_known(number) for number in self.settings.get(f"pto.set_{name}", default)]

    def repeats(self, segment: int) -> int:
        """The product of the loop counts in one group of operands."""
        sizes = self.op.properties.get("operandSegmentSizes")
        if not isinstance(sizes, DenseArrayBase):
            return 1
        counts = list(sizes.get_values())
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
        raise UnknownOperandError
    return number


def _l1_loops(operands: Operands) -> int:
    """The register packs two loop counts, the first in its low 21 bits."""
    (packed,) = operands.setting("loop_size_outtol1", [1 << 21 | 1])
    return max(1, packed >> 21) * max(1, packed & ((1 << 21) - 1))


def _nz_matrices(operands: Operands) -> int:
    groups = operands.setting("mte2_nz_para", [1])[0] & 0xFFFF
    return groups * operands[5] * operands[6] * operands.element_size


def _l0_load(operands: Operands) -> float:
    """It moves whole fractals of 16 rows, counted either directly or from a shape in elements."""
    if len(operands.numbers) >= _OPERANDS_WITH_STEPS:
        return operands[4] * operands[5] * _FRACTAL
    rows, row_bytes = operands[2], operands[3] * operands.element_size
    return -(-rows // CUBE_EDGE) * -(-row_bytes // BLOCK) * _FRACTAL


def _scale_load(operands: Operands) -> float:
    if len(operands.numbers) >= _OPERANDS_WITH_STEPS:
        return operands[4] * operands[5] * BLOCK
    return operands[2] * operands[3] / _ELEMENTS_PER_SCALE


_Size = Callable[[Operands], float]


def _sizes(names: str, size: _Size) -> dict[str, _Size]:
    return {f"pto.{name}": size for name in names.split()}


TRANSFER_BYTES = {
    **_sizes("mte_gm_ub", lambda x: x[3] * x[4] * x.repeats(7)),
    **_sizes("mte_ub_gm", lambda x: x[2] * x[3] * x.repeats(7)),
    **_sizes("mte_gm_l1", lambda x: x[2] * x[3] * x.repeats(6)),
    **_sizes("mte_l1_ub", lambda x: x[2] * x[3] * x.repeats(6) * BLOCK),
    **_sizes("mte_ub_ub mte_ub_l1", lambda x: x[2] * x[3] * BLOCK),
    **_sizes("mte_gm_l1_frac", lambda x: x[2] * x[3] * x[5] * x.element_size),
    **_sizes("copy_gm_to_ubuf", lambda x: x[3] * x[4] * prod(x.setting("loop_size_outtoub", []))),
    **_sizes("copy_ubuf_to_gm", lambda x: x[3] * x[4] * prod(x.setting("loop_size_ubtoout", []))),
    **_sizes("copy_gm_to_cbuf", lambda x: x[2] * x[3] * _l1_loops(x)),
    **_sizes("copy_gm_to_cbuf_multi_nd2nz copy_gm_to_cbuf_multi_dn2nz", _nz_matrices),
    **_sizes(
        "copy_ubuf_to_ubuf copy_cbuf_to_ubuf copy_ubuf_to_cbuf", lambda x: x[3] * x[4] * BLOCK
    ),
    **_sizes("mte_l1_bt", lambda x: x[2] * x[3] * x.element_size),
    **_sizes("copy_cbuf_to_bt", lambda x: x[3] * x[4] * x.element_size),
    **_sizes("mte_l1_fb copy_cbuf_to_fbuf", lambda x: x[2] * x[3] * 2 * BLOCK),
    **_sizes("mte_l1_l0a load_cbuf_to_ca load_cbuf_to_ca_s4", _l0_load),
    **_sizes("mte_l1_l0b load_cbuf_to_cb load_cbuf_to_cb_s4", _l0_load),
    **_sizes("mte_l1_l0a_mx load_cbuf_to_ca_mx", _scale_load),
    **_sizes("mte_l1_l0b_mx load_cbuf_to_cb_mx", _scale_load),
    **_sizes("mte_l0c_gm mte_l0c_l1 mte_l0c_ub", lambda x: x[2] * x[3] * ACCUMULATOR_BYTES),
    **_sizes(
        "copy_matrix_cc_to_gm copy_matrix_cc_to_cbuf copy_matrix_cc_to_ub",
        lambda x: x.bits(2, 4, 12) * x.bits(2, 16, 16) * ACCUMULATOR_BYTES,
    ),
}


class Rows(NamedTuple):
    """How a transfer lies in GM. A stride that is not known is None."""

    number: int
    length: int
    stride: int | None
    local_stride: int | None
    """On the core's side."""


_ND2NZ = ("d_value", "loop1_src_stride", "")
_ROW_OPERANDS = {
    "pto.copy_gm_to_ubuf": ("len_burst", "gm_stride", "ub_stride"),
    "pto.copy_ubuf_to_gm": ("len_burst", "burst_dst_stride", "burst_src_stride"),
    "pto.mte_gm_ub": ("len_burst", "nburst_src_stride", "nburst_dst_stride"),
    "pto.mte_ub_gm": ("len_burst", "nburst_dst_stride", "nburst_src_stride"),
    "pto.mte_gm_l1": ("len_burst", "nburst_src_stride", "nburst_dst_stride"),
    "pto.copy_gm_to_cbuf": ("len_burst", "src_stride", "dst_stride"),
    "pto.copy_gm_to_cbuf_multi_nd2nz": _ND2NZ,
    "pto.copy_gm_to_cbuf_multi_dn2nz": ("n_value", *_ND2NZ[1:]),
    "pto.mte_gm_l1_frac": ("d_value", "src_inner_stride", ""),
}
# The modes 4 to 7 of `l2_cache_ctl` allocate no line.
_BYPASSING_MODES = range(4, 8)


def rows_of(operands: Operands, size: float) -> Rows | None:
    """None where `size` bytes count as one row."""
    if operands.op.name not in _ROW_OPERANDS:
        return None
    length_name, *strides = _ROW_OPERANDS[operands.op.name]
    if text_of(operands.op, "mode") == "dn2nz":
        length_name = "n_value"
    length = operands.named(length_name)
    if not length or not size:
        return None
    length *= 1 if length_name == "len_burst" else operands.element_size
    stride, local_stride = map(operands.named, strides)
    return Rows(max(1, int(size // length)), length, stride, local_stride)


def bypasses_l2(operands: Operands) -> bool:
    return (operands.named("l2_cache_ctl") or operands.named("l2_cache_ctrl")) in _BYPASSING_MODES


def multiply_shape(operands: Operands) -> tuple[int, int, int]:
    """m, n and k. A raw form packs them into its last operand."""
    if operands.op.name.endswith("_raw"):
        m, k, n = (operands.bits(-1, start, 12) for start in (0, 12, 24))
        return m, n, k
    return operands[-3], operands[-2], operands[-1]


def sorted_elements(operands: Operands) -> int:
    if operands.op.name == "pto.vbitsort":
        return _ELEMENTS_PER_SORT * operands[3]
    # A merge packs the lengths of its four lists into one operand, and its repeats into the next.
    lists = sum(operands.bits(5, start, 16) for start in (0, 16, 32, 48))
    return lists * max(1, operands.bits(6, 0, 8))
