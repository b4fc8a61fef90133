"""Which cells of an op's operands decide given cells of its result, under this run's masks.

%sum = vadd %a, %b, PAT_VL8     # all of %sum demands lanes 0 to 7 of %a and %b
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np

from ptoc.dialects.pto.types import MaskType, VRegType
from ptoc.semantics.floats import Array
from ptoc.semantics.form import CELL, Form, lane_cells, lane_starts
from ptoc.semantics.kinds import CELLS, NOWHERE, Lanewise, Move, Reduction, Semantics, Whole

_REMEMBERED = 64
"""Answers for each form of op. A loop asks the same few questions again and again."""

Demand = Array
"""A row for each operand, with a bool for each cell."""


def to_bits(cells: Array) -> int:
    return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")


def to_cells(bits: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(CELLS // 8, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").view(np.bool_)


class Transfer:
    """Carries demand from the results of one form of op back to its operands."""

    def __init__(self, semantics: Semantics, form: Form) -> None:
        self._semantics, self._form = semantics, form
        self.registers = [
            position
            for position, type_ in enumerate(form.operands)
            if isinstance(type_, VRegType | MaskType)
        ]
        """The positions of the operands that are registers."""
        permutes = isinstance(semantics, Whole) and semantics.permutes
        self._steering = [
            position
            for position, type_ in enumerate(form.operands)
            if isinstance(type_, MaskType) or (permutes and position)
        ]
        self._is_logic = (
            isinstance(semantics, Lanewise)
            and semantics.bytewise
            and isinstance(form.results[0], MaskType)
        )
        self.back: Callable[[tuple[Any, ...], int, int], list[int]] = lru_cache(_REMEMBERED)(
            self._back
        )
        """From a `steering`, a result's number and its cells, to the cells of each register."""

    def steering(self, operands: Sequence[Any], loaded: Sequence[object]) -> tuple[Any, ...]:
        """All that the answer depends on. `loaded` says which registers come from loads."""
        values = [
            value.tobytes() if isinstance(value := operands[position], np.ndarray) else value
            for position in self._steering
        ]
        if self._is_logic:
            values.append(tuple(map(bool, loaded)))
        return tuple(values)

    def _back(self, steering: tuple[Any, ...], result: int, bits: int) -> list[int]:
        op, form, wanted = self._semantics, self._form, to_cells(bits)
        values = {
            position: _restored(value, form.operands[position])
            for position, value in zip(self._steering, steering, strict=False)
        }
        demand = np.zeros((len(form.operands), CELLS), np.bool_)
        if isinstance(op, Move):
            _through_move(op, values, result, wanted, demand)
        elif isinstance(op, Lanewise) and self._is_logic:
            _through_mask_logic(op, values, steering[-1], wanted, demand)
        elif isinstance(op, Lanewise):
            _through_lanes(op, values, result, wanted, demand)
        elif isinstance(op, Reduction):
            _through_reduction(op, values, wanted, demand)
        else:
            assert isinstance(op, Whole)
            _through_whole(op, form, values, wanted, demand)
        return [to_bits(demand[position]) for position in self.registers]


transfer_of = lru_cache(1 << 10)(Transfer)


def _restored(value: Any, type_: object) -> Any:
    if not isinstance(value, bytes):
        return value
    return np.frombuffer(value, np.bool_ if isinstance(type_, MaskType) else np.uint8)


def _through_move(
    op: Move, values: dict[int, Any], result: int, wanted: Array, demand: Demand
) -> None:
    if op.mask is not None and op.mask_bits is not None:
        active = values[op.mask][op.mask_bits]
        demand[op.mask, op.mask_bits[wanted]] = True
        if op.otherwise is not None:
            demand[op.otherwise] = wanted & ~active
        wanted = wanted & active
    sources = op.sources[result][wanted]
    operands, cells = np.divmod(sources[sources != NOWHERE], CELLS)
    demand[np.take(op.operands, operands), cells] = True


def _through_lanes(
    op: Lanewise, values: dict[int, Any], result: int, wanted: Array, demand: Demand
) -> None:
    cells_of = partial(lane_cells, count=op.count)
    output = next(lanes for lanes in op.outputs if lanes.position == result)
    by_lane = wanted[cells_of(output)]
    lanes = by_lane.any(axis=1)
    active = np.full(op.count, not op.masks)
    for mask in op.masks:
        demand[mask.position, cells_of(mask)[lanes]] = True
        active |= values[mask.position][cells_of(mask)[:, 0]]
    if op.merges is not None:
        kept = op.inputs[op.merges]
        demand[kept.position, cells_of(kept)[lanes]] = True
    lanes &= active
    for each in op.inputs:
        cells = cells_of(each)
        if op.bytewise:
            demand[each.position, cells[by_lane & lanes[:, None]]] = True
        elif op.copies is not None and not op.reads_ctrl:
            for byte, source in enumerate(op.copies):
                if source != NOWHERE:
                    demand[each.position, cells[by_lane[:, byte] & lanes, source]] = True
        else:
            demand[each.position, cells[lanes]] = True


def _through_mask_logic(
    op: Lanewise, values: dict[int, Any], loaded: Sequence[bool], wanted: Array, demand: Demand
) -> None:
    """An operand does not matter where the others settle the result, as a false one of `pand` does.

    Operands are left out one at a time, those from loads first, while the rest still settle it.
    """
    gate, inputs = op.masks[0].position, [lanes.position for lanes in op.inputs]

    def outcome(masks: Sequence[Array]) -> Array:
        return np.asarray(op.function(*(masks[each] for each in inputs)) & masks[gate])

    actual = [values[position] for position in range(len(demand))]
    result = outcome(actual)
    demand[:] = wanted
    for position in sorted(range(len(demand)), key=lambda each: not loaded[each]):
        demand[position] = False
        for flips in product((False, True), repeat=len(demand)):
            free = zip(actual, flips, ~demand, strict=True)
            changes = outcome([mask ^ (is_free & flip) for mask, flip, is_free in free]) != result
            demand[position] |= wanted & changes


def _through_reduction(
    op: Reduction, values: dict[int, Any], wanted: Array, demand: Demand
) -> None:
    groups = np.isin(np.arange(op.groups), op.group_of[wanted])
    lanes, mask_bits = groups.repeat(op.count // op.groups), lane_cells(op.mask, op.count)[:, 0]
    demand[:] = True
    demand[[op.data.position, op.mask.position]] = False
    demand[op.mask.position, mask_bits[lanes]] = True
    lanes &= values[op.mask.position][mask_bits]
    demand[op.data.position, lane_cells(op.data, op.count)[lanes]] = True


def _through_whole(
    op: Whole, form: Form, values: dict[int, Any], wanted: Array, demand: Demand
) -> None:
    demand[:] = True
    if not isinstance(form.operands[0], VRegType):
        return
    starts = lane_starts(form.operand(0).width)
    for position, type_ in enumerate(form.operands):
        if isinstance(type_, MaskType):
            demand[position] = starts == CELL
            demand[0] &= values[position][starts]
    if not op.permutes:
        return
    others = [values[position] for position in range(1, len(form.operands))]
    sources = op.function(CELL.astype(np.uint8), *others)[0]
    is_copied = op.function(np.ones(CELLS, np.uint8), *others)[0] != 0
    demand[0] = np.isin(CELL, sources[wanted & is_copied])
    if form.name != "vsqz":
        # An index or a mask bit steers its own lane alone.
        demand[1:] &= np.isin(starts, starts[wanted])
