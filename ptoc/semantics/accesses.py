"""Loads and stores of whole registers, in each `dist` mode."""

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.build import text_of
from ptoc.dialects.pto.types import PtrType
from ptoc.semantics.elements import element_of
from ptoc.semantics.form import CELL, Describer, Form, frozen, lane_starts
from ptoc.semantics.kinds import CELLS, NOWHERE, Access, CellMap
from ptoc.semantics.moves import every_other, spread

BLOCK = 32
"""Bytes in a block: the unit of alignment, and of block strides."""

UNSETTLED_DISTS = ("SPLT", "MRG")
"""The manual only sketches these. They run as each other's inverse; passes assume nothing."""

_WIDTHS = {"B8": 1, "B16": 2, "B32": 4, "B64": 8}
_MASK_BYTES = {"NORM": CELLS // 8, "US": CELLS // 16, "PK": CELLS // 16, "DS": CELLS // 4}


def mask_bytes(op: Operation) -> int:
    """How many bytes a load or a store of a mask touches."""
    return _MASK_BYTES[text_of(op, "dist") or "NORM"]


def _split_dist(dist: str) -> tuple[str, int]:
    """`UNPK_B16` is the family UNPK on 2-byte elements."""
    family, _, suffix = dist.rpartition("_")
    return (family, _WIDTHS[suffix]) if suffix in _WIDTHS else (dist, 1)


def _planes(width: int, channels: int) -> CellMap:
    """Each block of the register holds one plane after another; in memory they alternate."""
    channel, within = np.divmod(CELL % BLOCK, BLOCK // channels)
    lane = within // width * channels + channel
    return np.asarray(lane_starts(BLOCK) + lane * width + CELL % width)


def _loaded_places(dist: str) -> tuple[CellMap, ...] | None:
    family, width = _split_dist(dist)
    lane, byte = np.divmod(CELL, width)
    match family:
        case "NORM":
            return (CELL,)
        case "BRC":
            return (byte,)
        case "BRC_BLK":
            return (CELL % BLOCK,)
        case "E2B":
            return (CELL // BLOCK * width + byte,)
        case "US":
            return (lane // 2 * width + byte,)
        case "DS":
            return (every_other(width, 0),)
        case "UNPK" | "UNPK4":
            return (spread(width, 4 if family == "UNPK4" else 2),)
        case "SPLT2CHN" | "SPLT4CHN":
            return (_planes(width, int(family[4])),)
        case "DINTLV" | "BDINTLV":
            width = BLOCK if family == "BDINTLV" else width
            return every_other(width, 0), every_other(width, 1)
    return None


def _stored_places(dist: str) -> tuple[tuple[CellMap, ...], CellMap | None] | None:
    """Each register's places, and the mask bits unless the mask is ignored."""
    family, width = _split_dist(dist)
    lane, byte = np.divmod(CELL, width)
    match family:
        case "NORM":
            return (CELL,), lane_starts(width)
        case "1PT":
            return (np.where(lane == 0, CELL, NOWHERE),), None
        case "PK" | "PK4":
            kept = width // (4 if family == "PK4" else 2)
            return (np.where(byte < kept, lane * kept + byte, NOWHERE),), lane_starts(width)
        case "MRG2CHN" | "MRG4CHN":
            channels = int(family[3])
            places = _planes(width, channels)
            return (places,), frozen(lane_starts(width * channels)[places])
        case "INTLV":
            return (every_other(width, 0), every_other(width, 1)), None
    return None


def _footprint(places: tuple[CellMap, ...]) -> int:
    """The next power of two: a down-sampling load also reads the element that it drops."""
    return 1 << max(int(each.max()) for each in places).bit_length()


def _load(form: Form) -> Access | None:
    pointer, places = form.operands[0], _loaded_places(form.get("dist", "NORM"))
    count = 2 if form.name == "vldsx2" else 1
    if not isinstance(pointer, PtrType) or places is None or len(places) != count:
        return None
    unit, size = element_of(pointer.element).width, _footprint(places)
    return Access(
        is_store=False,
        pointer=0,
        offset=1,
        unit=unit,
        size=size,
        alignment=unit if form.name == "uvld" else min(BLOCK, size),
        registers=tuple(range(count)),
        places=tuple(map(frozen, places)),
        post_update=len(form.results) > count,
    )


def _store(form: Form) -> Access | None:
    count = 2 if form.name == "vstsx2" else 1
    pointer = form.operands[count]
    layout = _stored_places(form.get("dist", f"NORM_B{8 * min(form.operand(0).width, 4)}"))
    if not isinstance(pointer, PtrType) or layout is None or len(layout[0]) != count:
        return None
    places, mask_bits = layout
    size = _footprint(places)
    return Access(
        is_store=True,
        pointer=count,
        offset=count + 1,
        unit=element_of(pointer.element).width,
        size=size,
        alignment=min(BLOCK, size),
        registers=tuple(range(count)),
        places=tuple(map(frozen, places)),
        mask=None if mask_bits is None else count + 2,
        mask_bits=mask_bits,
        post_update=bool(form.results),
    )


ACCESSES: dict[str, Describer] = {
    **dict.fromkeys(("vlds", "vldsx2", "uvld"), _load),
    **dict.fromkeys(("vsts", "vstsx2"), _store),
}
