"""Finds loops whose iterations each use only part of a register that they could share."""

from xdsl.ir import Operation

from ptoc.analysis.cells import lane_width
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.lookups import lookup_of
from ptoc.analysis.purity import GATHERS, is_opaque
from ptoc.analysis.structure import trip_count, walk
from ptoc.dialects.loops import Loop, is_loop
from ptoc.rewrite.loops import why_not_countable
from ptoc.rewrite.synthesis.stores import plain_store
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import CELLS, Reduction

_MOST_COPIES = 4
_MOST_OPS = 256
"""That an unrolled loop may have, with the iterations left over."""


def half_empty_loops(known: Knowledge) -> list[tuple[Operation, int]]:
    """Inner loops, each with the number of iterations that would fill a register."""
    found = []
    for loop in filter(is_loop, walk(known.root)):
        body, trips = walk(loop), trip_count(loop)
        is_plain = not any(op.regions or is_opaque(op) for op in body)
        if is_plain and known.addresses.trips(loop)[1] > 1 and not why_not_countable(Loop(loop)):
            cells = min(_cells_used(op, loop, known) or CELLS for op in body)
            factor = min(CELLS // cells, _MOST_COPIES)
            if trips is None:
                copies = factor + 1
                factor = factor if known.addresses.trips(loop)[1] >= factor else 1
            else:
                copies = factor + trips % factor if trips >= 2 * factor else trips
            if factor > 1 and copies * len(body) <= _MOST_OPS:
                found.append((loop, factor))
    return found


def _cells_used(op: Operation, loop: Operation, known: Knowledge) -> int | None:
    """By a histogram, or by a store or a gather that the next iteration's goes on from."""
    if op.name in GATHERS:
        # An expanding load gives each element a block, and reads a register's worth of them.
        lookup = lookup_of(op, known)
        step = lookup.start.terms.get(loop, 0) if lookup else 0
        is_within_step = lookup is not None and lookup.places.max() < step
        return step // lane_width(op.results[0]) * BLOCK if is_within_step else None
    reduction = describe(op)
    if isinstance(reduction, Reduction) and reduction.data.position > 0:
        return known.masks.of(op.operands[reduction.mask.position]).possible.bit_count()
    store, footprint = plain_store(op), known.addresses.footprint(op)
    if store is None or footprint is None or footprint.size < CELLS // _MOST_COPIES:
        return None
    return footprint.size if footprint.start.terms.get(loop) == footprint.size else None
