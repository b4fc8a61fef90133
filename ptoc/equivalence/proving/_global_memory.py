"""GM, whose addresses are symbols and whose buffers may overlap in any way.

BEFORE leaves a history of each byte that it touches, by region and offset. A read gives new
symbols, unless the byte was seen before and no write can have hit it since. AFTER has no memory of
its own: each of its accesses stands for one of BEFORE's. A read gets what that one got, and a
write must write what that one wrote. `_ordering.py` then checks that the order between them is
kept wherever it could matter.

Two accesses that BEFORE leaves unordered are taken not to overlap, as it would race otherwise.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ptoc.equivalence.proving._obstacles import LimitError, MismatchError
from ptoc.equivalence.proving._terms import Growing
from ptoc.equivalence.proving._trace import Edge, Port, Region, Transfer, issued, known_to
from ptoc.semantics.floats import Array

MOST_BYTES = 40 << 20
"""That one stretch moves. Each takes about 30 bytes to remember."""

_PAGE_BITS = 8
_NONE = -1


def may_alias(a: Transfer, b: Transfer, no_alias: bool) -> bool:
    """Whether the two can overlap in a way that their offsets do not show."""
    are_apart = no_alias and None not in (a.argument, b.argument) and a.argument != b.argument
    return a.region != b.region and not are_apart


def overlap(a: Transfer, b: Transfer) -> bool:
    """For two transfers in one region."""
    theirs = np.sort(b.rows)
    first = np.searchsorted(theirs, a.rows - b.length, "right")
    return bool((first < np.searchsorted(theirs, a.rows + a.length)).any())


class Knowledge:
    """Which accesses each port knows to be complete, as a bit for each."""

    def __init__(self) -> None:
        self.ports: dict[Port, int] = defaultdict(int)

    def follow(self, edge: Edge) -> None:
        self.ports[edge.target] |= self._known_to(edge.sources)
        if edge.empties:
            self.ports.update(dict.fromkeys(edge.sources, 0))

    def issue(self, pipe: str, accesses: int) -> int:
        """Gives those that are complete before they start."""
        complete = self._known_to(known_to(pipe))
        self.ports[issued(pipe)] |= accesses
        return complete

    def _known_to(self, ports: frozenset[Port]) -> int:
        known = 0
        for port in ports:
            known |= self.ports[port]
        return known


class History:
    """BEFORE's accesses in one stretch. Each byte has a chain of visits."""

    def __init__(self, no_alias: bool) -> None:
        self._no_alias = no_alias
        self.order = Knowledge()
        self.transfers: list[Transfer] = []
        self._complete: list[int] = []
        """For each transfer, those that are ordered before it."""
        self._writes: list[int] = []
        self._pages: dict[tuple[Region, int], int] = {}
        self.first, self._last = Growing(np.int32), Growing(np.int32)
        """For each byte, a visit."""
        self.cell, self.transfer, self.next = Growing(np.int64), *map(Growing, [np.int32] * 2)
        """For each visit."""
        self.is_write = Growing(np.bool_)
        """For each transfer."""

    def read(self, transfer: Transfer, symbols: Callable[[], int]) -> Array:
        """`symbols` gives the first of those that this read may use."""
        places, kept, spread = self.places(transfer, True)
        number, last = self._add(transfer), self._last.data[places]
        visitors = np.where(last == _NONE, _NONE, self.transfer.data[last])
        cells = self.cell.data[last]
        for visitor in np.unique(visitors).tolist():
            if visitor == _NONE or self._may_change(visitor, number):
                stale = visitors == visitor
                cells[stale] = (
                    symbols() + np.arange(len(transfer.rows) * transfer.length)[kept][stale]
                )
        self._visit(places, cells, number)
        return np.asarray(cells[spread])

    def write(self, transfer: Transfer, cells: Array) -> None:
        places, kept, _ = self.places(transfer, True)
        number = self._add(transfer)
        self._writes.append(number)
        self._visit(places, cells[kept], number)

    def places(
        self, transfer: Transfer, allots: bool
    ) -> tuple[Array, Array | slice, Array | slice]:
        """The number of each distinct byte, or `_NONE` for one that BEFORE is far from.

        Also which of the transfer's bytes those are, the last where rows overlap, and the reverse.
        """
        offsets = (transfer.rows[:, None] + np.arange(transfer.length)).ravel()
        kept: Array | slice = slice(None)
        spread: Array | slice = slice(None)
        if (np.diff(transfer.rows) < transfer.length).any():
            offsets, from_end, back = np.unique(offsets[::-1], True, True)
            kept, spread = len(back) - 1 - from_end, back[::-1]
        pages = offsets >> _PAGE_BITS
        starts = np.flatnonzero(np.diff(pages, prepend=pages[0] - 1))
        keys = [(transfer.region, page) for page in pages[starts].tolist()]
        if allots:
            slots = [self._pages.setdefault(key, len(self._pages)) for key in keys]
            for visits in (self.first, self._last):
                visits.append(_NONE, (len(self._pages) << _PAGE_BITS) - visits.size)
        else:
            slots = [self._pages.get(key, _NONE) for key in keys]
        slot = np.repeat(slots, np.diff(starts, append=len(pages)))
        places = slot << _PAGE_BITS | offsets & ((1 << _PAGE_BITS) - 1)
        return np.maximum(places, _NONE), kept, spread

    def _add(self, transfer: Transfer) -> int:
        if max(self.cell.size, self.first.size // 4) > MOST_BYTES:
            raise LimitError(f"the kernel moves more than {MOST_BYTES >> 20} MiB", transfer.op)
        number = len(self.transfers)
        self.transfers.append(transfer)
        self.is_write.append(transfer.is_write, 1)
        self._complete.append(self.order.issue(transfer.pipe, 1 << number))
        return number

    def _may_change(self, earlier: int, later: int) -> bool:
        """Whether a write that is ordered between the two may alias them."""
        for write in reversed(self._writes):
            if write <= earlier:
                break
            is_between = self._complete[later] >> write & self._complete[write] >> earlier & 1
            if is_between and may_alias(
                self.transfers[write], self.transfers[later], self._no_alias
            ):
                return True
        return False

    def _visit(self, places: Array, cells: Array, number: int) -> None:
        count, last = len(places), self._last.data[places]
        visits = self.cell.size + np.arange(count)
        self.cell.append(cells, count)
        self.transfer.append(number, count)
        self.next.append(_NONE, count)
        is_first = last == _NONE
        self.first.data[places[is_first]] = visits[is_first]
        self.next.data[last[~is_first]] = visits[~is_first]
        self._last.data[places] = visits


class Replay:
    """AFTER's accesses in one stretch, each matched byte by byte with BEFORE's."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._reached = np.full(history.first.size, _NONE, np.int32)
        self._matched = np.zeros(len(history.transfers), np.int64)

    def read(self, transfer: Transfer) -> Array:
        """Takes BEFORE's next read of each byte or, if a write comes first, its last."""
        places, _, spread = self._places(transfer, "reads")
        following = self._following(places)
        visits = np.where(self._are(following, False), following, self._reached[places])
        if not self._are(visits, False).all():
            raise _unmatched(transfer, "reads")
        return np.asarray(self._match(transfer, places, visits)[spread])

    def write(self, transfer: Transfer, cells: Array) -> tuple[Array, Array]:
        """Gives what BEFORE's next write of each byte wrote, and what this one does."""
        places, kept, _ = self._places(transfer, "writes")
        visits = self._following(places)
        while (reads := self._are(visits, False)).any():
            visits[reads] = self._history.next.data[visits[reads]]
        if (visits == _NONE).any():
            raise _unmatched(transfer, "writes")
        return self._match(transfer, places, visits), cells[kept]

    def finish(self) -> None:
        history = self._history
        visitors = history.transfer.data[: history.transfer.size]
        sizes = np.bincount(visitors, minlength=len(history.transfers))
        for transfer, size, matched in zip(history.transfers, sizes, self._matched, strict=True):
            if transfer.is_write and matched != size:
                raise MismatchError("BEFORE writes GM bytes here that AFTER may not", transfer.op)

    def _places(self, transfer: Transfer, verb: str) -> tuple[Array, Array | slice, Array | slice]:
        found = self._history.places(transfer, False)
        if (found[0] == _NONE).any():
            raise _unmatched(transfer, verb)
        return found

    def _following(self, places: Array) -> Array:
        reached, history = self._reached[places], self._history
        return np.where(reached == _NONE, history.first.data[places], history.next.data[reached])

    def _are(self, visits: Array, writes: bool) -> Array:
        is_write = self._history.is_write.data[self._history.transfer.data[visits]]
        return np.asarray((visits != _NONE) & (is_write == writes))

    def _match(self, transfer: Transfer, places: Array, visits: Array) -> Array:
        self._reached[places] = visits
        numbers, counts = np.unique(self._history.transfer.data[visits], return_counts=True)
        self._matched[numbers] += counts
        transfer.matches = [self._history.transfers[number] for number in numbers]
        return np.asarray(self._history.cell.data[visits])


def _unmatched(transfer: Transfer, verb: str) -> MismatchError:
    return MismatchError(f"AFTER {verb} GM bytes here that BEFORE may not", transfer.op)
