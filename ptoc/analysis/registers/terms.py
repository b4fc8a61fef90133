"""What each cell of each register holds, as an id that shuffles and merges leave alone.

%p0 = pto.vcvt %x, %all {part = "P0"}   # byte 4i holds vcvt(lane i of %x), the rest zero
%p1 = pto.vcvt %x, %all {part = "P1"}   # byte 4i+1 holds that same term
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Ids, is_mask, is_register, lane_width, to_flags, vector_element
from ptoc.analysis.flow import arguments_of
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.registers.holders import Holders
from ptoc.analysis.registers.identities import UNKNOWN, simplify
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.origins import Computed, Function, Opaque, Origins, Tail, latest
from ptoc.analysis.scalars.constants import constant_lane, constant_scalar
from ptoc.analysis.scalars.integers import TAIL_OPS, Scalars
from ptoc.analysis.structure import definition, walk
from ptoc.dialects.interfaces import is_view, traits_of
from ptoc.dialects.pto.types import VRegType
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe, properties_of
from ptoc.semantics.evaluate import evaluate
from ptoc.semantics.form import CELL, dense, lane_cells, lane_starts, mask_lanes
from ptoc.semantics.kinds import CELLS, NOWHERE, Lanewise, Move, Reduction, Whole

LoadedCells = Callable[[Operation, Origins], Sequence[Ids] | None]
"""Gives a load's results the ids of the memory that they came from."""


class Terms:
    """The ids of the cells of every register inside `root`."""

    def __init__(
        self, root: Operation, masks: KnownMasks, ctrl: Ctrl, loaded: LoadedCells | None = None
    ) -> None:
        self.origins, self.holders, self.scalars = Origins(), Holders(), Scalars()
        self._masks, self.ctrl, self._loaded = masks, ctrl, loaded
        self._cells: dict[SSAValue, Ids] = {}
        self._opaque: dict[SSAValue, Ids] = {}
        self._tails: dict[SSAValue, Ids] = {}
        self._functions: dict[Hashable, Function] = {}
        self._transparent: set[Operation] = set()
        self.is_revised = False
        """Whether an op was taken in twice. If not, undoing edits leaves the terms true."""
        for op in walk(root):
            self.update(op)

    def of(self, value: SSAValue) -> Ids:
        if value not in self._cells:
            self._record(value, self._unexplained(value))
        return self._cells[value]

    def is_transparent(self, op: Operation) -> bool:
        """Whether the ids of the results of `op` say all that it does."""
        return op in self._transparent

    def update(self, op: Operation) -> bool:
        """Takes in an op that is new, or whose operands changed. True if its results changed."""
        if op.regions:
            for value in filter(is_register, (*arguments_of(op), *op.results)):
                self.of(value)
            return False
        registers = list(filter(is_register, op.results))
        if not registers:
            return False
        self.is_revised |= registers[0] in self._cells
        found = self._explain(op)
        if found is None:
            self._transparent.discard(op)
            found = [self._partly_explained(op, value) for value in registers]
        else:
            self._transparent.add(op)
        changes = [self._record(*pair) for pair in zip(registers, found, strict=True)]
        return any(changes)

    def tail(self, count: SSAValue, width: int) -> Ids:
        """The mask that `plt` gives."""
        if count not in self._tails:
            self._tails[count] = self.origins.add(Tail(count))
        low, high = self.scalars.value_bounds(count)
        bits, lane = self._tails[count], CELL // width
        if low >= 0:
            bits = np.where(low > CELL, 1, np.where(high > CELL, bits, 0))
        return np.where(CELL % width == 0, bits[lane], 0)

    def _record(self, value: SSAValue, cells: Ids) -> bool:
        if (old := self._cells.get(value)) is not None:
            if old.tobytes() == cells.tobytes():
                return False
            self.holders.remove(value, old)
        self._cells[value] = cells
        self.holders.add(value, cells)
        return True

    def _unexplained(self, value: SSAValue) -> Ids:
        if value not in self._opaque:
            self._opaque[value] = self.origins.add(Opaque(value))
        cells = self._opaque[value]
        if is_mask(value) and not (isinstance(value.owner, Operation) and not value.owner.regions):
            ones, possible = map(to_flags, self._masks.of(value))
            return np.where(ones, 1, np.where(possible, cells, 0))
        return cells

    def _partly_explained(self, op: Operation, value: SSAValue) -> Ids:
        cells, semantics = self._unexplained(value), describe(op)
        if isinstance(semantics, Reduction):
            return np.where(semantics.group_of == NOWHERE, 0, cells)
        if op.name in GATHERS and lane_width(value) == lane_width(op.operands[2]):
            guards = self.of(op.operands[2])[lane_starts(lane_width(value))]
            self.origins.guards[cells] = guards
            return np.where(guards == 0, 0, cells)
        if op.name == "pto.vsldb" and value is op.results[0]:
            is_loaded = self.of(op.operands[3]).reshape(-1, BLOCK).any(axis=1)
            return np.where(is_loaded.repeat(BLOCK), cells, 0)
        return cells

    def _explain(self, op: Operation) -> Sequence[Ids] | None:
        semantics = describe(op)
        if isinstance(semantics, Move):
            if semantics.otherwise is not None:
                width = 1 if is_mask(op.results[0]) else lane_width(op.results[0])
                return [self._lanewise(op, selection(width))]
            return self._move(op, semantics)
        if isinstance(semantics, Lanewise):
            return [self._lanewise(op, semantics)] if self._is_plain(op, semantics) else None
        if isinstance(semantics, Reduction):
            return self._empty_reduction(op, semantics)
        if isinstance(semantics, Whole):
            return self._whole(op)
        if op.name in GATHERS and not self.of(op.operands[2]).any():
            return [np.zeros(CELLS, np.int64)]
        return self._loaded(op, self.origins) if self._loaded else None

    def _move(self, op: Operation, move: Move) -> list[Ids] | None:
        if is_view(op):
            return [self.of(op.operands[0])]
        # NOWHERE picks the zero at the end.
        joined = np.concatenate([*(self.of(op.operands[at]) for at in move.operands), [0]])
        moved = [joined[sources] for sources in move.sources]
        if move.mask is None:
            return moved
        bits = self.of(op.operands[move.mask])[move.mask_bits]
        return [cells * bits for cells in moved] if latest(bits) <= 1 else None

    def _whole(self, op: Operation) -> list[Ids] | None:
        if op.name in TAIL_OPS:
            return [self.tail(op.operands[0], lane_width(op.results[0]))]
        if op.name == "pto.vselr":
            width, indices = lane_width(op.results[0]), self.of(op.operands[1])
            lanes = indices[::width]
            if lanes.max() >= CELLS // width or np.count_nonzero(indices) > np.count_nonzero(lanes):
                return None
            return [self.of(op.operands[0])[lanes.repeat(width) * width + CELL % width]]
        if any(map(is_register, op.operands)) or not _is_exact(op):
            return None
        return self._evaluate(op)

    def _empty_reduction(self, op: Operation, reduction: Reduction) -> list[Ids] | None:
        if self.of(op.operands[reduction.mask.position])[:: reduction.mask.stride].any():
            return None
        accumulates = reduction.data.position > 0
        return [self.of(op.operands[0])] if accumulates else self._evaluate(op)

    def _evaluate(self, op: Operation) -> list[Ids] | None:
        """Runs `op` with whatever is not constant in its registers taken as zero."""
        if not self.ctrl.spares(describe(op)):
            return None
        operands: list[Any] = []
        for operand in op.operands:
            if is_register(operand):
                cells = self.of(operand)
                known = np.where(cells < CELLS, cells, 0)
                operands.append(known.astype(np.bool_ if is_mask(operand) else np.uint8))
            elif (scalar := constant_scalar(operand)) is not None:
                operands.append(scalar)
            else:
                return None
        return [result.astype(np.int64) for result in evaluate(op, operands)]

    def _is_plain(self, op: Operation, semantics: Lanewise) -> bool:
        if len(op.results) > 1 or (semantics.reads_ctrl and self.ctrl is Ctrl.VARYING):
            return False
        counter = definition(op.operands[0], "pto.vci") if op.name == "pto.vadds" else None
        if counter is not None and constant_scalar(counter.operands[0]) == 0:
            # This form works around a fault in the vendor's toolchain, and must stay as it is.
            return False
        return semantics.zeroes_inactive or all(
            (self.of(op.operands[mask.position])[:: mask.stride] == 1).all()
            for mask in semantics.masks
        )

    def _lanewise(self, op: Operation, semantics: Lanewise) -> Ids:
        count, output = semantics.count, lane_cells(semantics.outputs[0], semantics.count)
        columns = [
            self.of(op.operands[lanes.position])[lane_cells(lanes, count)]
            for lanes in (*semantics.inputs, *semantics.masks)
        ]
        arguments = np.concatenate(columns, axis=1) if columns else np.zeros((count, 1), np.int64)
        lanes = self._simplified(op, semantics, columns)
        if lanes is None:
            lanes = np.full(output.shape, UNKNOWN)
        bits = arguments[:, arguments.shape[1] - len(semantics.masks) :]
        if np.count_nonzero(bits != 1):
            lanes = np.where((bits == 1).all(axis=1, keepdims=True) | (lanes == 0), lanes, UNKNOWN)
            lanes[~bits.any(axis=1)] = 0
        if np.count_nonzero(arguments[:, 0] < CELLS):
            constant = (arguments < CELLS).all(axis=1) & (lanes == UNKNOWN).any(axis=1)
            if np.count_nonzero(constant) and _is_exact(op) and (folded := self._evaluate(op)):
                lanes[constant] = folded[0][output[constant]]
        if np.count_nonzero(lanes == UNKNOWN):
            self._name_lanes(Computed(self._function(op, semantics), semantics, arguments, lanes))
        cells = np.zeros(CELLS, np.int64)
        cells[output] = lanes
        return cells

    def _simplified(self, op: Operation, semantics: Lanewise, columns: list[Ids]) -> Ids | None:
        if not self.ctrl.spares(semantics):
            return None
        if semantics.copies:
            copies = np.array(semantics.copies)
            return np.where(copies == NOWHERE, 0, columns[0][:, copies])
        if traits_of(op).selects:
            first, second, bit = columns
            same = (first == second) | ((second == 0) & (self.origins.guards[first] == bit))
            return np.where((bit == 1) | same, first, np.where(bit == 0, second, UNKNOWN))
        if len(semantics.inputs) + len(semantics.scalars) != 2:
            return None
        element = vector_element(op.operands[0])
        if not semantics.scalars:
            return simplify(op, element, columns[0], columns[1])
        scalar = op.operands[semantics.scalars[0]]
        if element is None or (lane := constant_lane(scalar, element, op)) is None:
            return None
        second = np.broadcast_to(lane.view(np.uint8), columns[0].shape)
        return simplify(op, element, columns[0], second)

    def _function(self, op: Operation, semantics: Lanewise) -> Function:
        scalars = {at: value for at, value in enumerate(op.operands) if not is_register(value)}
        key = (op.name, semantics.key, *map(_scalar_key, scalars.values()))
        if key not in self._functions:
            types = tuple(op.operand_types), op.results[0].type
            self._functions[key] = Function(op.name, *types, properties_of(op), scalars)
        return self._functions[key]

    def _name_lanes(self, origin: Computed) -> None:
        """Fills the unknown cells with the ids that these terms have, or are given now."""
        semantics, arguments = origin.semantics, np.ascontiguousarray(origin.arguments)
        output = lane_cells(semantics.outputs[0], semantics.count)
        keys = arguments.view(f"V{arguments.strides[0]}").ravel().tolist()
        fresh = self.origins.next_ids()[output[:, 0]].tolist()
        firsts = np.fromiter(
            map(origin.function.lanes.setdefault, keys, fresh), np.int64, len(keys)
        )
        within = np.arange(output.shape[1])
        np.copyto(origin.lanes, firsts[:, None] + within, where=origin.lanes == UNKNOWN)
        if latest(firsts) < fresh[0]:
            return
        source_cells = np.full(CELLS, -1)
        data = self.origins.source_cells[
            arguments[:, : sum(lanes.width for lanes in semantics.inputs)]
        ]
        if data.size and not np.count_nonzero(data[:, 0] < 0):
            source_cells[output] = data[:, :1] + within
        elif data.size:
            first = data[np.arange(len(data)), (data >= 0).argmax(axis=1), None]
            source_cells[output] = np.where(first >= 0, first + within, -1)
        ids = self.origins.add(origin, source_cells)
        if len(semantics.masks) == 1:
            self.origins.guards[ids[output]] = arguments[:, -1:]


@cache
def selection(width: int) -> Lanewise:
    """`vsel` as a function of three inputs, which is what it is under a run-time mask."""
    inputs = (dense(0, width), dense(1, width), mask_lanes(2, width))
    return Lanewise(
        lambda a, b, bit: np.where(bit, a, b), width, CELLS // width, inputs, (dense(0, width),)
    )


def _is_exact(op: Operation) -> bool:
    """On floats, ptoc does not assume that its arithmetic is the device's to the last bit."""
    if traits_of(op).exact:
        return True
    vectors = [each for each in (*op.operand_types, *op.result_types) if isinstance(each, VRegType)]
    return op.name != "pto.vdiv" and all(isinstance(each.element, IntegerType) for each in vectors)


def _scalar_key(value: SSAValue) -> Hashable:
    """By bits, since 0.0 equals -0.0."""
    number = constant_scalar(value)
    if number is None:
        return value
    return value.type, number if isinstance(number, int) else number.tobytes()
