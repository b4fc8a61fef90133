"""Names the bytes that loads read, and finds the load that puts them where a goal wants them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import gcd
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ptoc.analysis.cells import Ids
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.lookups import LOOKUPS, lookup_of
from ptoc.analysis.purity import is_expression
from ptoc.analysis.registers.origins import Origins, Page, origin_numbers
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import blocks_of
from ptoc.dialects.interfaces import is_vector_load, is_vector_store
from ptoc.dialects.pto.type_queries import vreg_of
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.rewrite.edits import unsigned_vector
from ptoc.rewrite.synthesis._goals import ANY
from ptoc.rewrite.synthesis._plans import Address, Plan, Workbench
from ptoc.semantics.describe import describe, describe_form
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, NOWHERE, Access

STORE_REACH = 32
"""No load or store is moved across more stores than this."""

_WIDEST_LOOKUP = 2 * CELLS
"""No load mode reaches further, so a gather that does stays as it is."""
_MOST_LOADS = 128
_FARTHEST = 1 << 24

# Each with the width of the elements that it takes; 0 for any.
_MODES = (
    ("NORM", 0),
    *((f"DINTLV_B{8 * width}", width) for width in (4, 2, 1)),
    *((f"UNPK_B{8 * width}", width) for width in (2, 1)),
    ("UNPK4", 1),
    *((f"BRC_B{8 * width}", width) for width in (4, 2, 1)),
    *((f"E2B_B{8 * width}", width) for width in (4, 2)),
)


class LoadMode(NamedTuple):
    dist: str
    width: int
    access: Access


class _Read(NamedTuple):
    """What one op reads, in bytes from the address that its operands name."""

    places: Sequence[Ids]
    spans: Sequence[tuple[int, int]]
    """From where up to where, in rising order."""
    alignment: int
    shift: SSAValue | None = None

    @staticmethod
    def of(access: Access) -> "_Read":
        return _Read(access.places, [(0, access.size)], access.alignment)


@dataclass(eq=False)
class _Image:
    """Loads of one block at known distances, with no store to any of their bytes among them.

    So a new load of those bytes may stand beside any one of them.
    """

    base: int
    stride: int
    """Whatever the unknowns of its address are, they add a multiple of this to `base`."""
    stores_before: int
    loads: dict[Operation, tuple[int, _Read]] = field(default_factory=dict)
    pages: dict[int, Ids] = field(default_factory=dict)
    source_cell: int = 0

    def covers(self, start: int, size: int) -> bool:
        reached = start
        spans = [
            (at + low, at + high) for at, read in self.loads.values() for low, high in read.spans
        ]
        for low, high in sorted(spans):
            if low <= reached:
                reached = max(reached, high)
        return reached >= start + size

    def is_aligned(self, start: int, alignment: int) -> bool:
        """A load that is there already would fault if it were not aligned."""
        return gcd(self.stride, self.base + start) % alignment == 0 or any(
            read.alignment >= alignment and (start - first) % alignment == 0
            for first, read in self.loads.values()
        )


class LoadedMemory:
    """Groups the loads of some code into images."""

    def __init__(self, known: Knowledge) -> None:
        self._known, self._addresses = known, known.addresses
        self._images: dict[Operation, _Image] = {}
        self._named: set[Operation] = set()
        self._scan_regions(known.root)

    def cells(self, load: Operation, origins: Origins) -> Sequence[Ids] | None:
        """The ids of a load's results."""
        image = self._images.get(load)
        # A lookup is asked about again if its indices or its mask changed.
        if image is None or load in self._named:
            return None
        if load.name in LOOKUPS:
            self._named.add(load)
        start, read = image.loads[load]
        first, last = (start + read.spans[0][0]) // CELLS, (start + read.spans[-1][1] - 1) // CELLS
        for page in range(first, last + 1):
            if page not in image.pages:
                image.source_cell = image.source_cell or origins.new_source()
                source_cells = image.source_cell + page * CELLS + CELL
                image.pages[page] = origins.add(Page(image, page * CELLS), source_cells)
        span = np.concatenate([image.pages[page] for page in range(first, last + 1)])
        skipped = start - first * CELLS
        return [
            np.where(places == NOWHERE, 0, span.take(skipped + places, mode="clip"))
            for places in read.places
        ]

    def adopt(self, load: Operation, address: Address) -> None:
        """Takes in a load that was made from a plan."""
        image, access = self._images[address.beside], describe(load)
        assert isinstance(access, Access)
        image.loads[load] = image.loads[address.beside][0] + address.distance, _Read.of(access)
        self._images[load] = image

    def _scan_regions(self, op: Operation) -> None:
        for block in blocks_of(op):
            self._scan(block)

    def _scan(self, block: Block) -> None:
        images: dict[object, _Image] = {}
        stores: list[Operation] = []
        for op in block.ops:
            if found := self._read_by(op):
                self._add_load(op, *found, images, stores[-STORE_REACH:], len(stores))
            elif is_vector_store(op):
                stores.append(op)
                images = {
                    key: image
                    for key, image in images.items()
                    if len(stores) - image.stores_before <= STORE_REACH
                    and not self._meets(op, image.loads)
                }
            elif not is_vector_load(op) and not is_expression(op):
                images, stores = {}, []
                self._scan_regions(op)

    def _read_by(self, op: Operation) -> tuple[Affine, _Read] | None:
        access = describe(op) if op.name in ("pto.vlds", "pto.vldsx2") else None
        if isinstance(access, Access) and not access.post_update:
            return self._addresses.start(op, access), _Read.of(access)
        lookup = lookup_of(op, self._known) if op.name in LOOKUPS else None
        if lookup is None or not lookup.is_exact:
            return None
        places = np.unique(lookup.places[lookup.places != NOWHERE])
        if places[-1] - places[0] >= _WIDEST_LOOKUP:
            return None
        runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
        spans = [(run.item(0), run.item(-1) + 1) for run in runs]
        return lookup.start, _Read([lookup.places], spans, lookup.alignment, lookup.shift)

    def _add_load(
        self,
        load: Operation,
        start: Affine,
        read: _Read,
        images: dict[object, _Image],
        recent_stores: list[Operation],
        stores_before: int,
    ) -> None:
        """A store from before the image counts too, since it may yet be moved down into it."""
        key = frozenset(start.terms.items())
        image = images.get(key)
        if (
            image is None
            or len(image.loads) >= _MOST_LOADS
            or abs(start.constant - image.base) > _FARTHEST
            or self._meets(load, recent_stores)
        ):
            image = images[key] = _Image(start.constant, gcd(*start.terms.values()), stores_before)
        image.loads[load] = start.constant - image.base, read
        self._images[load] = image

    def _meets(self, op: Operation, others: Iterable[Operation]) -> bool:
        return any(self._addresses.may_alias(op, other) for other in others)


class FittingLoad(NamedTuple):
    """A mode and a place whose `result` would meet a goal, were such a load allowed."""

    image: _Image
    start: int
    mode: LoadMode
    result: int

    def plan(self, bench: Workbench) -> Plan | None:
        """None unless it is aligned, and reads no byte that the kernel does not read."""
        dist, width, access = self.mode
        if (address := _address(self.image, self.start, access, width)) is None:
            return None
        name = "pto.vlds" if len(access.places) == 1 else "pto.vldsx2"
        types = [vreg_of(address.element)] * len(access.places)
        properties = () if dist == "NORM" else (("dist", dist),)
        return bench.step(name, [address], types, properties, result=self.result)


def fitting_loads(goal: Ids, origins: Origins) -> Iterator[FittingLoad]:
    wanted = (goal >= CELLS).nonzero()[0]
    ids, zeros = goal[wanted], (goal != ANY) & (goal < CELLS)
    pages = [origins.of(number * CELLS) for number in origin_numbers(ids)]
    images = {page.image if isinstance(page, Page) else None for page in pages}
    image = images.pop()
    if images or not isinstance(image, _Image) or np.count_nonzero(goal[zeros]):
        return
    source_cells = origins.source_cells[ids] - image.source_cell
    first, last, span = (
        wanted.item(0),
        wanted.item(-1),
        source_cells.item(-1) - source_cells.item(0),
    )
    for mode in load_modes():
        for result, places in enumerate(mode.access.places):
            if places.item(last) - places.item(first) != span:
                continue
            start, taken = source_cells.item(0) - places.item(first), places[wanted]
            misfits = (source_cells - taken != start) | (taken == NOWHERE)
            if not np.count_nonzero(misfits) and not np.count_nonzero(places[zeros] != NOWHERE):
                yield FittingLoad(image, start, mode, result)


def _address(image: _Image, start: int, access: Access, width: int) -> Address | None:
    if not image.covers(start, access.size) or not image.is_aligned(start, access.alignment):
        return None
    for load, (first, its) in image.loads.items():
        overlaps = (
            first + its.spans[0][0] < start + access.size and start < first + its.spans[-1][1]
        )
        if overlaps and load.parent is not None:
            pointer = load.operands[0].type
            assert isinstance(pointer, PtrType)
            element = pointer.element
            if width not in (0, element_bytes(element)):
                element = unsigned_vector(width).element
            if (start - first) % element_bytes(element) == 0:
                return Address(load, start - first, element, its.shift)
    return None


@cache
def load_modes() -> list[LoadMode]:
    modes = []
    for dist, width in _MODES:
        vector = unsigned_vector(width or 1)
        pair = dist.startswith("DINTLV")
        operands: tuple[Attribute, ...] = (PtrType(vector.element, "ub"), IndexType())
        name = "pto.vldsx2" if pair else "pto.vlds"
        access = describe_form(name, operands, (vector,) * (1 + pair), (("dist", dist),))
        assert isinstance(access, Access)
        modes.append(LoadMode(dist, width, access))
    return modes
