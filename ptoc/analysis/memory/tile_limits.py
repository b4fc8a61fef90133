"""How large a kernel's run-time shapes can be before its tiles run into each other.

pto.copy_gm_to_ubuf %x, %at0, ... %cols * 4     # with the next tile at byte 16384,
                                                # %cols is meant to be at most 4096
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import partial

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.memory import shapes
from ptoc.analysis.memory.buffers import is_bounded
from ptoc.analysis.memory.footprints import UB, Footprint, Footprints
from ptoc.analysis.scalars.integers import signed_bounds
from ptoc.analysis.structure import ancestors, blocks_of, enclosing_scope, walk
from ptoc.dialects.loops import bits_of, is_loop
from ptoc.semantics.copies import copy_of

Limits = dict[SSAValue, int]
"""The greatest value of some arguments. The least is 0."""

_SMALL = 2
"""Enough to have a second row, and too little to leave any tile."""


def tile_limits(kernel: Operation) -> Limits:
    """For the arguments without whose range some write to UB has no bound."""

    def unbounded(limits: Limits) -> int:
        return sum(not is_bounded(each) for each in _tiles(_assuming(kernel, limits)))

    if len(blocks_of(kernel)) != 1 or not any(map(copy_of, walk(kernel))):
        return {}
    if all(map(is_bounded, _tiles(Footprints(kernel)))):
        return {}
    integers = (each for each in blocks_of(kernel)[0].args if each.uses)
    limits: Limits = {
        each: _SMALL
        for each in integers
        if isinstance(each.type, IntegerType | IndexType) and bits_of(each.type) >= 16
    }
    fewest = unbounded(limits)
    for argument in list(limits):
        if (
            unbounded(others := {k: most for k, most in limits.items() if k is not argument})
            == fewest
        ):
            limits = others
    allowed = _overruns(_assuming(kernel, limits))

    def fits(argument: SSAValue, most: int) -> bool:
        return _overruns(_assuming(kernel, limits | {argument: most})) <= allowed

    for argument in limits:
        top = min(shapes.UB_SPAN, signed_bounds(argument.type)[1])
        limits[argument] = _greatest(partial(fits, argument), top)
    return limits


def _assuming(kernel: Operation, limits: Mapping[SSAValue, int]) -> Footprints:
    return Footprints(kernel, {argument: (0, most) for argument, most in limits.items()})


def _tiles(footprints: Footprints) -> list[Footprint]:
    """Vector loads are left out: they reach past their tiles as a matter of course."""
    found = footprints.of(footprints.root, UB)
    return [each for each in found if each.shape and (each.writes or not enclosing_scope(each.op))]


def _overruns(footprints: Footprints) -> set[tuple[Operation, object]]:
    """Each access with the starts of others that it reaches, and the rows that it runs into."""
    tiles = _tiles(footprints)
    starts = {each.extent[0] for each in tiles if each.bytes} | {shapes.UB_SPAN - 1}
    found: set[tuple[Operation, object]] = set()
    for each in tiles:
        low, high = each.extent
        found |= {(each.op, start) for start in starts if low < start < high}
        found |= {(each.op, rows) for rows in _overlapping_rows(each, footprints)}
    return found


def _overlapping_rows(access: Footprint, footprints: Footprints) -> list[object]:
    shape, scalars = access.shape, footprints.scalars
    assert shape is not None
    length = min(scalars.bounds(each)[1] for each in shape.lengths)
    strides = [rows.stride for rows in shape.rows if not rows.stride.terms]
    loops = [op for op in ancestors(access.op) if is_loop(op) and op in shape.start.terms]
    found: list[object] = [stride for stride in strides if stride.constant < length]
    return found + [loop for loop in loops if footprints.meet(access, access, loop)]


def _greatest(holds: Callable[[int], bool], limit: int) -> int:
    """From `_SMALL` to `limit`. Tiles mostly have a power of two as their size: those go first."""
    low = _SMALL
    while low * 8 <= limit and holds(low * 8):
        low *= 8
    while low * 2 <= limit and holds(low * 2):
        low *= 2
    if low == limit or not holds(low + 1):
        return low
    return low + bisect_left(
        range(low + 1, min(2 * low, limit + 1)), True, key=lambda n: not holds(n)
    )
