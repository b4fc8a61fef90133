"""Sets of a register's cells, as 256-bit integers and as arrays."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import SSAValue

from ptoc.dialects.pto.types import MaskType, VRegType, element_bytes
from ptoc.semantics.elements import Element, element_of
from ptoc.semantics.kinds import CELLS

Flags = NDArray[np.bool_]
Ids = NDArray[np.int64]
"""What some cells hold: see `origins.py`."""


def is_register(value: SSAValue) -> bool:
    # Not isinstance, which is slow on xDSL's abstract classes.
    return type(value.type) in (VRegType, MaskType)


def is_mask(value: SSAValue) -> bool:
    return type(value.type) is MaskType


def lane_width(value: SSAValue) -> int:
    """The cells to a lane of a vector or a mask."""
    type_ = value.type
    assert isinstance(type_, VRegType | MaskType)
    return type_.width if isinstance(type_, MaskType) else element_bytes(type_.element)


def vector_element(value: SSAValue) -> Element | None:
    return element_of(value.type.element) if isinstance(value.type, VRegType) else None


def to_set(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


@lru_cache(maxsize=1024)
def to_flags(cells: int) -> Flags:
    packed = np.frombuffer(cells.to_bytes(CELLS // 8, "little"), np.uint8)
    flags = np.unpackbits(packed, bitorder="little").view(np.bool_)
    flags.flags.writeable = False
    return flags


@cache
def lane_bits(width: int) -> int:
    """The mask bits that govern lanes of `width` bytes."""
    return sum(1 << cell for cell in range(0, CELLS, width))


def format_cells(cells: int) -> str:
    """A set of cells as runs, such as `0-63,128`, or as a repeating pattern: `0-252/4`."""
    members: list[int] = np.flatnonzero(to_flags(cells)).tolist()
    if not members:
        return "none"
    if len(members) == CELLS:
        return "all"
    starts = [cell for cell in members if not cell or not cells >> (cell - 1) & 1]
    ends = [cell for cell in members if not cells >> (cell + 1) & 1]
    lengths = {end - start + 1 for start, end in zip(starts, ends, strict=True)}
    steps = set(np.diff(starts).tolist())
    if len(starts) > 2 and len(lengths) == len(steps) == 1:
        first, step, run = starts[0], steps.pop(), lengths.pop()
        return f"{first}-{starts[-1]}/{step}" + (f"x{run}" if run > 1 else "")
    runs = zip(starts, ends, strict=True)
    return ",".join(str(start) if start == end else f"{start}-{end}" for start, end in runs)
