"""What keeps the loads and stores of one vecscope in order: `mem_bar`, and data dependence."""

from collections.abc import Iterable

from ptoc.interpreter.hazards.dependence import Dependences
from ptoc.interpreter.hazards.memory import Touch

_VECTOR_ROLES, _SCALAR_ROLES = ("VLD", "VST"), ("LD", "ST")
_UNORDERED = {
    ("VST", "VLD"),
    ("VLD", "VST"),
    *((vector, scalar) for vector in _VECTOR_ROLES for scalar in _SCALAR_ROLES),
    *((scalar, vector) for vector in _VECTOR_ROLES for scalar in _SCALAR_ROLES),
}


class VectorOrder:
    def __init__(self) -> None:
        self.dependences = Dependences()
        self._start = 0
        self._fences: dict[tuple[str, str], int] = {}

    def restart(self, time: int) -> None:
        """At the edge of a vecscope: the accesses up to `time` are complete."""
        self._start = time
        self._fences.clear()
        self.dependences.forget()

    def note(self, touch: Touch) -> None:
        if touch.role == "VLD":
            touch.load_number = self.dependences.note_load()
        elif touch.role == "VST":
            self.dependences.note_store()

    def fence(self, pairs: Iterable[tuple[str, str]], time: int) -> None:
        """A `mem_bar` between each pair's earlier and later role."""
        for pair in pairs:
            self._fences[pair] = time
            if pair == ("VST", "VLD"):
                self.dependences.fence_stores()

    def keeps(self, earlier: Touch, later: Touch) -> bool:
        """Whether the two stay in order. `later` is the access that is being made."""
        roles = (earlier.role, later.role)
        if roles not in _UNORDERED or earlier.time <= self._fences.get(roles, self._start):
            return True
        waits = roles == ("VLD", "VST") and self.dependences.waits_for(earlier.load_number)
        earlier.was_awaited |= waits
        return waits
