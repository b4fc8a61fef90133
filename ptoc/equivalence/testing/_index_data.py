"""Finds the input bytes that a kernel uses as indices or counts, and fills them in range."""

import numpy as np
from xdsl.ir import Operation

from ptoc.dialects.pto.types import REGISTER_BYTES, PtrType
from ptoc.equivalence.testing._origins import Origins, place_of
from ptoc.equivalence.testing._steering import COUNT, Steering
from ptoc.interpreter.arrays import bytes_of
from ptoc.interpreter.hazards.memory import Memory
from ptoc.semantics.floats import Array

UB = -1
"""Stands for the initial UB, where other numbers are arguments."""

_WIDEST_SPAN = 1024
_FURTHEST_BYTE = 1 << 28


class IndexData:
    def __init__(self, steering: Steering) -> None:
        self._steering = steering
        self._elements: dict[tuple[int, int, int], Array] = {}
        """By input, element width and step: the elements that steer."""

    def watcher(self) -> Origins:
        """Learns from the run that it observes."""
        return _Watcher(self)

    def extent(self) -> int:
        """Grows whenever something is learnt."""
        return sum(map(len, self._elements.values())) + len(self._steering.steps)

    def inputs(self) -> set[int]:
        return {input_ for input_, _, _ in self._elements}

    def fill(
        self, input_: int, array: Array, random: np.random.Generator, count: int, cautious: bool
    ) -> None:
        """Counts become small multiples of `count`, and indices distinct within a register."""
        for (owner, width, step), elements in self._elements.items():
            if owner != input_:
                continue
            words = bytes_of(array)[: array.nbytes // width * width].view(f"u{width}")
            elements = elements[elements < len(words)]
            if step == COUNT:
                values = count * random.choice((1,) if cautious else (1, 1, 2, 3), len(elements))
            else:
                lanes = REGISTER_BYTES // width
                span = int(np.clip(len(elements), lanes, lanes if cautious else _WIDEST_SPAN))
                span = min(span, 1 << 8 * width)
                values = np.resize(random.permutation(span), len(elements)) * step
            words[elements] = values.astype(words.dtype)

    def learn(self, op: Operation, memory: Memory, addresses: Array, origins: Origins) -> None:
        role = self._steering.loaded_by(op)
        if role is None:
            return
        width, step = role
        sources = origins.at(place_of(memory), addresses)
        for origin in np.unique(sources[sources < 0]):
            if store := origins.store(int(origin)):
                stored = (value for value in store.operands if not isinstance(value.type, PtrType))
                self._steering.add(stored, step or 1)
        for (space, key), initial in origins.initial_bytes(sources).items():
            if space == "ub" or (space == "gm" and key[0] >= 0):
                slot = (key[0] if space == "gm" else UB, width, step)
                elements = initial[initial < _FURTHEST_BYTE] // width
                self._elements[slot] = np.union1d(self._elements.get(slot, elements), elements)


class _Watcher(Origins):
    def __init__(self, data: IndexData) -> None:
        super().__init__()
        self._data = data

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        super().accessed(op, memory, addresses, is_write)
        if not is_write:
            self._data.learn(op, memory, addresses, self)
