"""What keeps the loads and stores of one vecscope in order: `mem_bar`, and data dependence."""

from collections.abc import Iterable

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
        self._latest: dict[str, dict[int, Touch]] = {"VLD": {}, "VST": {}}
        """The latest run of each load and store, by the op's id."""
        self._fenced_stores: list[Touch] = []

    def note(self, touch: Touch) -> None:
        if touch.role in self._latest:
            self._latest[touch.role][id(touch.op)] = touch

    def fence(self, pairs: Iterable[tuple[str, str]], time: int) -> None:
        """A `mem_bar` between each pair's earlier and later role."""
        for pair in pairs:
            self._fences[pair] = time
            if pair == ("VST", "VLD"):
                self._fenced_stores = list(self._latest["VST"].values())

    def keeps(self, earlier: Touch, later: Touch) -> bool:
        roles = (earlier.role, later.role)
        if roles not in _UNORDERED or earlier.time <= self._fences.get(roles, self._start):
            return True
        if roles != ("VLD", "VST"):
            return False
        is_latest_run = self._latest["VLD"][id(earlier.op)] is earlier
        return later.sources.include(earlier.op, is_latest_run) or self._through_memory(
            earlier, later
        )

    def _through_memory(self, load: Touch, store: Touch) -> bool:
        """The load feeds a store, which a barrier puts before another load that feeds `store`."""
        barrier = self._fences.get(("VST", "VLD"), 0)
        return any(
            fenced.time > load.time and fenced.sources.include(load.op, True)
            for fenced in self._fenced_stores
        ) and any(
            reload.time > barrier and store.sources.include(reload.op, True)
            for reload in self._latest["VLD"].values()
        )
