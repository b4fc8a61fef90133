"""Chooses addresses for a kernel's buffers, so that reuse makes as few pipes wait as it can.

A buffer that is transferred gets room of its own, in one or more slots. The others keep their
places relative to each other wherever one vecscope uses both, so its barriers still hold.
"""

from collections.abc import Mapping
from itertools import combinations
from math import prod
from typing import NamedTuple

from xdsl.utils.disjoint_set import DisjointSet

from ptoc.analysis.memory.buffers import Buffer, buffers_of
from ptoc.analysis.memory.shapes import byte_range, repeat
from ptoc.analysis.memory.tasks import Body, Node, Tasks
from ptoc.analysis.scalars.affine import Bounds
from ptoc.analysis.scalars.integers import Scalars
from ptoc.semantics.accesses import BLOCK

_BANK_ROW = 256
"""One access fills a row of one bank in each group, and the next row is in the other bank."""
_PERIOD = 2 * _BANK_ROW
_MANY_RUNS = 32


class Placement(NamedTuple):
    buffer: Buffer
    shift: int
    """Of its first slot, in bytes."""
    slots: int = 1

    @property
    def stride(self) -> int:
        low, high = self.buffer.extent
        return -((low // BLOCK * BLOCK - high) // _PERIOD) * _PERIOD

    @property
    def bytes(self) -> int:
        """All that it takes up, with any gaps inside a buffer that moves."""
        if not self.shift and self.slots == 1:
            return self.buffer.bytes
        low, high = self.buffer.extent
        return repeat(byte_range(low + self.shift, high + self.shift), self.stride, self.slots)


Layout = list[Placement]


class Planner:
    def __init__(self, tasks: Tasks, capacity: int) -> None:
        self._capacity = capacity
        self.runs = {body: _runs(body, tasks.footprints.scalars) for body in tasks.bodies}
        self.buffers = [each for each in buffers_of(tasks) if each.bytes]
        self.transferred = [b for b in self.buffers if b.is_transferred and not b.pinned]
        """Those that gain from room of their own, and can be given it."""
        self._spans: dict[Node, Bounds] = {}
        self._number(tasks.root, 0)
        self._overlapping = [
            (one, other)
            for one, other in combinations(self.buffers, 2)
            if _overlap(one.extent, other.extent) and not {*one.tasks}.isdisjoint(other.tasks)
        ]

    def plan(self, wanted: Mapping[Buffer, int]) -> Layout | None:
        """Gives each of `wanted` room for up to so many slots: first those that run most often."""
        if (found := self.fit(wanted)) is not None:
            return found
        granted: dict[Buffer, int] = {}
        order = sorted(wanted, key=lambda each: (-self.runs[each.home], _size(each)))
        for slots in range(1, max(wanted.values()) + 1):
            for buffer in order:
                is_next = granted.get(buffer, 0) == slots - 1 < wanted[buffer]
                if is_next and (layout := self.fit(granted | {buffer: slots})) is not None:
                    granted[buffer], found = slots, layout
        return found

    def fit(self, own: Mapping[Buffer, int]) -> Layout | None:
        """With room of their own for all of `own`, in so many slots each; None if there is none."""
        groups = self._groups(own)
        for is_generous, compacts in ((True, False), (False, False), (True, True), (False, True)):
            fixed = [each for each in groups if each.pinned or not compacts]
            layout = [Placement(each, 0) for each in fixed]
            ranges = {each: self._live(each) for each in groups}
            ranges |= {each: self._busy(each, is_generous) for each in own}
            moving = [Placement(each, 0, own.get(each, 1)) for each in ranges if each not in fixed]
            for each in sorted(moving, key=lambda each: -each.stride * each.slots):
                rivals = [p for p in layout if _overlap(ranges[p.buffer], ranges[each.buffer])]
                if (placed := self._first_fit(each, rivals)) is None:
                    break
                layout.append(placed)
            else:
                return layout
        return None

    def _groups(self, own: Mapping[Buffer, int]) -> list[Buffer]:
        sets = DisjointSet([each for each in self.buffers if each not in own])
        for one, other in self._overlapping:
            if one not in own and other not in own:
                sets.union(one, other)
        members: dict[Buffer, list[Buffer]] = {}
        for buffer in (each for each in self.buffers if each not in own):
            members.setdefault(sets.find(buffer), []).append(buffer)
        return [each[0] if len(each) == 1 else Buffer.joining(each) for each in members.values()]

    def _first_fit(self, wanted: Placement, rivals: list[Placement]) -> Placement | None:
        taken = 0
        for each in rivals:
            taken |= each.bytes
        low, high = wanted.buffer.extent
        size = (wanted.slots - 1) * wanted.stride + high - low
        if not taken & byte_range(low, low + size) and low + size <= self._capacity:
            return wanted
        for bank in (_other_bank(wanted.buffer, rivals), None):
            if (start := _free_row(taken, size + low % BLOCK, self._capacity, bank)) is not None:
                return wanted._replace(shift=start - low // BLOCK * BLOCK)
        return None

    def _number(self, body: Body, count: int) -> int:
        for node in body.nodes:
            start, count = count, count + 1
            for inner in node.bodies:
                count = self._number(inner, count)
            self._spans[node] = start, count
        return count

    def _live(self, buffer: Buffer) -> Bounds:
        first, last = buffer.live_range
        return self._spans[first][0] if first else -1, self._spans[last][1]

    def _busy(self, buffer: Buffer, is_generous: bool) -> Bounds:
        """A pipe that runs ahead uses a buffer before it is live in program order."""
        if is_generous:
            return -1, len(self._spans)
        low, high = self._live(buffer)
        for body in buffer.home.chain:
            if body.is_loop and body.owner:
                start, end = self._spans[body.owner]
                low, high = min(low, start), max(high, end)
        return low, high


def _runs(body: Body, scalars: Scalars) -> int:
    """Roughly how often `body` runs."""
    trips = (scalars.trips(each.owner.op) for each in body.chain if each.owner and each.is_loop)
    return prod(most if least == most else min(most, _MANY_RUNS) for least, most in trips)


def _size(buffer: Buffer) -> int:
    return buffer.extent[1] - buffer.extent[0]


def _overlap(one: Bounds, other: Bounds) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _other_bank(buffer: Buffer, placed: list[Placement]) -> int | None:
    """Two loads in one cycle need different banks, so keep clear of what is read beside it."""
    blocks = {each.op.parent for each in buffer.accesses if not each.writes}
    for other, shift, _ in reversed(placed):
        if any(not each.writes and each.op.parent in blocks for each in other.accesses):
            return 1 - (other.extent[0] + shift) // _BANK_ROW % 2
    return None


def _free_row(taken: int, size: int, capacity: int, bank: int | None) -> int | None:
    """The first, in `bank` if that is given, from which `size` bytes are free."""
    step, start = (_BANK_ROW, 0) if bank is None else (_PERIOD, bank * _BANK_ROW)
    while in_the_way := taken & byte_range(start, start + size):
        start += -((start - in_the_way.bit_length()) // step) * step
    return start if start + size <= capacity else None
