"""Memories that hold only the pages that a run touches, so that a huge stride costs nothing."""

import gc
import mmap
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakSet

import numpy as np

from ptoc.interpreter.arrays import bytes_of
from ptoc.semantics.floats import Array

PAGE = 4096
LARGEST_BUFFER = 1 << 40

_LARGEST_ALLOCATED = 1 << 20
_MAP_NORESERVE = 0x4000
_MOST_MAPPED = 12
_mapped: WeakSet[mmap.mmap] = WeakSet()

Source = Callable[[Sequence[int]], Array]
"""Gives new contents for the pages of those numbers, a row for each."""


def zero_pages(numbers: Sequence[int]) -> Array:
    return np.zeros((len(numbers), PAGE), np.uint8)


def reserve(size: int) -> Array:
    """Zeroed pages for `size` bytes, a row for each. They take no memory until they are touched."""
    size += -size % PAGE
    if size <= _LARGEST_ALLOCATED or sys.platform != "linux":
        return np.zeros((size // PAGE, PAGE), np.uint8)
    if len(_mapped) >= _MOST_MAPPED:
        # A run that was cut short leaves its buffers in a cycle, and `ulimit -v` counts them.
        gc.collect()
    try:
        area = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE)
    except OSError as error:
        raise MemoryError from error
    _mapped.add(area)
    return np.frombuffer(area, np.uint8).reshape(-1, PAGE)


@dataclass(eq=False)
class Pages:
    """An array without end. A page is taken from `source` when it is first needed."""

    source: Source
    held: dict[int, Array] = field(default_factory=dict)

    def read(self, numbers: Sequence[int]) -> Array:
        held = self.held
        if missing := [number for number in numbers if number not in held]:
            held.update(zip(missing, self.source(missing), strict=True))
        return np.array([held[number] for number in numbers]).reshape(-1, PAGE)

    def take(self, addresses: Array) -> Array:
        if (page := self._only_page(addresses)) is not None:
            return np.asarray(page[addresses % PAGE])
        numbers, rows = np.unique(addresses // PAGE, return_inverse=True)
        return np.asarray(self.read(numbers.tolist())[rows.ravel(), addresses % PAGE])

    def put(self, addresses: Array, values: Array | int) -> None:
        if (page := self._only_page(addresses)) is not None:
            page[addresses % PAGE] = values
            return
        numbers, rows = np.unique(addresses // PAGE, return_inverse=True)
        pages = self.read(numbers.tolist())
        pages[rows.ravel(), addresses % PAGE] = values
        self.held.update(zip(numbers.tolist(), pages, strict=True))

    def where(self, test: Callable[[Array], Array]) -> Array:
        """The addresses, among the pages held, of the cells that pass."""
        numbers = sorted(self.held)
        return _addresses(numbers, test(self.read(numbers)))

    def _only_page(self, addresses: Array) -> Array | None:
        """The quick way, for the many accesses that stay within a page."""
        if not len(addresses) or (number := int(addresses.min()) // PAGE) not in self.held:
            return None
        return self.held[number] if addresses.max() // PAGE == number else None


@dataclass(eq=False)
class Buffer(Pages):
    """A GM buffer or a UB."""

    size: int = 0
    """In bytes."""
    dtype: np.dtype[Any] = field(default=np.dtype(np.uint8))
    original: Array | None = None
    """The array that it stands for, if any."""

    @staticmethod
    def of(array: Array) -> "Buffer":
        data = bytes_of(array)

        def source(numbers: Sequence[int]) -> Array:
            pages = zero_pages(numbers)
            for page, number in zip(pages, numbers, strict=True):
                part = data[number * PAGE : (number + 1) * PAGE]
                page[: len(part)] = part
            return pages

        return Buffer(source, {}, len(data), array.dtype, array)

    @staticmethod
    def paged(data: Array) -> "Buffer":
        """Holds all of `data`, which is whole pages, from the start."""
        return Buffer(zero_pages, dict(enumerate(data.reshape(-1, PAGE))), len(data))

    def changed(self, pages: Iterable[tuple[int, Array]] = ()) -> "Buffer":
        """A copy, with other contents in those pages."""
        return replace(self, source=self.read, held=dict(pages), original=None)

    def copy(self) -> "Buffer":
        return self.changed(zip(self.held, self.read(list(self.held)), strict=True))

    def differences(self, other: "Buffer") -> Array:
        """The addresses at which two changed copies of one buffer differ."""
        numbers = sorted(self.held.keys() | other.held.keys())
        addresses = _addresses(numbers, self.read(numbers) != other.read(numbers))
        return np.asarray(addresses[addresses < min(self.size, other.size)])

    def elements(self, addresses: Array, width: int) -> Array:
        """The bits of the elements that hold these bytes."""
        cells = (addresses - addresses % width)[:, None] + np.arange(width)
        return self.take(cells.ravel()).view(f"u{width}")

    def as_array(self) -> Array:
        """Pages that nothing has read are left zero."""
        if self.original is not None:
            return self.original
        pages = reserve(self.size)
        numbers = [number for number in self.held if 0 <= number < len(pages)]
        pages[numbers] = self.read(numbers)
        return self.view_of(pages)

    def view_of(self, pages: Array) -> Array:
        return pages.reshape(-1)[: self.size].view(self.dtype)


def _addresses(numbers: Sequence[int], chosen: Array) -> Array:
    rows, columns = np.divmod(np.flatnonzero(chosen), PAGE)
    return np.asarray(np.array(numbers, np.int64)[rows] * PAGE + columns)
