"""Finds the bytes of each vector load that can reach memory.

A load takes 256 bytes even of a narrower tile. What it reads beyond the tile is harmless while
masks keep it from every store, so a hazard of a load counts only on the other bytes. The ops that
work on loaded values are noted as they run, and at the end of the vecscope demand flows back
through them from the stores.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import ref

import numpy as np
from xdsl.ir import Operation

from ptoc.interpreter.hazards.demand import Transfer, to_cells
from ptoc.interpreter.hazards.memory import VectorLoad
from ptoc.semantics.floats import Array
from ptoc.semantics.kinds import ALL_CELLS, NOWHERE, CellMap

_MOST_STEPS = 1 << 17
"""It bounds the notes of one vecscope. After so many, the registers in use count as stored."""

Wanted = dict[Operation, int]
"""For each op that takes some of a register to memory, those cells."""


class Taken(NamedTuple):
    """Some bytes of a load, numbered in the order that it reads them."""

    indices: Array
    run: tuple[int, int] | None
    """The first, and one past the last, if there is no gap."""


class Layout:
    """Where a load puts its bytes: for each register and cell, the number of one, or NOWHERE."""

    def __init__(self, *places: CellMap) -> None:
        self._places = places

    @lru_cache(maxsize=1 << 10)  # noqa: B019
    def taken(self, cells: tuple[int, ...]) -> Taken:
        """The bytes behind so many cells of each register."""
        parts = [places[to_cells(bits)] for places, bits in zip(self._places, cells, strict=True)]
        indices = np.unique(np.concatenate(parts))
        indices = indices[indices != NOWHERE]
        if not len(indices):
            return Taken(indices, (0, 0))
        first, stop = int(indices[0]), int(indices[-1]) + 1
        return Taken(indices, (first, stop) if stop - first == len(indices) else None)


class _Register:
    __slots__ = ("cells", "contents", "wanted")

    def __init__(self, contents: Array) -> None:
        self.contents: Array | None = contents
        """Held so that its id stays its own."""
        self.cells = 0
        self.wanted: Wanted = {}

    def want(self, store: Operation, cells: int) -> None:
        if new := cells & ~self.cells:
            self.cells |= new
            self.wanted[store] = self.wanted.get(store, 0) | new


class Outcome(NamedTuple):
    """What became of one load."""

    load: VectorLoad
    layout: Layout
    registers: Sequence[_Register]

    def taken(self) -> Taken:
        return self.layout.taken(tuple([register.cells for register in self.registers]))

    def by_store(self) -> Iterator[tuple[Operation, Taken]]:
        for store in {store: None for register in self.registers for store in register.wanted}:
            cells = tuple(register.wanted.get(store, 0) for register in self.registers)
            yield store, self.layout.taken(cells)


class RegisterFlow:
    def __init__(self) -> None:
        self.tracked: dict[int, _Register] = {}
        """The registers that come from loads, by the id of their contents."""
        self._steps: list[tuple[Transfer, Any, Sequence[_Register | None], list[_Register]]] = []
        self._loads: list[Outcome] = []

    @property
    def is_full(self) -> bool:
        return len(self.tracked) > _MOST_STEPS

    def loaded(self, load: VectorLoad, layout: Layout, results: Sequence[Array]) -> None:
        self._loads.append(Outcome(load, layout, self._track(results)))

    def computed(self, transfer: Transfer, operands: Sequence[Any], results: Sequence[Any]) -> None:
        tracked = self.tracked
        inputs = [tracked.get(id(operands[position])) for position in transfer.registers]
        # A bitcast gives its operand itself.
        if any(inputs) and id(results[0]) not in tracked:
            steering = transfer.steering(operands, inputs)
            self._steps.append((transfer, steering, inputs, self._track(results)))

    def stored(self, op: Operation, register: Array, cells: int = ALL_CELLS) -> None:
        """Those cells go to memory, or decide which bytes of it `op` touches."""
        if known := self.tracked.get(id(register)):
            known.want(op, cells)

    def finish(self, unfinished: Operation | None = None) -> list[Outcome]:
        """Gives the loads so far, and forgets them.

        If their vecscope goes on, `unfinished` is the op that runs. It is taken to store every
        register that something still holds.
        """
        if unfinished:
            self._want_all_held(unfinished)
        for transfer, steering, inputs, outputs in reversed(self._steps):
            for number, output in enumerate(outputs):
                for store, cells in output.wanted.items():
                    demands = transfer.back(steering, number, cells)
                    for register, demand in zip(inputs, demands, strict=True):
                        if register:
                            register.want(store, demand)
        loads = self._loads
        self.tracked, self._steps, self._loads = {}, [], []
        return loads

    def _track(self, results: Sequence[Array]) -> list[_Register]:
        registers = []
        for contents in results:
            self.tracked[id(contents)] = register = _Register(contents)
            registers.append(register)
        return registers

    def _want_all_held(self, op: Operation) -> None:
        for register in reversed(self.tracked.values()):
            contents, register.contents = ref(register.contents), None
            if contents() is not None:
                register.want(op, ALL_CELLS)
