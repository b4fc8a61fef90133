"""What a copy to, from or within UB moves, in terms of its operands.

pto.copy_gm_to_ubuf %src, %dst, %sid, %rows, %length, ..., %gm_stride, %ub_stride
# row r is `length` bytes from src + r*gm_stride to dst + r*ub_stride, for each r below `rows`

Lengths and strides are in bytes. Where rows overlap in the target, the last one stays.
"""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.dialects.interfaces import has_unknown_option
from ptoc.dialects.pto.ops import TableOp
from ptoc.semantics.accesses import BLOCK

_LOOP_REGISTERS = ("loop_size", "loop1_stride", "loop2_stride")
_DIRECTIONS = ("outtoub", "ubtoout")
_SETTERS = {
    f"pto.set_{register}_{direction}": f"{register}_{direction}"
    for register in _LOOP_REGISTERS
    for direction in _DIRECTIONS
}
_ON_CHIP = (
    *("pto.copy_ubuf_to_ubuf", "pto.mte_ub_ub"),
    *("pto.copy_ubuf_to_cbuf", "pto.mte_ub_l1", "pto.copy_cbuf_to_ubuf"),
)


class Amount(NamedTuple):
    """`unit` times the sum of `values`."""

    values: tuple[SSAValue, ...]
    unit: int = 1


class Level(NamedTuple):
    """One loop of a copy."""

    trips: Amount
    source_stride: Amount
    target_stride: Amount


class Padding(NamedTuple):
    """Elements of the pad value before and after each row, which is then filled up to a block."""

    left: SSAValue | None
    right: SSAValue | None
    enabled: SSAValue | None = None
    """An i1 that can turn the padding off."""


@dataclass(frozen=True)
class Copy:
    source: SSAValue
    target: SSAValue
    length: Amount
    levels: tuple[Level, ...]
    """From inner to outer. The first counts the rows."""
    registers: str | None = None
    """The direction whose loop registers add two outer levels; see `register_levels`."""
    padding: Padding | None = None


Registers = dict[str, tuple[SSAValue, ...]]
"""The operands of the last `pto.set_loop*`, by the name that `loop_register` gives."""


def copy_of(op: Operation) -> Copy | None:
    """None if `op` is no copy that involves UB, or has an option that may change what it does."""
    if not isinstance(op, TableOp) or has_unknown_option(op):
        return None
    if op.name == "pto.copy_gm_to_ubuf":
        source, target, _, rows, length, left, right, pads, _, gm_stride, ub_stride = op.operands
        level, padding = _level(rows, gm_stride, ub_stride), Padding(left, right, pads)
        return Copy(source, target, Amount((length,)), (level,), "outtoub", padding)
    if op.name == "pto.copy_ubuf_to_gm":
        source, target, _, rows, length, _, gm_stride, ub_stride = op.operands
        level = _level(rows, ub_stride, gm_stride)
        return Copy(source, target, Amount((length,)), (level,), "ubtoout")
    if op.name in ("pto.mte_gm_ub", "pto.mte_ub_gm"):
        return _grouped(op, "outtoub" if op.name == "pto.mte_gm_ub" else "ubtoout")
    if op.name in _ON_CHIP:
        # These count in blocks, and give the gap between rows instead of their stride.
        rows, blocks, *gaps = op.operands[-4:]
        level = Level(Amount((rows,)), *(Amount((blocks, gap), BLOCK) for gap in gaps))
        return Copy(op.operands[0], op.operands[1], Amount((blocks,), BLOCK), (level,))
    return None


def loop_register(op: Operation) -> str | None:
    """The loop register that `op` sets to its operands, such as "loop_size_outtoub"."""
    return _SETTERS.get(op.name)


def register_levels(registers: Registers, direction: str) -> tuple[Level, ...]:
    """The levels that the loop registers add. A size that was never set is 1, and a stride 0."""
    sizes = registers.get(f"loop_size_{direction}", ())
    levels = []
    for number, trips in enumerate(reversed(sizes), 1):
        strides = registers.get(f"loop{number}_stride_{direction}", ())
        levels.append(Level(Amount((trips,)), Amount(strides[:1]), Amount(strides[1:])))
    return tuple(levels)


def _level(*values: SSAValue) -> Level:
    return Level(*(Amount((value,)) for value in values))


def _grouped(op: TableOp, direction: str) -> Copy:
    """PTOAS sets the loop registers only for an op that has loops, and resets them after it."""
    fields = {name: getattr(op, name) for name in op.spec.fields}
    rows = _level(fields["n_burst"], fields["nburst_src_stride"], fields["nburst_dst_stride"])
    loops = (fields[name] for name in ("loop_counts", "loop_src_strides", "loop_dst_strides"))
    outer = tuple(map(_level, *loops))
    padding = None
    if fields.get("pad_value") is not None:
        padding = Padding(fields["left_padding_count"], fields["right_padding_count"])
    length, registers = Amount((fields["len_burst"],)), None if outer else direction
    return Copy(op.operands[0], op.operands[1], length, (rows, *outer), registers, padding)
