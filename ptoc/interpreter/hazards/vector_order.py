"""What keeps the loads and stores of one vecscope in order: `mem_bar`, and data dependence."""

from bisect import bisect_right
from collections.abc import Iterable
from math import inf

from ptoc.interpreter.hazards.dependence import Dependences
from ptoc.interpreter.hazards.memory import Touch, VectorLoad

_VECTOR_ROLES, _SCALAR_ROLES = ("VLD", "VST"), ("LD", "ST")
_UNORDERED = {
    ("VST", "VLD"),
    ("VLD", "VST"),
    ("VST", "VST"),
    *((vector, scalar) for vector in _VECTOR_ROLES for scalar in _SCALAR_ROLES),
    *((scalar, vector) for vector in _VECTOR_ROLES for scalar in _SCALAR_ROLES),
}


class VectorOrder:
    def __init__(self) -> None:
        self.dependences = Dependences()
        self.restart(0)

    def restart(self, time: int) -> None:
        """At the edge of a vecscope: the accesses up to `time` are complete."""
        self._fences = dict.fromkeys(_UNORDERED, time)
        """For an earlier and a later role, the time of the last `mem_bar` between them."""
        self._fenced_loads = -1
        """The number of the last load that all later stores wait for."""
        self._store_fences = [(-1, time)]
        """For each `VST_VLD`: the number of the next load, and the time."""
        self.dependences.forget()

    def note(self, touch: Touch) -> None:
        if isinstance(touch, VectorLoad):
            touch.number = self.dependences.note_load()
        elif touch.role == "VST":
            self.dependences.note_store()

    def fence(self, pairs: Iterable[tuple[str, str]], time: int) -> None:
        """A `mem_bar` between each pair's earlier and later role."""
        loads = self.dependences.loads
        for pair in _UNORDERED.intersection(pairs):
            self._fences[pair] = time
            if pair == ("VST", "VLD"):
                self.dependences.fence_loads()
                self._store_fences.append((loads, time))
            elif pair == ("VST", "VST"):
                self.dependences.fence_stores()
            elif pair == ("VLD", "VST"):
                self._fenced_loads = loads - 1

    def finished(self, earlier: str, later: str) -> float:
        """The time up to which accesses in the earlier role precede the one that is being made."""
        time = self._fences.get((earlier, later), inf)
        if earlier == "VST" == later:
            # This store waits for a load, and a `mem_bar` made that load wait for stores.
            load = max(self._fenced_loads, self.dependences.last_awaited())
            fences = self._store_fences
            return max(time, fences[bisect_right(fences, (load, inf)) - 1][1])
        return time

    def keeps(self, earlier: Touch, later: Touch) -> bool:
        """Whether two accesses of one pipe stay in order although the earlier may be unfinished."""
        if later.role == "REPEAT":
            return earlier.op is later.op
        if later.role != "VST":
            return False
        if isinstance(earlier, VectorLoad):
            return self.dependences.waits_for(earlier.number)
        return earlier.register is not None and earlier.register is later.register
