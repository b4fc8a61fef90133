"""Asks of many loads or stores at once whether any can meet another access."""

from collections.abc import Callable, Iterable

import numpy as np
from xdsl.ir import Operation

from ptoc.analysis.memory.addresses import Addresses

_MOST_QUESTIONS = 128


class AccessSet:
    def __init__(self, addresses: Addresses, ops: Iterable[Operation]) -> None:
        self._addresses = addresses
        self._ops = list(ops)
        extents = [addresses.extent(op) for op in self._ops]
        self._extents = np.array(extents, np.int64).reshape(-1, 2)

    def near(self, op: Operation) -> list[Operation]:
        """The members that come within the bytes of `op` at any time."""
        low, high = self._addresses.extent(op)
        found = np.flatnonzero((self._extents[:, 0] < high) & (low < self._extents[:, 1]))
        return [self._ops[index] for index in found[: _MOST_QUESTIONS + 1].tolist()]

    def meets(self, op: Operation, test: Callable[[Operation], bool] | None = None) -> bool:
        """Whether a member passes `test`, by default that it may alias `op`; yes if in doubt."""
        near = self.near(op)
        if len(near) > _MOST_QUESTIONS:
            return True
        return any(map(test or (lambda other: self._addresses.may_alias(other, op)), near))
