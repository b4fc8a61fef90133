"""What the scalar unit finds in memory: the arrays that were given, and its own cache."""

from collections import deque
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ptoc.cost_model.arguments import BUFFER_SPACING
from ptoc.cost_model.kernel.amounts import Rows

# Only so many of the latest copies are searched for a byte of UB.
_COPIES_KEPT = 64
# And so many of the latest loads for a neighbour.
_STREAMS = 8


class Data:
    """Stores are not followed: an array, and a copy of it in UB, keep their first contents."""

    def __init__(self, arrays: Mapping[int, NDArray[np.uint8]], line_bytes: int) -> None:
        self._arrays, self._line_bytes = arrays, line_bytes
        self._copies: list[tuple[int | None, int, Rows]] = []
        self._loaded: set[int] = set()
        self._latest: deque[int] = deque(maxlen=_STREAMS)

    def copied(self, source: int | None, target: int | None, rows: Rows | None) -> None:
        """Notes a copy from GM to UB."""
        if self._arrays and target is not None and rows is not None:
            self._copies = [(source, target, rows), *self._copies[:_COPIES_KEPT]]

    def load(self, space: str, address: int | None, width: int) -> int | None:
        if address is not None and space == "ub":
            address = self._origin(address)
        if address is None:
            return None
        offset = address % BUFFER_SPACING
        array = self._arrays.get(address - offset)
        if array is None or offset + width > len(array):
            return None
        return int.from_bytes(array[offset : offset + width].tobytes(), "little")

    def _origin(self, address: int) -> int | None:
        for source, target, rows in self._copies:
            row, offset = divmod(address - target, max(rows.local_stride or 0, rows.length, 1))
            if 0 <= row < rows.number and offset < rows.length:
                return None if source is None else source + row * (rows.stride or 0) + offset
        return None

    def misses(self, address: int | None) -> float:
        """The share of a cache line that a load from GM brings in.

        A run of loads is charged evenly, so that any of its trips can stand for those left out.
        """
        if address is None:
            return 1
        if address in self._loaded:
            return 0
        nearest = min((abs(address - other) for other in self._latest), default=self._line_bytes)
        self._loaded.add(address)
        self._latest.append(address)
        return min(1, nearest / self._line_bytes)
