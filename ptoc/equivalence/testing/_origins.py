"""Watches a run, to tell where each byte of memory comes from, through any number of copies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.testing._buffers import LARGEST_BUFFER, PAGE, Pages
from ptoc.equivalence.testing._subject import Place
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.memory import Memory
from ptoc.semantics.floats import Array

_COPIED_AS_BYTES = ("gm", "ub", "l1")


class _Read(NamedTuple):
    op: Operation
    memory: Memory
    addresses: Array


class Origins(Observer):
    """An origin is a number: negative for the store that made the byte, else an initial byte."""

    def __init__(self) -> None:
        self._stores: dict[Operation, int] = {}
        self._places: dict[Place, int] = {}
        self._origins: dict[Place, Pages] = {}
        self._writers: defaultdict[Place, Pages] = defaultdict(lambda: Pages(_no_writers))
        self._last_read: _Read | None = None

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        if not is_write:
            self._last_read = _Read(op, memory, addresses)
            return
        read, self._last_read = self._last_read, None
        place, writer = place_of(memory), self._stores.setdefault(op, -1 - len(self._stores))
        if read and _pairs_up(read, op, memory, addresses):
            self.of(place).put(addresses, self.of(place_of(read.memory)).take(read.addresses))
        else:
            self.of(place).put(addresses, writer)
        self._writers[place].put(addresses, writer)

    def of(self, place: Place) -> Pages:
        """The origin of each byte of a memory."""
        if place not in self._origins:
            first = self.first_byte(place)
            self._origins[place] = Pages(
                lambda pages: first + np.array(pages)[:, None] * PAGE + np.arange(PAGE)
            )
        return self._origins[place]

    def first_byte(self, place: Place) -> int:
        """The origin that stands for a memory's initial byte 0."""
        return self._places.setdefault(place, 1 + len(self._places)) * LARGEST_BUFFER

    def store(self, origin: int) -> Operation | None:
        return list(self._stores)[-1 - origin] if origin < 0 else None

    def initial_bytes(self, origins: Array) -> dict[Place, Array]:
        """Where those of `origins` that no store made lay at launch."""
        numbers, addresses = np.divmod(origins, LARGEST_BUFFER)
        found = {place: addresses[numbers == number] for place, number in self._places.items()}
        return {place: addresses for place, addresses in found.items() if len(addresses)}

    def writers(self, place: Place, address: int) -> list[Operation]:
        """The store that made a byte, and the copy that brought it here."""
        cell = np.array([address])
        found = (int(each.take(cell)[0]) for each in (self.of(place), self._writers[place]))
        return [op for op in dict.fromkeys(map(self.store, found)) if op]


def place_of(memory: Memory) -> Place:
    return memory.space, memory.key


def _no_writers(pages: Sequence[int]) -> Array:
    return np.zeros((len(pages), PAGE), np.int32)


def _pairs_up(read: _Read, op: Operation, memory: Memory, addresses: Array) -> bool:
    """A copy does. An atomic sum, which reads where it writes, does not; nor does a sort."""
    return (
        read.op is op
        and op.name.startswith(("pto.copy_", "pto.mte_"))
        and read.memory.space in _COPIED_AS_BYTES
        and len(read.addresses) == len(addresses)
        and not (read.memory is memory and memory.space == "gm")
    )
