"""The bytes of UB and GM that each op of a kernel may and must read and write.

pto.copy_gm_to_ubuf %x, %tile, ...     # may read 16 rows of %x, and must write bytes 0-4095 of UB
scf.for %i = %c0 to %n step %c64       # may write 4*%n bytes from %out on, and must
  pto.vsts %v, %out[%i], %tail

An op that is not understood may touch every byte of the memories that its effects name.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from ptoc.analysis.cells import to_flags
from ptoc.analysis.entry import is_entry
from ptoc.analysis.flow import STRUCTURED
from ptoc.analysis.memory import shapes
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.memory.shapes import ALL_BYTES, Placed, Rows, Shape
from ptoc.analysis.memory.tails import TailMasks, Tails
from ptoc.analysis.registers.demand import DemandedBytes
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.scalars.affine import Affine, Bounds
from ptoc.analysis.scalars.inequalities import Inequalities
from ptoc.analysis.structure import (
    SCOPES,
    blocks_of,
    constant_int,
    enclosing_scope,
    walk,
)
from ptoc.dialects.interfaces import effects_of, is_pure
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.copies import (
    Amount,
    Copy,
    Level,
    Registers,
    copy_of,
    loop_register,
    register_levels,
)
from ptoc.semantics.describe import describe
from ptoc.semantics.flags import Signal, sync_of
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, NOWHERE, Access

UB, GM = "ub", "gm"

_SCALAR_POINTERS = {
    **dict.fromkeys(("pto.load_scalar", "pto.store_scalar", "pto.load", "pto.store"), 0),
    "pto.ld_dev": 0,
    "pto.st_dev": 1,
}
_MOST_PADDING = 255


@dataclass(eq=False)
class Footprint:
    """What one op reads, or what it writes, in one memory."""

    op: Operation
    space: str
    writes: bool
    pointer: int | None = None
    """The operand that the address counts from."""
    shape: Shape | None = None
    """Holds every byte that one execution touches. None if that may be any byte."""
    sure: Shape | None = None
    """Bytes that every execution writes."""
    scalars: Inequalities = field(default_factory=Inequalities, repr=False)

    @cached_property
    def bytes(self) -> int:
        """The bytes of UB that any execution may touch."""
        if self.shape is None:
            return ALL_BYTES
        return shapes.spread(self.shape, self.scalars, lambda unknown: True).bytes

    @cached_property
    def extent(self) -> Bounds:
        return shapes.extent(self.bytes)


class Footprints:
    """Of the ops in one function. `assumed` gives ranges for its arguments."""

    def __init__(self, root: Operation, assumed: Mapping[SSAValue, Bounds] | None = None) -> None:
        self.root, self.scalars = root, Inequalities(assumed)
        self._tails = TailMasks(self.scalars)
        self._within: dict[Operation, list[Footprint]] = {}
        self._masks: dict[Operation, KnownMasks] = {}
        self._demand: dict[Operation, DemandedBytes] = {}

    def of(self, op: Operation, space: str | None = None) -> list[Footprint]:
        """Of `op` and of the ops inside it, in program order."""
        if op not in self._within:
            if op is self.root or op.name in STRUCTURED or op.name in SCOPES:
                inner = (each for block in blocks_of(op) for each in block.ops)
                self._within[op] = [found for each in inner for found in self.of(each)]
            else:
                self._within[op] = [] if is_pure(op) else list(self._find(op))
        found = self._within[op]
        return found if space is None else [each for each in found if each.space == space]

    def may_read(self, op: Operation) -> int:
        """The bytes of UB whose contents can matter to `op`, or to an op inside it."""
        found = 0
        for read in self.of(op, UB):
            if not read.writes:
                found |= self.spread(self.needed(read)).bytes
        return found

    def may_write(self, op: Operation) -> int:
        found = 0
        for each in self.of(op, UB):
            found |= each.bytes if each.writes else 0
        return found

    def must_write(self, op: Operation) -> int:
        """The bytes of UB that every execution of `op` writes."""
        found = 0
        for each in self.of(op, UB):
            placed = self.filled(each, op)
            found |= 0 if placed.frame else placed.bytes
        return found

    def spread(self, shape: Shape | None, *, in_one_execution: bool = False) -> Placed:
        if shape is None:
            return Placed(ALL_BYTES)
        return shapes.spread(shape, self.scalars, lambda unknown: not in_one_execution)

    def filled(self, write: Footprint, top: Operation) -> Placed:
        """The bytes that `write` is sure to write in one execution of `top`, which holds it."""
        loops = _loops_up_to(write.op, top)
        if write.sure is None or loops is None:
            return Placed(0)
        return shapes.fill(write.sure, self.scalars, loops)

    def filled_shape(self, write: Footprint, top: Operation) -> Shape | None:
        """The same in terms of run-time values."""
        loops, shape = _loops_up_to(write.op, top), write.sure
        for loop in loops or ():
            shape = shape and shapes.over_loop(shape, loop, self.scalars)
        return None if loops is None else shape

    def needed(self, read: Footprint) -> Shape | None:
        """The part of a read that can reach memory: a load's other lanes are masked off."""
        load = describe(read.op)
        if read.shape is None or not isinstance(load, Access):
            return read.shape
        unit = enclosing_scope(read.op) or self.root
        if unit not in self._demand:
            self._demand[unit] = DemandedBytes(unit)
        registers = [read.op.results[index] for index in load.registers]
        pattern = _pattern(load, tuple(map(self._demand[unit].of, registers)))
        tails = frozenset.intersection(*map(self._tails.demanded, registers))
        return _masked(read.shape.start, load, pattern, tails)

    def meet(
        self,
        first: Footprint,
        second: Footprint,
        across: Operation | None = None,
        *,
        no_alias: bool = False,
    ) -> bool:
        """Whether the two can touch one byte in the same iteration of every loop around both.

        Given `across`, `second` runs in a later iteration of that loop instead. `no_alias` says
        that distinct GM arguments do not overlap.
        """
        if first.space != second.space:
            return False
        if first.space == UB:
            (low, high), (other_low, other_high) = first.extent, second.extent
            if high <= other_low or other_high <= low or not first.bytes & second.bytes:
                return False
        elif no_alias and self.in_distinct_arguments(first, second):
            return False
        if first.shape is None or second.shape is None:
            return True
        return shapes.meet(first.shape, second.shape, self.scalars, across)

    def in_distinct_arguments(self, first: Footprint, second: Footprint) -> bool:
        one, other = self.argument(first), self.argument(second)
        return one is not None and other is not None and one is not other

    def argument(self, footprint: Footprint) -> SSAValue | None:
        """The function's pointer argument that the address is an offset from."""
        if footprint.pointer is None:
            return None
        value = footprint.op.operands[footprint.pointer]
        while isinstance(owner := value.owner, Operation):
            if owner.name not in ("pto.addptr", "pto.castptr"):
                return None
            value = owner.operands[0]
        assert isinstance(value, BlockArgument)
        is_argument = value.block is self.root.regions[0].first_block
        return value if is_argument and isinstance(value.type, PtrType) else None

    def levels(self, op: Operation, copy: Copy) -> tuple[Level, ...] | None:
        """The loops of a copy, with those that the loop registers add; None if not known."""
        if copy.registers is None:
            return copy.levels
        if (registers := self._registers.get(op, {})) is None:
            return None
        added = register_levels(registers, copy.registers)
        added = tuple(each for each in added if self._amount(each.trips) != Affine(1))
        return copy.levels + added if all(each.source_stride.values for each in added) else None

    def _find(self, op: Operation) -> Iterator[Footprint]:
        sync, access = sync_of(op), describe(op)
        if op.name == "pto.mem_bar" or not (sync is None or isinstance(sync, Signal)):
            return
        if isinstance(access, Access):
            yield self._of_register(op, access)
        elif (copy := copy_of(op)) and all(_is_pointer(each) for each in op.operands[:2]):
            yield from self._of_copy(op, copy)
        elif (at := _SCALAR_POINTERS.get(op.name)) is not None and _is_pointer(op.operands[at]):
            yield self._of_scalar(op, at)
        else:
            yield from self._of_other(op)

    def _new(
        self, op: Operation, writes: bool, at: int, shape: Shape | None, sure: Shape | None = None
    ) -> Footprint:
        space = _pointer_type(op.operands[at]).space
        return Footprint(op, space, writes, at, shape, sure if writes else None, self.scalars)

    def _masks_around(self, op: Operation) -> KnownMasks:
        unit = enclosing_scope(op) or self.root
        if unit not in self._masks:
            self._masks[unit] = KnownMasks(unit)
        return self._masks[unit]

    def _of_register(self, op: Operation, access: Access) -> Footprint:
        start = self.scalars.of(op.operands[access.pointer])
        if not access.post_update:
            start += self.scalars.of(op.operands[access.offset]) * access.unit
        whole = Shape(start, (Affine(access.size),))
        if access.mask is None:
            return self._new(op, access.is_store, access.pointer, whole, whole)
        mask = op.operands[access.mask]
        if (tail := self._tails.exactly(mask)) and _fills_lanes(access, tail.width):
            shape = _masked(start, access, (1 << access.size) - 1, frozenset([tail]))
            return self._new(op, True, access.pointer, shape, shape)
        ones, possible = (_stored(access, bits) for bits in self._masks_around(op).of(mask))
        shape = _masked(start, access, possible, self._tails.at_most(mask))
        return self._new(op, True, access.pointer, shape, _masked(start, access, ones, frozenset()))

    def _of_scalar(self, op: Operation, at: int) -> Footprint:
        pointer, offset = op.operands[at : at + 2]
        width = element_bytes(_pointer_type(pointer).element)
        start = self.scalars.of(pointer) + self.scalars.of(offset) * width
        shape = Shape(start, (Affine(width),))
        return self._new(op, not op.results, at, shape, shape)

    def _of_copy(self, op: Operation, copy: Copy) -> Iterator[Footprint]:
        levels = self.levels(op, copy)
        if levels is None:
            yield from (self._new(op, bool(at), at, None) for at in (0, 1))
            return
        length = self._amount(copy.length)
        counts = [self._amount(level.trips) for level in levels]
        for at, pointer in enumerate((copy.source, copy.target)):
            rows = tuple(
                Rows(self._amount(level[at + 1]), count)
                for level, count in zip(levels, counts, strict=True)
                if count != Affine(1)
            )
            shape = Shape(self.scalars.of(pointer), (length,), rows)
            if len(rows) == 1 and rows[0].stride == length and not length.terms:
                shape = Shape(shape.start, (rows[0].span * length.constant,))
            if at and (padding := self._padding(copy)):
                padded = Shape(shape.start, (length + padding,), rows)
                yield self._new(op, True, at, padded)
            else:
                yield self._new(op, bool(at), at, shape, shape)

    def _amount(self, amount: Amount) -> Affine:
        return sum(map(self.scalars.exact, amount.values), Affine()) * amount.unit

    def _padding(self, copy: Copy) -> int:
        """The most bytes that padding adds to a row."""
        if copy.padding is None or constant_int(copy.padding.enabled) == 0:
            return 0
        counts = (constant_int(each) for each in copy.padding[:2] if each is not None)
        elements = sum(_MOST_PADDING if count is None else count & 0xFF for count in counts)
        return elements * element_bytes(_pointer_type(copy.target).element) + BLOCK - 1

    def _of_other(self, op: Operation) -> Iterator[Footprint]:
        effects = effects_of(op)
        pointers = [at for at, operand in enumerate(op.operands) if _is_pointer(operand)]
        for writes, spaces in ((False, effects.reads), (True, effects.writes)):
            for space in (UB, GM):
                if space not in spaces:
                    continue
                found = None
                if space == UB and len(pointers) == 1 and GM not in spaces:
                    addresses = Addresses(lambda mask: self._masks_around(op).of(mask).possible)
                    found = addresses.footprint(op)
                if found is None:
                    yield Footprint(op, space, writes, scalars=self.scalars)
                    continue
                pointer = op.operands[pointers[0]]
                start = self.scalars.of(pointer) + (found.start - addresses.of(pointer))
                yield self._new(op, writes, pointers[0], Shape(start, (Affine(found.size),)))

    @cached_property
    def _registers(self) -> dict[Operation, Registers | None]:
        """The loop registers at each op, where any is set; None where they are not known."""
        found: dict[Operation, Registers | None] = {}
        known = isinstance(self.root, FuncOp) and is_entry(self.root)
        if not known or any(map(_sets_loop_registers, walk(self.root))):
            _follow_registers(self.root, {} if known else None, found)
        return found


def _sets_loop_registers(op: Operation) -> bool:
    if op.name in STRUCTURED or op.name in SCOPES or op.name == "pto.mem_bar" or sync_of(op):
        return False
    return "dma" in effects_of(op).writes


def _follow_registers(
    parent: Operation, state: Registers | None, found: dict[Operation, Registers | None]
) -> Registers | None:
    """Gives what holds after `parent`, each of whose blocks may run any number of times."""
    while True:
        after = state
        for block in blocks_of(parent):
            current = state
            for op in block.ops:
                found[op] = current
                if op.name in STRUCTURED:
                    current = _follow_registers(op, current, found)
                elif current is not None and _sets_loop_registers(op):
                    current = _after_setting(op, current)
            after = _common(after, current)
        if after == state or (isinstance(parent, FuncOp) and len(blocks_of(parent)) == 1):
            return after
        state = after


def _after_setting(op: Operation, state: Registers) -> Registers | None:
    if name := loop_register(op):
        if name.startswith("loop_size") and all(constant_int(each) == 1 for each in op.operands):
            return {key: values for key, values in state.items() if key != name}
        return state | {name: tuple(op.operands)}
    if copy := copy_of(op):
        # One with loops of its own leaves the sizes at 1, and the strides changed.
        return state if copy.registers else None if state else {}
    return None if op.regions or "ub" in effects_of(op).writes else state


def _common(one: Registers | None, other: Registers | None) -> Registers | None:
    """Strides do not count while the sizes are 1, so paths may differ in them: they go."""
    if one is None or other is None:
        return None
    if one == other:
        return one
    if any(name.startswith("loop_size") for name in (*one, *other)):
        return None
    return {name: values for name, values in one.items() if other.get(name) == values}


def _loops_up_to(op: Operation, top: Operation) -> list[Operation] | None:
    """The loops around `op` within `top`, innermost first; None if a branch can skip `op`."""
    loops = []
    while op is not top:
        parent = op.parent_op()
        assert parent is not None
        if (op := parent).name == "scf.for":
            loops.append(op)
        elif op.name not in SCOPES:
            return None
    return loops


def _is_pointer(value: SSAValue) -> bool:
    return type(value.type) is PtrType


def _pointer_type(value: SSAValue) -> PtrType:
    assert isinstance(value.type, PtrType)
    return value.type


def _masked(start: Affine, access: Access, pattern: int, tails: Tails) -> Shape:
    """The bytes of `pattern` that hold cells of all the `tails`."""
    lengths = [Affine(pattern.bit_length())]
    for tail in tails:
        if unit := _bytes_per_lane(access, tail.width):
            lengths.append(tail.lanes * unit)
    fixed = min(each.constant for each in lengths if not each.terms)
    is_solid = not pattern & (pattern + 1)
    varying = (each for each in lengths if each.terms)
    return Shape(start, (Affine(fixed), *varying), (), -1 if is_solid else pattern)


@cache
def _pattern(access: Access, cells: tuple[int, ...]) -> int:
    """The bytes of the footprint that hold these cells of each register."""
    found: set[int] = set()
    for places, chosen in zip(access.places, cells, strict=True):
        found.update(places[to_flags(chosen)].tolist())
    return sum(1 << place for place in found - {NOWHERE})


@cache
def _stored(store: Access, mask: int) -> int:
    assert store.mask_bits is not None
    cells = np.flatnonzero(to_flags(mask)[store.mask_bits]).tolist()
    return _pattern(store, (sum(1 << cell for cell in cells),))


@cache
def _bytes_per_lane(access: Access, width: int) -> int:
    """If lane i of `width` cells lies within bytes i*n to (i+1)*n of the footprint, n; else 0."""
    unit, lane = access.size * width // CELLS, CELL // width
    if not unit or (access.mask_bits is not None and (access.mask_bits // width != lane).any()):
        return 0
    in_order = all(((at == NOWHERE) | (at // unit == lane)).all() for at in access.places)
    return unit if in_order else 0


@cache
def _fills_lanes(store: Access, width: int) -> bool:
    """Whether a `plt` of lanes of `width` cells lets through a run of bytes with no gaps."""
    lanes = sum(1 << cell for cell in range(0, CELLS, width))
    return bool(_bytes_per_lane(store, width)) and _stored(store, lanes) == (1 << store.size) - 1
