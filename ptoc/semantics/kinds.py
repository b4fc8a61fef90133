"""The kinds of op. The interpreter and the analyses both derive from these descriptions.

A register is 256 cells: the bytes of a vector (uint8), or the bits of a mask (bool). Lane i of a
w-byte type is governed by mask bit i*w, so one index serves both. A set of cells is an integer
with bit k set for cell k.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

CELLS = 256
ALL_CELLS = (1 << CELLS) - 1
NOWHERE = -1

CellMap = NDArray[np.intp]
"""One entry for each of a register's 256 cells."""


class Lanes(NamedTuple):
    """Where the lanes of an operand or result lie: lane i starts at cell offset + i*stride."""

    position: int
    """Which operand, or which result."""
    width: int
    stride: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Move:
    """Each result cell is an operand's cell, or zero."""

    operands: tuple[int, ...]
    sources: tuple[CellMap, ...]
    """For each result: an index into `operands` laid end to end, or NOWHERE for zero."""
    mask: int | None = None
    mask_bits: CellMap | None = None
    """For each result cell, the bit of operand `mask` that lets it through."""
    otherwise: int | None = None
    """The operand whose same cell is taken where that bit is false, as in `vsel`; else zero."""
    reads_ctrl: ClassVar[bool] = False


@dataclass(frozen=True, eq=False)
class Lanewise:
    """Result lane i is a function of lane i of each input, and of the scalars.

    Result cells that belong to no lane are zero.
    """

    function: Callable[..., Any]
    """Takes each input's lanes as unsigned bits (bool for a mask), then the scalars. Gives the
    output's lanes in the same way, or a tuple if there are several outputs."""
    key: Hashable
    """Equal keys mean the same function of the same bits, wherever the lanes lie."""
    count: int
    inputs: tuple[Lanes, ...]
    outputs: tuple[Lanes, ...]
    scalars: tuple[int, ...] = ()
    masks: tuple[Lanes, ...] = ()
    """The governing mask bit. A lane that holds an fp4 pair has one for each half."""
    zeroes_inactive: bool = True
    """False for merging forms, about whose inactive lanes passes assume nothing."""
    bytewise: bool = False
    """Result cell k depends on cell k of the inputs alone, as in `vor` and `pand`."""
    copies: tuple[int, ...] | None = None
    """For a cast that only moves bytes: each result byte's byte of the input lane, or NOWHERE."""
    reads_ctrl: bool = False
    """The CTRL register says whether it saturates: `function` takes the keyword `ctrl`."""
    merges: int | None = None
    """The operand that a merging form overwrites. The interpreter keeps its inactive lanes."""


@dataclass(frozen=True, eq=False)
class Reduction:
    """Combines the active lanes of each of `groups` equal, contiguous runs of lanes.

    Other operands, such as a histogram's accumulator, are read whole.
    """

    function: Callable[..., Any]
    """Takes the data's lanes as unsigned bits, which of them are active, then the other operands.
    Gives result 0."""
    count: int
    data: Lanes
    mask: Lanes
    groups: int
    group_of: CellMap
    """For each cell of result 0, the group that it comes from, or NOWHERE if it is always zero."""
    order_free: int
    """The cells of result 0 that stay the same however a group's active lanes are placed."""
    reads_ctrl: bool = False


@dataclass(frozen=True, eq=False)
class Access:
    """A load or store of whole registers, at byte address pointer + offset*unit."""

    is_store: bool
    pointer: int
    offset: int
    unit: int
    size: int
    """The footprint in bytes."""
    alignment: int
    registers: tuple[int, ...]
    """The stored operands, or the loaded results."""
    places: tuple[CellMap, ...]
    """For each register: each byte's place in the footprint, or NOWHERE (zero, or not stored)."""
    mask: int | None = None
    """None also where the op has a mask operand that the hardware ignores."""
    mask_bits: CellMap | None = None
    """For each byte of the stored register, the bit of operand `mask` that lets it through."""
    post_update: bool = False
    """The access is at `pointer`, and the last result is pointer + offset*unit."""
    reads_ctrl: ClassVar[bool] = False


@dataclass(frozen=True, eq=False)
class Whole:
    """A pure function of whole operands, for ops with no simpler form, such as `vci` or `vsqz`."""

    function: Callable[..., Sequence[Any]]
    permutes: bool = False
    """Each result cell is zero or a cell of operand 0, which the other operands choose."""
    reads_ctrl: bool = False


Semantics = Move | Lanewise | Reduction | Access | Whole
