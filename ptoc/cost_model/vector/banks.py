"""Bank conflicts in UB, from the addresses of an access.

UB is rows of 32-byte blocks. Neighbouring blocks lie in different groups, and a group has two
banks. It serves two reads from different banks in a cycle, or one write. Gathers and scatters go
by 8-byte words, of which each subbank serves one in a cycle.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import gcd
from random import Random
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue

from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.structure import constant_int
from ptoc.cost_model.scalars import Known, Sample, is_integer, sources_of
from ptoc.cost_model.vector.program import USUAL_CLASH
from ptoc.dialects.pto.types import PtrType, VRegType, element_bytes
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import CELLS, Access
from ptoc.target.tables import OpTiming, VectorCore

# The position of each one's pointer. Its indices or its stride come next.
_INDEXED = {"pto.vgather2": 0, "pto.vgather2_bc": 0, "pto.vscatter": 1}
_STRIDED = {"pto.vsldb": 0, "pto.vsstb": 1}
_PATTERNED = {**_INDEXED, **_STRIDED, "pto.vgatherb": 0}
# These add a scalar to every index, which moves all lanes alike.
_OFFSETTING = ("pto.vadds", "pto.vci")

_BLOCKS = CELLS // BLOCK
_BANKS_IN_GROUP = 2
_WORD = 8
_WRITE_UNIT = 4
"""A scatter that writes less than this must read it first."""
_RANDOM_DRAWS = 16


def has_pattern(op: Operation) -> bool:
    """Whether the time of `op` depends on its indices or its stride."""
    return op.name in _PATTERNED


def pattern_inputs(accesses: Sequence[Operation], scope: Operation) -> set[SSAValue]:
    """The integers from outside `scope` that the patterns of `accesses` depend on."""
    work = [value for op in accesses for value in (_steering(op), op.operands[-1])]
    seen: set[SSAValue] = set()
    while work:
        if (value := work.pop()) not in seen:
            seen.add(value)
            if scope.is_ancestor(value.owner):
                offsets = isinstance(value, OpResult) and value.op.name in _OFFSETTING
                work += [each for each in sources_of(value) if not (offsets and is_integer(each))]
    return {value for value in seen if is_integer(value) and not scope.is_ancestor(value.owner)}


def _steering(op: Operation) -> SSAValue:
    return op.operands[_PATTERNED[op.name] + 1]


class Patterns(Sample):
    """Times accesses by their indices, strides and masks on one trip of their loops."""

    def __init__(self, known: Known, core: VectorCore) -> None:
        super().__init__(known, {})
        self._core = core

    def operands(self, op: Operation) -> list[Any]:
        """An offset that is not known counts as zero."""
        values = super().operands(op)
        for position, operand in enumerate(op.operands):
            if values[position] is None:
                if op.name in _OFFSETTING and is_integer(operand):
                    values[position] = 0
                elif op.name == "pto.vadd" and _is_broadcast(operand):
                    values[position] = np.zeros(CELLS, np.uint8)
        return values

    def timing(self, op: Operation, row: OpTiming) -> tuple[OpTiming, str]:
        """`row` as the conflicts of `op` change it, and what was assumed, if anything."""
        steering, mask = self.of(_steering(op)), self.of(op.operands[-1])
        mask = np.ones(CELLS, np.bool_) if mask is None else mask
        if op.name in _INDEXED:
            return self._indexed(op, row, steering, mask)
        if steering is None:
            return row, f"the blocks of {op.name} are not known; assumed in different banks"
        if op.name in _STRIDED:
            blocks = np.flatnonzero(mask.reshape(_BLOCKS, BLOCK).any(axis=1)) * steering
        else:
            blocks = steering.view(np.uint32)[:_BLOCKS][mask[: 4 * _BLOCKS : 4]] // BLOCK
        places = self._core.bank_groups * (1 if row.port == "store" else _BANKS_IN_GROUP)
        cycles = max(Counter(block % places for block in set(blocks.tolist())).values(), default=1)
        if cycles == 1:
            return row, ""
        if op.name == "pto.vsstb" and (twice := self._core.ops.get("vsstb.even_stride")):
            return _retimed(row, twice.latency + cycles - 2, -(-twice.interval * cycles // 2)), ""
        # A load that conflicts keeps all of UB's ports.
        interval = cycles if row.port == "store" else cycles * self._core.ub_ports
        return _retimed(row, row.latency + cycles - 1, max(row.interval, interval)), ""

    def _indexed(
        self, op: Operation, row: OpTiming, indices: Any, mask: Any
    ) -> tuple[OpTiming, str]:
        pointer, vector = op.operands[_INDEXED[op.name]].type, _steering(op).type
        if not isinstance(pointer, PtrType) or not isinstance(vector, VRegType):
            return row, ""
        width = element_bytes(vector.element)
        shape = (element_bytes(pointer.element), row.port == "store", self._core)
        active, assumption = mask[::width], ""
        if indices is None:
            cycles = _random_cycles(int(active.sum()), *shape)
            assumption = f"the indices of {op.name} are not known; assumed random"
        else:
            cycles = _subbank_cycles(tuple(indices.view(f"u{width}")[active].tolist()), *shape)
        in_row = _subbank_cycles(tuple(range(0, 2 * len(active), 2)), *shape)
        latency = max(1, row.latency - in_row) + cycles
        return _retimed(row, latency, max(1, round(row.interval * cycles / in_row))), assumption


def _is_broadcast(value: SSAValue) -> bool:
    return isinstance(value, OpResult) and value.op.name in ("pto.vbr", "pto.vdup")


@lru_cache(maxsize=1024)
def _retimed(row: OpTiming, latency: int, interval: int) -> OpTiming:
    """Equal timings must be one object, as programs that hold them are compared."""
    return replace(row, latency=latency, interval=interval)


@lru_cache(maxsize=1024)
def _subbank_cycles(indices: tuple[int, ...], width: int, writes: bool, core: VectorCore) -> int:
    """The time of the busiest subbank. Lanes that fall into one word go together."""
    starts = {index * width for index in indices}
    filled = Counter(start // _WRITE_UNIT for start in starts)
    costs = dict.fromkeys((start // _WORD for start in starts), 1)
    for unit, elements in filled.items():
        if writes and elements * width < _WRITE_UNIT:
            costs[unit * _WRITE_UNIT // _WORD] = core.partial_write_cycles
    subbanks: Counter[int] = Counter()
    for word, cost in costs.items():
        subbanks[word % core.subbanks] += cost
    return max(subbanks.values(), default=1)


@cache
def _random_cycles(lanes: int, width: int, writes: bool, core: VectorCore) -> int:
    random = Random(0)
    draws = (tuple(random.sample(range(1 << 16), lanes)) for _ in range(_RANDOM_DRAWS))
    return round(sum(_subbank_cycles(draw, width, writes, core) for draw in draws) / _RANDOM_DRAWS)


class _Place(NamedTuple):
    """Where an access lies, as far as banks go."""

    start: Affine
    blocks: tuple[int, ...]
    """Counted from `start`."""


def clashes(loop: Operation, addresses: Addresses, core: VectorCore) -> dict[Operation, float]:
    """For the loads of a loop's body, the chance of sharing a bank with one of its stores.

    Loads run some iterations ahead of stores, so any iteration may meet any other.
    """
    banks = core.bank_groups * _BANKS_IN_GROUP
    places = list(_places(loop, addresses, banks * BLOCK))
    stores = Counter(place for _, is_store, place in places if is_store)
    chances: dict[_Place, float] = {}
    for place in {place for _, is_store, place in places if stores and not is_store}:
        total = sum(n * _chance(place, store, loop, banks) for store, n in stores.items())
        chances[place] = total / stores.total()
    return {op: chances[place] for op, is_store, place in places if stores and not is_store}


def _places(
    loop: Operation, addresses: Addresses, row: int
) -> Iterator[tuple[Operation, bool, _Place]]:
    for op in loop.regions[0].block.ops:
        if op.name in _STRIDED:
            stride, footprint = constant_int(_steering(op)), addresses.footprint(op)
            if stride is None or footprint is None:
                continue
            is_store, start = op.name == "pto.vsstb", footprint.start
            blocks = tuple(block * stride for block in range(_BLOCKS))
        elif op.name.startswith(("pto.vld", "pto.vst")) and isinstance(
            access := describe(op), Access
        ):
            is_store, start = access.is_store, addresses.start(op, access)
            blocks = tuple(range(-(-access.size // BLOCK)))
        else:
            continue
        yield op, is_store, _Place(Affine(start.constant % row, start.terms), blocks)


def _chance(load: _Place, store: _Place, loop: Operation, banks: int) -> float:
    apart = load.start - store.start
    steps = (place.start.terms.get(loop, 0) for place in (load, store))
    grain = gcd(banks * BLOCK, *steps, *apart.terms.values())
    # A load of the same address on every trip was measured to cost no more than others.
    if grain < BLOCK or loop not in load.start.terms:
        return USUAL_CLASH
    written = {block % banks for block in store.blocks}
    shifts = range(apart.constant % grain // BLOCK, banks, grain // BLOCK)
    meetings = sum(any((shift + b) % banks in written for b in load.blocks) for shift in shifts)
    return meetings / len(shifts)
