"""Chooses flag pairs and barriers for a kernel's dependences: set early, wait late, none idle.

A pair's set and wait stand in one body, so it is balanced on every path. If it spans runs of that
body, it is primed before the loops around it and drained after them, which balances zero trips too.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ptoc.analysis.memory.happens_before import Drain, Facts, MustOrder, Receive, Send, Step
from ptoc.analysis.memory.ordering import Dependence
from ptoc.analysis.memory.tasks import PIPES, Body, Tasks

# A position is the index of the next node, plus one of these. The order leaves room in between.
SET, WAIT, BARRIER, PRIME, NODE = 0.2, 0.5, 0.7, 0.8, 0.99


class Place(NamedTuple):
    body: Body
    position: float

    @property
    def path(self) -> tuple[float, ...]:
        """Sorts in the order of the program's text."""
        owner = self.body.owner
        if owner is None:
            return (self.position,)
        around = Place(owner.parent, owner.index + NODE).path
        return (*around, owner.bodies.index(self.body), self.position)


@dataclass(eq=False)
class Pair:
    """The set in one run of `body` answers the wait `distance` runs later.

    At distance 0 the set comes first in the body, and otherwise the wait.
    """

    source: str
    target: str
    body: Body
    set_at: float
    wait_at: float
    distance: int
    ids: range = range(1)
    """Each run of the body uses the next of these."""
    is_primed_nearby: bool = False
    """Next to its outermost loop, and not at the kernel's ends. That frees its ids sooner."""

    @property
    def pipes(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def first_set(self) -> Place:
        return self._outside(0, PRIME) if self.distance else Place(self.body, self.set_at)

    @property
    def last_wait(self) -> Place:
        return self._outside(1, WAIT) if self.distance else Place(self.body, self.wait_at)

    def _outside(self, side: int, phase: float) -> Place:
        loop = [body.owner for body in self.body.chain if body.is_loop][-1]
        assert loop is not None
        if self.is_primed_nearby:
            return Place(loop.parent, loop.index + side + phase)
        root = self.body.chain[-1]
        return Place(root, side * len(root.nodes) + phase)

    def implies(self, other: "Pair") -> bool:
        late = (other.set_at > self.set_at) + (self.wait_at > other.wait_at)
        same = self.body is other.body and self.pipes == other.pipes
        return same and self.distance + late <= other.distance


class Fence(NamedTuple):
    """A `pto.barrier`."""

    pipe: str
    body: Body
    position: float


class End(NamedTuple):
    """The set or the wait of a pair. Those `outside` its loops prime and drain it."""

    pair: Pair
    sets: bool
    outside: bool = False

    @property
    def place(self) -> Place:
        pair = self.pair
        if self.outside:
            return pair.first_set if self.sets else pair.last_wait
        return Place(pair.body, pair.set_at if self.sets else pair.wait_at)


def ends_of(pair: Pair, *, sets: bool) -> list[End]:
    return [End(pair, sets), End(pair, sets, True)] if pair.distance else [End(pair, sets)]


@dataclass
class Plan:
    tasks: Tasks
    pairs: list[Pair] = field(default_factory=list)
    fences: list[Fence] = field(default_factory=list)

    def items(self) -> dict[Body, list[tuple[float, End | Fence]]]:
        """Of each body, in order."""
        found: dict[Body, list[tuple[float, End | Fence]]] = defaultdict(list)
        for sets in (True, False):
            for end in (end for pair in self.pairs for end in ends_of(pair, sets=sets)):
                found[end.place.body].append((end.place.position, end))
        for fence in self.fences:
            found[fence.body].append((fence.position, fence))
        for items in found.values():
            items.sort(key=lambda item: item[0])
        return found

    def order(self, facts: Facts) -> MustOrder:
        first_slots, slots = {}, len(PIPES)
        rings: dict[Body, list[range]] = defaultdict(list)
        for pair in self.pairs:
            first_slots[pair], slots = slots, slots + pair.distance + 1
            if pair.distance:
                rings[pair.body].append(range(first_slots[pair], slots))

        def step(item: End | Fence) -> Step:
            if isinstance(item, Fence):
                return Drain(item.pipe)
            pair, first = item.pair, first_slots[item.pair]
            if item.outside:
                used = range(first, first + pair.distance)
            else:
                used = range(at := first + (0 if item.sets else pair.distance), at + 1)
            return Send(item, pair.source, used) if item.sets else Receive(item, pair.target, used)

        items, steps = self.items(), {}
        for body in self.tasks.bodies:
            placed: list[tuple[float, Step]] = [(at, step(item)) for at, item in items[body]]
            placed += [(node.index + NODE, node) for node in body.nodes]
            steps[body] = [each for _, each in sorted(placed, key=lambda entry: entry[0])]
        return MustOrder(self.tasks, facts, steps, rings, slots)


class Needs:
    """Checks plans against a kernel's dependences."""

    def __init__(self, tasks: Tasks, dependences: list[Dependence]) -> None:
        firsts = dict.fromkeys(each.first for each in dependences)
        self._facts = Facts((task, task.pipe, task.parent) for task in firsts)
        self._done: dict[object, int] = defaultdict(int)
        for first, second, body, distance, _ in dependences:
            facts = self._facts.at_least(first, body, distance)
            self._done[second] |= facts if distance else facts & -facts

    def are_met(self, plan: Plan) -> bool:
        pending = plan.order(self._facts).at
        return not any(pending[task] & facts for task, facts in self._done.items())


def place(tasks: Tasks, dependences: list[Dependence]) -> Plan:
    plan = Plan(tasks)
    for found in _candidates(dependences):
        if isinstance(found, Fence):
            plan.fences.append(found)
        elif not any(pair.implies(found) for pair in plan.pairs):
            plan.pairs = [pair for pair in plan.pairs if not found.implies(pair)] + [found]
    return plan


def _candidates(dependences: list[Dependence]) -> Iterator[Pair | Fence]:
    seen = set()
    for first, second, body, distance, _ in dependences:
        after, before = first.within(body).index + 1, second.within(body).index
        if first.pipe == second.pipe:
            after = distance = 0
        elif distance:
            before = min(before, after - 1)
        if (key := (first.pipe, second.pipe, body, after, before, distance)) not in seen:
            seen.add(key)
            if first.pipe == second.pipe:
                yield Fence(first.pipe, body, before + BARRIER)
            else:
                yield Pair(first.pipe, second.pipe, body, after + SET, before + WAIT, distance)


def prune(plan: Plan, needs: Needs) -> None:
    """Drops each barrier and pair that the others imply, those that span the most first."""
    for fence in plan.fences[::-1]:
        plan.fences.remove(fence)
        if not needs.are_met(plan):
            plan.fences.append(fence)
    for pair in sorted(plan.pairs, key=lambda pair: (-pair.distance, pair.set_at - pair.wait_at)):
        at = plan.pairs.index(pair)
        del plan.pairs[at]
        if not needs.are_met(plan):
            plan.pairs.insert(at, pair)
