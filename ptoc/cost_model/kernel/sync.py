"""Pairs each wait with its signal: flags, buffer tokens and cross-core semaphores."""

from collections import Counter
from collections.abc import Hashable, Sequence

from xdsl.ir import Operation

from ptoc.cost_model.kernel.tasks import Action, Task
from ptoc.cost_model.roofline import CUBE, FIXPIPE, MTE_GM, MTE_L1, MTE_UB, SCALAR, VECTOR
from ptoc.dialects.build import int_of, text_of
from ptoc.dialects.interfaces import pipe_of
from ptoc.semantics.flags import Flag, Lock, Signal, Sync, sync_of
from ptoc.target.tables import Chip

_COMPONENTS = {
    "PIPE_V": VECTOR,
    "PIPE_M": CUBE,
    "PIPE_MTE1": MTE_L1,
    "PIPE_MTE2": MTE_GM,
    "PIPE_MTE3": MTE_UB,
    "PIPE_FIX": FIXPIPE,
}
# A cube core reaches its second vector core's semaphores at this offset.
_SEMAPHORES = 16


def component_of(pipe: str | None) -> str:
    return _COMPONENTS.get(pipe or "", SCALAR)


def synchronizes(op: Operation) -> bool:
    """A signal without a pipe is only in the manual, and is not timed."""
    if isinstance(sync := sync_of(op), Signal):
        return "pipe" in op.properties
    return sync is not None or op.name == "pto.dsb"


class Synchronizer:
    """One core's. The nth wait on a flag gets the same key as its nth signal."""

    def __init__(self, chip: Chip, subblock: int | None) -> None:
        self._chip, self._subblock = chip, subblock
        self._seen: Counter[Hashable] = Counter()
        self._meanings: dict[Operation, Sync | None] = {}

    def tasks(self, op: Operation, numbers: Sequence[int | None]) -> list[Task]:
        if op not in self._meanings:
            self._meanings[op] = sync_of(op)
        match self._meanings[op]:
            case Flag() as flag:
                return [self._flag(op, flag, numbers)]
            case Lock(releases):
                return [self._token(op, numbers, releases=releases)]
            case Signal(sets):
                return self._semaphores(op, numbers, Action.SIGNAL if sets else Action.WAIT)
        return [Task(op, component_of(text_of(op, "pipe")), Action.DRAIN)]

    def _next(self, action: Action, *flag: Hashable) -> Hashable:
        self._seen[action, flag] += 1
        return flag, self._seen[action, flag]

    def _flag(self, op: Operation, flag: Flag, numbers: Sequence[int | None]) -> Task:
        event = numbers[0] if numbers else flag.event
        action = Action.SIGNAL if flag.sets else Action.WAIT
        key = self._next(action, self._subblock, flag.source, flag.target, event)
        return Task(op, component_of(flag.pipe), action, key=key, delay=self._chip.sync_cycles)

    def _token(self, op: Operation, numbers: Sequence[int | None], *, releases: bool) -> Task:
        token = (self._subblock, numbers[0] if numbers else int_of(op, "buf_id"))
        component = component_of(pipe_of(op))
        if releases:
            key = self._next(Action.SIGNAL, *token)
            return Task(op, component, Action.SIGNAL, key=key, delay=self._chip.sync_cycles)
        if releases_so_far := self._seen[Action.SIGNAL, token]:
            return Task(op, component, Action.WAIT, key=(token, releases_so_far))
        # Nobody has held the token yet, so this goes straight on.
        return Task(op, component, Action.SIGNAL)

    def _semaphores(
        self, op: Operation, numbers: Sequence[int | None], action: Action
    ) -> list[Task]:
        subblock, event = divmod(
            (numbers[0] if numbers else int_of(op, "event_id")) or 0, _SEMAPHORES
        )
        on_cube = self._subblock is None
        partners = [subblock if on_cube else self._subblock]
        if on_cube and op.name.endswith("cross_block"):
            partners = [0, 1]
        from_cube = on_cube == (action is Action.SIGNAL)
        component, delay = component_of(text_of(op, "pipe")), self._chip.cross_core_cycles
        keys = (self._next(action, from_cube, partner, event) for partner in partners)
        return [Task(op, component, action, key=key, delay=delay) for key in keys]
