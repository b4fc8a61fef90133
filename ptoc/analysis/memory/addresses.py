"""Which bytes of UB a vector load or store can touch, and whether two of them can meet.

scf.for %i = %c0 to %c256 step %c64
  %v = pto.vlds %p[%i]        # p + 256*loop, for 256 bytes
  pto.vsts %v, %p[%i], %all   # meets that load in the same iteration, and in no other
"""

from collections.abc import Callable
from functools import partial
from math import gcd
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.memory.index_bounds import greatest_lane
from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown, can_reach
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import constant_int
from ptoc.dialects.pto.types import MaskType, PtrType, VRegType, element_bytes
from ptoc.semantics.accesses import BLOCK, mask_bytes
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import ALL_CELLS, CELLS, NOWHERE, Access

_WORD = 1 << 64
_FAR = 1 << 60
_MOST_TRIPS = 1024
INDEXED = {"pto.vgather2": 0, "pto.vgather2_bc": 0, "pto.vscatter": 1}
BLOCK_STRIDED = {"pto.vsldb": 0, "pto.vsstb": 1}
"""Each with the position of its pointer."""
_PREDICATE = {"pto.plds": 0, "pto.psts": 1}

Ranges = Callable[[Unknown], Bounds]


class Footprint(NamedTuple):
    """The bytes from `start` up to `start + size`. Not every one of them need be touched."""

    start: Affine
    size: int


class Addresses(Scalars):
    """`possible(mask)` may give the bits that a mask can have, to narrow masked accesses."""

    def __init__(self, possible: Callable[[SSAValue], int] = lambda mask: ALL_CELLS) -> None:
        super().__init__()
        self._possible = possible
        self._footprints: dict[Operation, Footprint | None] = {}
        self._extents: dict[Operation, Bounds] = {}

    def address(self, pointer: SSAValue, offset: SSAValue) -> Affine:
        """The byte address of `pointer[offset]`."""
        assert isinstance(pointer.type, PtrType)
        return self.of(pointer) + self.of(offset) * element_bytes(pointer.type.element)

    def start(self, op: Operation, access: Access) -> Affine:
        """The address that `access.places` count from."""
        pointer = self.of(op.operands[access.pointer])
        if access.post_update:
            return pointer
        return pointer + self.of(op.operands[access.offset]) * access.unit

    @staticmethod
    def alignment(address: Affine) -> int:
        """The greatest power of two, up to 4096, that is sure to divide `address`."""
        return gcd(4096, address.constant, *address.terms.values())

    def footprint(self, op: Operation) -> Footprint | None:
        """None if `op` may touch anything."""
        if op not in self._footprints:
            self._footprints[op] = self._find_footprint(op)
        return self._footprints[op]

    def extent(self, op: Operation) -> Bounds:
        """From which byte up to which `op` can reach, over all its executions."""
        if op not in self._extents:
            self._extents[op] = (-_FAR, _FAR)
            if (footprint := self.footprint(op)) is not None:
                low, high = self.bounds(footprint.start)
                if low > -_FAR and high + footprint.size < _FAR:
                    self._extents[op] = (low, high + footprint.size)
        return self._extents[op]

    def may_alias(self, first: Operation, second: Operation) -> bool:
        """Within one iteration of every loop that holds both."""
        return self.may_overlap(self.footprint(first), self.footprint(second))

    def may_alias_across(
        self, first: Operation, second: Operation, loop: Operation, distance: int | None = None
    ) -> bool:
        """When `second` runs in a later iteration of `loop`: `distance` later, or any number."""
        one, other = self.footprint(first), self.footprint(second)
        return overlap_later(one, other, loop, self.bounds_of_unknown, distance=distance)

    def may_overlap(self, one: Footprint | None, other: Footprint | None) -> bool:
        return overlap(one, other, self.bounds_of_unknown)

    def _find_footprint(self, op: Operation) -> Footprint | None:
        access = describe(op)
        if isinstance(access, Access):
            return self._of_access(op, access)
        for table, find in (
            (INDEXED, self._of_indexed),
            (BLOCK_STRIDED, self._of_blocks),
            (_PREDICATE, self._of_predicate),
        ):
            if op.name in table and isinstance(op.operands[table[op.name]].type, PtrType):
                return find(op, table[op.name])
        return None

    def _of_access(self, op: Operation, access: Access) -> Footprint:
        start = self.start(op, access)
        if access.mask is None or access.mask_bits is None:
            return Footprint(start, access.size)
        bits = self._possible(op.operands[access.mask])
        if bits & 1 and bits >> int(access.mask_bits[-1]) & 1:
            return Footprint(start, access.size)
        places = [
            place
            for place, bit in zip(access.places[0].tolist(), access.mask_bits.tolist(), strict=True)
            if place != NOWHERE and bits >> bit & 1
        ]
        if not places:
            return Footprint(start, 0)
        return Footprint(start + min(places), max(places) + 1 - min(places))

    def _of_indexed(self, op: Operation, position: int) -> Footprint:
        """Indices are unsigned, so nothing lies below the pointer."""
        pointer, indices, mask = op.operands[position : position + 3]
        assert isinstance(pointer.type, PtrType) and isinstance(indices.type, VRegType)
        width = element_bytes(indices.type.element)
        lanes = CELLS // width
        if isinstance(mask.type, MaskType) and mask.type.width == width:
            lanes = -(-self._possible(mask).bit_length() // width)
        greatest = greatest_lane(indices, lanes, self) if lanes else -1
        count = 1 << (8 * width) if greatest is None else greatest + 1
        return Footprint(self.of(pointer), count * element_bytes(pointer.type.element))

    def _of_blocks(self, op: Operation, position: int) -> Footprint | None:
        pointer, *strides = op.operands[position : position + 3]
        block, repeat = map(constant_int, strides)
        if block is None or repeat is None or min(block, repeat) < 0:
            return None
        post_update = any(isinstance(result.type, PtrType) for result in op.results)
        start = self.of(pointer) + (0 if post_update else repeat * BLOCK)
        return Footprint(start, (7 * block + 1) * BLOCK)

    def _of_predicate(self, op: Operation, position: int) -> Footprint:
        """The offset is in bytes."""
        pointer, offset = op.operands[position : position + 2]
        post_update = any(isinstance(result.type, PtrType) for result in op.results)
        start = self.of(pointer) if post_update else self.of(pointer) + self.of(offset)
        return Footprint(start, mask_bytes(op))


def varies_in(unknown: Unknown, loop: Operation) -> bool:
    """Whether `unknown` can differ between iterations of `loop`."""
    return loop.is_ancestor(unknown if isinstance(unknown, Operation) else unknown.owner)


def overlap(one: Footprint | None, other: Footprint | None, bounds: Ranges) -> bool:
    """Whether the two can share a byte, while each unknown has one value."""
    if one is None or other is None:
        return True
    terms = {} if one.start.terms == other.start.terms else (one.start - other.start).terms
    return _can_meet(one, other, [(c, bounds(unknown)) for unknown, c in terms.items()])


def overlap_later(
    one: Footprint | None,
    other: Footprint | None,
    loop: Unknown,
    bounds: Ranges,
    *,
    varies: Callable[[Unknown], bool] | None = None,
    distance: int | None = None,
    nearest: int = 1,
) -> bool:
    """Whether `other` can touch a byte of `one` in a later iteration of `loop`.

    That is `distance` later, or else at least `nearest`.
    `varies` tells the unknowns that differ between iterations: by default, those inside `loop`.
    """
    first, last = bounds(loop)
    nearest = distance or nearest
    if last - first < nearest:
        return False
    if one is None or other is None:
        return True
    if varies is None:
        assert isinstance(loop, Operation)
        varies = partial(varies_in, loop=loop)
    shared = dict((one.start - other.start).terms)
    drift, stride = shared.pop(loop, 0), other.start.terms.get(loop, 0)
    terms = []
    for sign, footprint in ((1, one), (-1, other)):
        for unknown, coefficient in footprint.start.terms.items():
            if unknown is not loop and varies(unknown):
                shared.pop(unknown, None)
                terms.append((sign * coefficient, bounds(unknown)))
    terms += [(c, bounds(unknown)) for unknown, c in shared.items()]

    def can_meet(low: int, high: int) -> bool:
        """When `one` runs in an iteration from `low` to `high`."""
        later = (-stride, (nearest, distance or last - low))
        if not _can_meet(one, other, [*terms, later, (drift, (low, high))]):
            return False
        # The sum above lets `other` run past the last iteration, the less so the shorter the span.
        if not drift or distance or low == high or last - first > _MOST_TRIPS:
            return True
        return can_meet(low, (low + high) // 2) or can_meet((low + high) // 2 + 1, high)

    return can_meet(first, last - nearest)


def _can_meet(one: Footprint, other: Footprint, terms: list[tuple[int, Bounds]]) -> bool:
    """Whether the starts can be near enough, if their difference has these `terms`."""
    if not one.size or not other.size:
        return False
    gap = one.start.constant - other.start.constant
    least, most = 1 - one.size - gap, other.size - 1 - gap
    if not terms and abs(gap) < _WORD // 2:
        return least <= 0 <= most
    if abs(gap) + sum(abs(c) * max(map(abs, bounds)) for c, bounds in terms) >= _WORD // 2:
        terms = [*terms, (_WORD, (-_WORD, _WORD))]
    return can_reach(terms, (least, most))
