"""Turns one lane of a vector, over 64 iterations of a loop, into the 64 lanes of one vector."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, OpResult, SSAValue

from ptoc.analysis.cells import is_mask, is_register, lane_width
from ptoc.analysis.indices import indices_of
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.purity import GATHERS
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import definition
from ptoc.dialects.pto.types import PtrType, VRegType, element_bytes
from ptoc.passes.vectorize._strides import LANES, WIDTH, Strides, UnsuitableError
from ptoc.rewrite.guard import COMBINED_BY
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import CELLS, NOWHERE, Access, CellMap, Lanewise, Move, Reduction

_MOST_COLUMNS = 200


@dataclass
class Columns:
    strides: Strides
    known: Knowledge
    _known: dict[tuple[SSAValue, int], SSAValue] = field(default_factory=dict)
    _asked: int = 0

    def of(self, value: SSAValue, lane: int) -> SSAValue:
        """A vector of the type of `value`. Raises UnsuitableError if there is no way to it."""
        if (value, lane) not in self._known:
            self._asked += 1
            if self._asked > _MOST_COLUMNS or is_mask(value) or lane_width(value) != WIDTH:
                raise UnsuitableError
            self._known[value, lane] = self.strides.inserter.view(
                self._make(value, lane), value.type
            )
        return self._known[value, lane]

    def _make(self, value: SSAValue, lane: int) -> SSAValue:
        op = definition(value)
        if op is None or (
            op.name not in ("pto.vdup", "pto.vbr", "pto.vbitcast") and not self._varies(value)
        ):
            return self._invariant(value, lane)
        assert isinstance(value, OpResult)
        semantics = describe(op)
        if isinstance(semantics, Lanewise):
            return self._lanewise(op, semantics, lane)
        if isinstance(semantics, Move):
            return self._moved(op, semantics, value.index, lane)
        if isinstance(semantics, Reduction):
            return self._reduced(op, semantics, lane)
        if isinstance(semantics, Access) and not semantics.post_update:
            address = self.strides.addresses.start(op, semantics) + _source(
                semantics.places[value.index], lane
            )
            return self.strides.load(op.operands[semantics.pointer], address)
        if op.name in GATHERS:
            return self._gathered(op, lane)
        raise UnsuitableError

    def _varies(self, value: SSAValue) -> bool:
        return varies_in(value, self.strides.loop)

    def _is_active(self, mask: SSAValue, bit: int) -> bool:
        known = self.known.masks.of(mask)
        if (known.ones ^ known.possible) >> bit & 1:
            raise UnsuitableError
        return bool(known.ones >> bit & 1)

    def _zero(self) -> SSAValue:
        inserter = self.strides.inserter
        return inserter.pto("pto.vbr", [inserter.integer(0, i32)], [VRegType(LANES, i32)])[0]

    def _invariant(self, value: SSAValue, lane: int) -> SSAValue:
        if lane or self._varies(value):
            raise UnsuitableError
        operands = [value, self.strides.everywhere]
        return self.strides.inserter.pto("pto.vdup", operands, [value.type], position="LOWEST")[0]

    def _lanewise(self, op: Operation, function: Lanewise, lane: int) -> SSAValue:
        in_place = all(
            (each.width, each.stride) == (WIDTH, WIDTH)
            for each in (*function.inputs, *function.outputs)
        )
        if not in_place or len(op.results) > 1 or len(function.masks) > 1:
            raise UnsuitableError
        if not all(
            self._is_active(op.operands[each.position], WIDTH * lane) for each in function.masks
        ):
            if not function.zeroes_inactive:
                raise UnsuitableError
            return self._zero()
        column = op.clone(clone_name_hints=False)
        column.operands = ()
        column.operands = [self._operand(operand, lane) for operand in op.operands]
        return self.strides.inserter.insert(column).results[0]

    def _operand(self, value: SSAValue, lane: int) -> SSAValue:
        if is_mask(value) and lane_width(value) == WIDTH:
            return self.strides.everywhere
        if is_register(value):
            return self.of(value, lane)
        if (constant := definition(value, "arith.constant")) is not None:
            return self.strides.inserter.insert(constant.clone(clone_name_hints=False)).results[0]
        if self._varies(value):
            raise UnsuitableError
        return value

    def _moved(self, op: Operation, move: Move, result: int, lane: int) -> SSAValue:
        if move.mask is not None and move.mask_bits is not None:
            bits = set(move.mask_bits[WIDTH * lane : WIDTH * (lane + 1)].tolist())
            if not self._is_active(op.operands[move.mask], *bits):
                return (
                    self._zero()
                    if move.otherwise is None
                    else self.of(op.operands[move.otherwise], lane)
                )
        operand, cell = divmod(_source(move.sources[result], lane), CELLS)
        return self.of(op.operands[move.operands[operand]], cell // WIDTH)

    def _reduced(self, op: Operation, reduction: Reduction, lane: int) -> SSAValue:
        """Only where order does not matter, which leaves out float sums and a maximum's index."""
        type_, size = op.results[0].type, LANES // reduction.groups
        if (
            op.name not in COMBINED_BY
            or not reduction.order_free >> WIDTH * lane & 1
            or type_ != op.operands[0].type
            or not self.known.ctrl.spares(reduction)
        ):
            raise UnsuitableError
        members = range(lane * size, (lane + 1) * size)
        parts = [
            self.of(op.operands[0], n)
            for n in members
            if self._is_active(op.operands[1], WIDTH * n)
        ]
        if not parts:
            raise UnsuitableError
        while len(parts) > 1:
            parts = list(self._pair_up(COMBINED_BY[op.name], parts))
        return parts[0]

    def _pair_up(self, name: str, parts: list[SSAValue]) -> Iterator[SSAValue]:
        emit, mask = self.strides.inserter.pto, self.strides.everywhere
        for left, right in zip_longest(parts[::2], parts[1::2]):
            yield left if right is None else emit(name, [left, right, mask], [left.type])[0]

    def _gathered(self, op: Operation, lane: int) -> SSAValue:
        pointer, indices, mask = op.operands
        if not isinstance(pointer.type, PtrType) or element_bytes(pointer.type.element) != WIDTH:
            raise UnsuitableError
        if not self._is_active(mask, WIDTH * lane):
            return self._zero()
        return self.strides.load(
            pointer, self.strides.addresses.of(pointer) + self._index(indices, lane) * WIDTH
        )

    def _index(self, vector: SSAValue, lane: int) -> Affine:
        """One lane of an integer vector, modulo 2**32."""
        found = indices_of(vector, self.known)
        if found is None or len(found.known) != LANES or not found.known[lane]:
            raise UnsuitableError
        terms = (self.strides.addresses.of(each) * n for each, n in found.factors.items())
        return sum(terms, Affine(int(found.offsets[lane])))


def _source(cells: CellMap, lane: int) -> int:
    """Where a lane comes from, if that is one whole, aligned element."""
    first, *rest = cells[WIDTH * lane : WIDTH * (lane + 1)].tolist()
    if first == NOWHERE or first % WIDTH or rest != list(range(first + 1, first + WIDTH)):
        raise UnsuitableError
    return int(first)
