"""Watches a run, to tell where each byte of memory comes from, through any number of copies."""

from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from ptoc.equivalence.testing._subject import Place
from ptoc.interpreter.engine.machine import Observer
from ptoc.interpreter.hazards.memory import Memory
from ptoc.semantics.floats import Array

_ADDRESS_BITS = 40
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
        self._origins: dict[Place, Array] = {}
        """0 where the byte is still its initial self."""
        self._writers: dict[Place, Array] = {}
        self._last_read: _Read | None = None

    def accessed(self, op: Operation, memory: Memory, addresses: Array, is_write: bool) -> None:
        if not is_write:
            self._last_read = _Read(op, memory, addresses)
            return
        read, self._last_read = self._last_read, None
        writer = self._stores.setdefault(op, -1 - len(self._stores))
        origins = np.full(len(addresses), writer)
        if read and _pairs_up(read, op, memory, addresses):
            origins = self.at(place_of(read.memory), read.addresses)
        place, size = place_of(memory), len(memory.data)
        if place not in self._origins:
            self._origins[place] = np.zeros(size, np.int64)
            self._writers[place] = np.zeros(size, np.int32)
        inside = (addresses >= 0) & (addresses < size)
        self._origins[place][addresses[inside]] = origins[inside]
        self._writers[place][addresses[inside]] = writer

    def at(self, place: Place, addresses: Array) -> Array:
        number = self._places.setdefault(place, 1 + len(self._places))
        initial: Array = (number << _ADDRESS_BITS) + addresses % (1 << _ADDRESS_BITS)
        written = self._origins.get(place)
        if written is None or not len(written):
            return initial
        origins = written.take(addresses, mode="clip")
        return np.where((origins != 0) & (addresses < len(written)), origins, initial)

    def store(self, origin: int) -> Operation | None:
        return list(self._stores)[-1 - origin] if origin < 0 else None

    def initial_bytes(self, origins: Array) -> dict[Place, Array]:
        """Where those of `origins` that no store made lay at launch."""
        numbers, addresses = np.divmod(origins, 1 << _ADDRESS_BITS)
        found = {place: addresses[numbers == number] for place, number in self._places.items()}
        return {place: addresses for place, addresses in found.items() if len(addresses)}

    def last_writer(self, place: Place, address: int) -> Operation | None:
        """The op that wrote the byte where it is now, be that a store or a copy."""
        return self.store(int(self._writers[place][address])) if place in self._writers else None


def place_of(memory: Memory) -> Place:
    return memory.space, memory.key


def _pairs_up(read: _Read, op: Operation, memory: Memory, addresses: Array) -> bool:
    """A copy does. An atomic sum, which reads where it writes, does not; nor does a sort."""
    return (
        read.op is op
        and op.name.startswith(("pto.copy_", "pto.mte_"))
        and read.memory.space in _COPIED_AS_BYTES
        and len(read.addresses) == len(addresses)
        and not (read.memory is memory and memory.space == "gm")
    )
