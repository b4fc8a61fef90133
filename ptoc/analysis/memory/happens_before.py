"""What each pipe knows to be done, on all paths through a kernel at once.

pto.copy_gm_to_ubuf ...                       # the event (copy, age 0)
pto.set_flag / pto.wait_flag [MTE2, V]        # V knows of it, and of every older run of the copy

A fact is one run of an event, by its age: how often a body around the event has begun since. A set
of facts is an integer, and the state has one set for each pipe and for each signal on its way.
`MustOrder` follows what may still be pending, to prove that flags suffice. `MayOrder` follows what
may be known to be done, to find the order that a kernel's author may have relied on.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import or_
from typing import NamedTuple

from ptoc.analysis.memory.tasks import PIPES, Body, Node, Tasks
from ptoc.semantics.flags import ALL_PIPES, SCALAR

OLDEST = 7
"""This age stands for all greater ones too."""

_PIPE = {pipe: number for number, pipe in enumerate(PIPES)}
_SENT = 1
"""In `MayOrder`, a signal that may be on its way holds this fact."""

State = list[int]


class Send(NamedTuple):
    """Signals once the earlier work of `pipe` is done. A slot holds one signal."""

    key: Hashable
    pipe: str
    slots: Sequence[int]
    replaces: bool = True
    """False where it is not known which of the slots it fills."""


class Receive(NamedTuple):
    """Blocks `pipe` until the slots are filled. It is an event too, if `key` is listed as one."""

    key: Hashable
    pipe: str
    slots: Sequence[int]
    clears: bool = False


class Drain(NamedTuple):
    pipe: str


Step = Node | Send | Receive | Drain


class Facts:
    """Numbers the facts of some events, each of which runs on a pipe and in a body."""

    def __init__(self, events: Iterable[tuple[Hashable, str, Body]]) -> None:
        self._first: dict[tuple[Hashable, Body], int] = {}
        self.born: dict[Hashable, int] = defaultdict(int)
        self.of_event: dict[Hashable, int] = defaultdict(int)
        self.of_pipe: dict[str, int] = defaultdict(int)
        self.ageing: dict[Body, int] = defaultdict(int)
        bit = _SENT + 1
        for key, pipe, home in events:
            for body in home.chain:
                ages = OLDEST + 1 if body.repeats else 1
                every = bit * ((1 << ages) - 1)
                self._first[key, body] = bit
                self.born[key] |= bit
                self.of_event[key] |= every
                self.of_pipe[pipe] |= every
                self.ageing[body] |= every >> 1 & every
                bit <<= ages

    def at_least(self, key: Hashable, body: Body, age: int) -> int:
        ages = OLDEST + 1 if body.repeats else 1
        return self._first[key, body] * ((1 << ages) - (1 << min(age, ages - 1)))

    def ages(self, facts: int, key: Hashable, body: Body) -> list[int]:
        first = self._first[key, body]
        return [age for age in range(OLDEST + 1 if body.repeats else 1) if facts & first << age]


class _Flow(ABC):
    """`steps` are those of each body. When a body begins, each of its `rings` of slots turns."""

    def __init__(
        self,
        tasks: Tasks,
        facts: Facts,
        steps: Mapping[Body, Sequence[Step]],
        rings: Mapping[Body, Sequence[range]],
        slots: int,
    ) -> None:
        self._facts, self._steps, self._rings = facts, steps, rings
        self._scalars = tasks.footprints.scalars
        self._heads: dict[Body, State] = {}
        self.at: dict[Hashable, int] = defaultdict(int)
        """What the pipe holds when it comes to each task or `Send`."""
        self._body(tasks.root, [0] * slots)

    def _body(self, body: Body, state: State) -> State:
        if ageing := self._facts.ageing.get(body, 0):
            state = [facts & ~ageing | (facts & ageing) << 1 for facts in state]
        else:
            state = state.copy()
        for ring in self._rings.get(body, ()):
            state[ring.start : ring.stop] = [state[ring[-1]], *state[ring.start : ring[-1]]]
        for step in self._steps[body]:
            if type(step) is Send:
                self.at[step.key] |= state[_PIPE[step.pipe]]
                self._send(step, state)
            elif type(step) is Receive:
                self._receive(step, state)
            elif type(step) is Drain:
                self._drain(step.pipe, state)
            elif isinstance(step, Node) and step.pipe:
                self.at[step] |= state[_PIPE[step.pipe]]
                self._happen(step, state)
            elif isinstance(step, Node):
                state = self._control(step, state)
        return state

    def _control(self, node: Node, state: State) -> State:
        body = node.bodies[0]
        if not body.is_loop:
            other = self._body(node.bodies[1], state) if len(node.bodies) > 1 else state
            return _join(self._body(body, state), other)
        least, most = self._scalars.trips(node.op)
        state = self._at_edge(body, state)
        # All steps are monotone, so an earlier visit's result is a sound place to start.
        head = _join(state, self._heads.get(body, state))
        while (wider := _join(head, after := self._body(body, head))) != head and most > 1:
            head = wider
        self._heads[body] = head
        return self._at_edge(body, after if least else _join(after, state))

    def _at_edge(self, body: Body, state: State) -> State:
        """Where a loop begins or ends."""
        return state

    @abstractmethod
    def _happen(self, event: Hashable, state: State) -> None: ...

    @abstractmethod
    def _send(self, step: Send, state: State) -> None: ...

    @abstractmethod
    def _receive(self, step: Receive, state: State) -> None: ...

    @abstractmethod
    def _drain(self, pipe: str, state: State) -> None: ...


class MustOrder(_Flow):
    """Each set has the facts that its holder may not know to be done."""

    def _happen(self, event: Hashable, state: State) -> None:
        born = self._facts.born[event]
        state[:] = [facts | born for facts in state]

    def _send(self, step: Send, state: State) -> None:
        for slot in step.slots:
            state[slot] = state[_PIPE[step.pipe]] & ~self._facts.of_pipe[step.pipe]

    def _receive(self, step: Receive, state: State) -> None:
        for slot in step.slots:
            for pipe in _held_up(step.pipe):
                state[pipe] &= state[slot]
        if step.pipe != SCALAR:
            self._happen(step.key, state)

    def _drain(self, pipe: str, state: State) -> None:
        if pipe == ALL_PIPES:
            state[:] = [0] * len(state)
        else:
            state[_PIPE[pipe]] &= ~self._facts.of_pipe[pipe]


class MayOrder(_Flow):
    """Each set has the facts that its holder may know to be done. The last slot has all facts."""

    def __init__(
        self,
        tasks: Tasks,
        facts: Facts,
        steps: Mapping[Body, Sequence[Step]],
        rings: Mapping[Body, Sequence[range]],
        slots: int,
    ) -> None:
        self.answered: set[Hashable] = set()
        """The `Receive`s that a signal may be on its way to."""
        super().__init__(tasks, facts, steps, rings, slots + 1)

    def _happen(self, event: Hashable, state: State) -> None:
        state[-1] |= self._facts.born[event]

    def _send(self, step: Send, state: State) -> None:
        known = state[_PIPE[step.pipe]] | state[-1] & self._facts.of_pipe[step.pipe] | _SENT
        for slot in step.slots:
            state[slot] = known if step.replaces else known | state[slot]

    def _receive(self, step: Receive, state: State) -> None:
        for slot in step.slots:
            if state[slot] & _SENT:
                self.answered.add(step.key)
            for pipe in _held_up(step.pipe):
                state[pipe] |= state[slot]
            if step.clears:
                state[slot] = 0

    def _drain(self, pipe: str, state: State) -> None:
        if pipe == ALL_PIPES:
            state[: len(PIPES)] = [state[-1]] * len(PIPES)
        else:
            for held in _held_up(pipe):
                state[held] |= state[-1] & self._facts.of_pipe[pipe]

    def _at_edge(self, body: Body, state: State) -> State:
        """Outside its loop, it is not known how far a ring has turned."""
        state = state.copy()
        for ring in self._rings.get(body, ()):
            together = 0
            for slot in ring:
                together |= state[slot]
            state[ring.start : ring.stop] = [together] * len(ring)
        return state


def _held_up(pipe: str) -> Iterable[int]:
    return range(len(PIPES)) if pipe == SCALAR else (_PIPE[pipe],)


def _join(one: State, other: State) -> State:
    return list(map(or_, one, other))
