"""Which cells of its operands one op needs, for given cells of its results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ptoc.analysis.cells import Flags, to_flags, to_set
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.registers.masks import MaskBits
from ptoc.semantics.form import lane_cells
from ptoc.semantics.kinds import (
    ALL_CELLS,
    CELLS,
    NOWHERE,
    Access,
    CellMap,
    Lanewise,
    Move,
    Reduction,
    Semantics,
)

Need = tuple[int, int]
"""An operand's position, and a set of its cells."""
Needs = Sequence[Need]


@lru_cache(maxsize=1 << 13)
def needs_of(
    semantics: Semantics,
    wanted: tuple[int, ...],
    registers: tuple[tuple[int, MaskBits | None], ...],
    ctrl: Ctrl,
) -> Needs:
    """`wanted` has a set for each result. `registers` are positions, with the bits of a mask."""
    op = _Op(wanted, {at: bits for at, bits in registers if bits is not None}, ctrl)
    everything = [(at, ALL_CELLS) for at, _ in registers]
    if isinstance(semantics, Access) and semantics.is_store:
        return tuple(op.store(semantics))
    if not any(wanted):
        return ()
    if isinstance(semantics, Move):
        return tuple(op.move(semantics))
    if isinstance(semantics, Lanewise):
        return tuple(op.lanewise(semantics))
    if isinstance(semantics, Reduction):
        by_lane = dict(op.reduction(semantics))
        return (*by_lane.items(), *(need for need in everything if need[0] not in by_lane))
    return tuple(everything)


@dataclass
class _Op:
    wanted: tuple[int, ...]
    masks: dict[int, MaskBits]
    ctrl: Ctrl

    def _possible(self, position: int) -> Flags:
        return to_flags(self.masks[position].possible)

    def store(self, store: Access) -> Iterator[Need]:
        for position, places in zip(store.registers, store.places, strict=True):
            written = places != NOWHERE
            if store.mask is not None and store.mask_bits is not None:
                yield store.mask, _set_of(store.mask_bits[written])
                written = written & self._possible(store.mask)[store.mask_bits]
            yield position, to_set(written)
        if store.mask is None:
            # The hardware ignores this mask, but a rewrite has no reason to bet on that.
            yield from ((position, ALL_CELLS) for position in self.masks)

    def move(self, move: Move) -> Iterator[Need]:
        taken = np.zeros(CELLS * len(move.operands) + 1, np.bool_)
        for wanted, sources in zip(map(to_flags, self.wanted), move.sources, strict=True):
            if move.mask is not None and move.mask_bits is not None:
                yield move.mask, _set_of(move.mask_bits[wanted])
                if move.otherwise is not None:
                    ones = to_flags(self.masks[move.mask].ones)
                    yield move.otherwise, to_set(wanted & ~ones[move.mask_bits])
                wanted = wanted & self._possible(move.mask)[move.mask_bits]
            # NOWHERE lands in the spare last entry.
            taken[sources[wanted]] = True
        for index, position in enumerate(move.operands):
            yield position, to_set(taken[index * CELLS : (index + 1) * CELLS])

    def lanewise(self, function: Lanewise) -> Iterator[Need]:
        count = function.count
        wanted = [
            to_flags(self.wanted[lanes.position])[lane_cells(lanes, count)]
            for lanes in function.outputs
        ]
        lanes_wanted = np.hstack(wanted).any(axis=1)
        active = np.full(count, not (function.masks and function.zeroes_inactive))
        for mask in function.masks:
            bits = lane_cells(mask, count)[:, 0]
            yield mask.position, _set_of(bits[lanes_wanted])
            active |= self._possible(mask.position)[bits]
        for lanes in function.inputs:
            cells = lane_cells(lanes, count)
            needed = lanes_wanted & active
            if function.bytewise:
                needed = wanted[0] & active[:, None]
            elif function.copies and self.ctrl.spares(function):
                copies = np.array(function.copies)
                needed = wanted[0][:, copies != NOWHERE] & active[:, None]
                cells = cells[:, copies[copies != NOWHERE]]
            yield lanes.position, _set_of(cells[needed])

    def reduction(self, reduction: Reduction) -> Iterator[Need]:
        groups = np.zeros(reduction.groups + 1, np.bool_)
        groups[reduction.group_of[to_flags(self.wanted[0])]] = True
        wanted = groups[:-1].repeat(reduction.count // reduction.groups)
        data, mask = reduction.data, reduction.mask
        bits = lane_cells(mask, reduction.count)[:, 0]
        active = wanted & self._possible(mask.position)[bits]
        yield mask.position, _set_of(bits[wanted])
        yield data.position, _set_of(lane_cells(data, reduction.count)[active])


def _set_of(cells: CellMap) -> int:
    flags = np.zeros(CELLS, np.bool_)
    flags[cells] = True
    return to_set(flags)
