"""Gathers and block loads whose lanes come from known places.

%group = pto.vshrs %lanes, %c4, %all      # lane k holds k / 16
%x = pto.vgather2 %p, %group, %all        # lane k is element k / 16 of %p
"""

from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Ids, lane_width, to_flags
from ptoc.analysis.indices import indices_of
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import constant_int
from ptoc.dialects.interfaces import has_unknown_option
from ptoc.dialects.pto.types import PtrType, VRegType
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import NOWHERE

LOOKUPS = (*GATHERS, "pto.vsldb")


class Lookup(NamedTuple):
    start: Affine
    """The address of the pointer, plus `shift` elements."""
    shift: SSAValue | None
    """A scalar that is added to every lane's index."""
    places: Ids
    """Each result byte's distance from `start`; NOWHERE unless it is surely loaded."""
    is_exact: bool
    """The other bytes are surely not loaded, and so are zero."""
    alignment: int


def lookup_of(op: Operation, known: Knowledge) -> Lookup | None:
    pointer, result = op.operands[0].type, op.results[0].type
    is_plain = isinstance(pointer, PtrType) and isinstance(result, VRegType)
    if not is_plain or len(op.results) > 1 or has_unknown_option(op):
        return None
    return _of_gather(op, known) if op.name in GATHERS else _of_blocks(op, known)


def _of_gather(gather: Operation, known: Knowledge) -> Lookup | None:
    (pointer, indices, mask), result = gather.operands, gather.results[0]
    assert isinstance(pointer.type, PtrType) and isinstance(result.type, VRegType)
    width = lane_width(result)
    if pointer.type.element != result.type.element or (
        (lane_width(indices), lane_width(mask)) != (width, width)
    ):
        return None
    parts = indices_of(indices, known)
    active, possible = (to_flags(bits)[::width] for bits in known.masks.of(mask))
    if parts is None or not active.any() or not parts.known[active].all():
        return None
    scalar, added = next(iter(parts.factors), None), parts.offsets[active]
    if list(parts.factors.values()) not in ([], [1]):
        return None
    if scalar is not None and scalar.type != IntegerType(8 * width):
        return None
    base = known.addresses.of(scalar) if scalar else Affine()
    low, high = known.addresses.bounds(base)
    if min(low, added.min()) < 0 or high + added.max() >= 1 << (8 * width - 1):
        return None
    places = parts.offsets.repeat(width) * width + CELL % width
    places = np.where(active.repeat(width), places, NOWHERE)
    start = known.addresses.of(pointer) + base * width
    return Lookup(start, scalar, places, bool((active == possible).all()), width)


def _of_blocks(load: Operation, known: Knowledge) -> Lookup | None:
    pointer, *strides, mask = load.operands
    stride, skipped = map(constant_int, strides)
    active, possible = (
        to_flags(bits).reshape(-1, BLOCK).any(axis=1) for bits in known.masks.of(mask)
    )
    if stride is None or skipped is None or min(stride, skipped) < 0 or not active.any():
        return None
    places = (skipped + CELL // BLOCK * stride) * BLOCK + CELL % BLOCK
    places = np.where(active.repeat(BLOCK), places, NOWHERE)
    is_exact = bool((active == possible).all())
    return Lookup(known.addresses.of(pointer), None, places, is_exact, BLOCK)
