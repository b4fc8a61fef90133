"""What keeps the loads and stores of one vecscope in order: `mem_bar`, and data dependence."""

from collections.abc import Iterable
from functools import cache

from xdsl.ir import Operation

from ptoc.interpreter._dependence import DataSources
from ptoc.interpreter._memory import Touch

_VECTOR_ROLES, _SCALAR_ROLES = ("VLD", "VST"), ("LD", "ST")
_UNORDERED = {
    ("VST", "VLD"),
    ("VLD", "VST"),
    *((vector, scalar) for vector in _VECTOR_ROLES for scalar in _SCALAR_ROLES),
    *((scalar, vector) for vector in _VECTOR_ROLES for scalar in _SCALAR_ROLES),
}


class VectorOrder:
    def __init__(self, start: int) -> None:
        """Accesses up to time `start` belong to earlier scopes, and are complete."""
        self._start = start
        self._fences: dict[tuple[str, str], int] = {}
        self._latest: dict[str, dict[Operation, int]] = {"VLD": {}, "VST": {}}
        self._fenced_stores: dict[Operation, int] = {}
        self._sources = cache(DataSources)

    def note(self, touch: Touch) -> None:
        if touch.role in self._latest:
            self._latest[touch.role][touch.op] = touch.time

    def fence(self, pairs: Iterable[tuple[str, str]], time: int) -> None:
        """A `mem_bar` between each pair's earlier and later role."""
        for pair in pairs:
            self._fences[pair] = time
            if pair == ("VST", "VLD"):
                self._fenced_stores = dict(self._latest["VST"])

    def keeps(self, earlier: Touch, later: Touch) -> bool:
        roles = (earlier.role, later.role)
        if roles not in _UNORDERED or earlier.time <= self._fences.get(roles, self._start):
            return True
        if roles != ("VLD", "VST"):
            return False
        is_latest_run = self._latest["VLD"][earlier.op] == earlier.time
        sources = self._sources(later.op)
        return sources.include(earlier.op, is_latest_run) or self._through_memory(earlier, sources)

    def _through_memory(self, load: Touch, sources: DataSources) -> bool:
        """The load feeds a store, which a barrier puts before a load among `sources`."""
        barrier = self._fences.get(("VST", "VLD"), 0)
        return any(
            time > load.time and self._sources(store).include(load.op, True)
            for store, time in self._fenced_stores.items()
        ) and any(
            time > barrier and sources.include(op, True) for op, time in self._latest["VLD"].items()
        )
