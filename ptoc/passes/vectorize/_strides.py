"""Loads and stores of the 32-bit elements that successive iterations of a loop touch."""

from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.memory.addresses import Addresses, varies_in
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import constant_int
from ptoc.dialects.pto.types import MaskType, PtrType, VRegType, element_name
from ptoc.rewrite.edits import Inserter
from ptoc.semantics.accesses import BLOCK

WIDTH = 4
LANES = 64

_ELEMENTS = ("f32", "i32", "ui32")
_INDICES = VRegType(LANES, i32)


class UnsuitableError(Exception):
    """The loop cannot be vectorized."""


@dataclass
class Strides:
    """Writes the body of a new loop, which does iterations `first` to `first + 63` of `loop`."""

    loop: Operation
    trips: SSAValue
    most_trips: int
    addresses: Addresses
    inserter: Inserter
    first: SSAValue

    @cached_property
    def everywhere(self) -> SSAValue:
        return self.inserter.uniform_mask(WIDTH)

    def load(self, pointer: SSAValue, address: Affine) -> SSAValue:
        """Lane t gets the element at `address` in iteration `first + t`."""
        start, stride, vector = self._elements(pointer, address)
        # A whole vector must not reach past the last iteration's element.
        if stride == 1 and self._is_aligned(address) and self._is_whole:
            return self.inserter.pto("pto.vlds", [pointer, self._offset(start, 1)], [vector])[0]
        operands = [pointer, self._indices(start, stride), self._running]
        return self.inserter.pto("pto.vgather2", operands, [vector])[0]

    def store(self, value: SSAValue, pointer: SSAValue, address: Affine) -> None:
        start, stride, vector = self._elements(pointer, address)
        if not stride:
            raise UnsuitableError
        value = self.inserter.view(value, vector)
        if stride == 1 and self._is_aligned(address):
            self.inserter.pto(
                "pto.vsts", [value, pointer, self._offset(start, 1), self._running], []
            )
        else:
            operands = [value, pointer, self._indices(start, stride), self._running]
            self.inserter.pto("pto.vscatter", operands, [])

    def _elements(self, pointer: SSAValue, address: Affine) -> tuple[int, int, Attribute]:
        """The first element's index from `pointer`, the step, and the type of a vector of them."""
        type_, distance = pointer.type, address - self.addresses.of(pointer)
        assert isinstance(type_, PtrType)
        start, stride = distance.constant // WIDTH, distance.terms.get(self.loop, 0) // WIDTH
        if (
            varies_in(pointer, self.loop)
            or element_name(type_.element) not in _ELEMENTS
            or distance.terms.keys() - {self.loop}
            or not distance.is_multiple_of(WIDTH)
            or min(start, stride) < 0
            or start + stride * (self.most_trips + LANES) >= 1 << 29
        ):
            raise UnsuitableError
        return start, stride, VRegType(LANES, type_.element)

    @property
    def _is_whole(self) -> bool:
        return (trips := constant_int(self.trips)) is not None and trips % LANES == 0

    def _is_aligned(self, address: Affine) -> bool:
        return (address - Affine(0, {self.loop: WIDTH})).is_multiple_of(BLOCK)

    @cached_property
    def _running(self) -> SSAValue:
        """The lanes whose iterations exist."""
        if self._is_whole:
            return self.everywhere
        left = self._to_i32(self.inserter.binary(arith.SubiOp, self.trips, self.first))
        return self.inserter.pto("pto.plt_b32", [left], [MaskType(WIDTH), i32])[0]

    def _offset(self, start: int, stride: int) -> SSAValue:
        return self.inserter.plus(self.inserter.times(self.first, stride), start)

    def _to_i32(self, index: SSAValue) -> SSAValue:
        return self.inserter.insert(arith.IndexCastOp(index, i32)).results[0]

    def _indices(self, start: int, stride: int) -> SSAValue:
        emit, integer = self.inserter.pto, self.inserter.integer
        lanes = emit("pto.vci", [integer(0, i32)], [_INDICES])[0]
        steps = emit("pto.vmuls", [lanes, integer(stride, i32), self.everywhere], [_INDICES])[0]
        base = self._to_i32(self._offset(start, stride))
        return emit("pto.vadds", [steps, base, self.everywhere], [_INDICES])[0]
