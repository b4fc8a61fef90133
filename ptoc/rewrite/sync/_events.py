"""Gives each flag pair its event ids.

A flag is one bit, and a set does not block. So an id may only be set again where the setting pipe
knows that the last wait on it is over. Where the ids run out, the plan gives up some overlap.
"""

from collections.abc import Iterator
from itertools import combinations

from ptoc.analysis.memory.happens_before import Facts
from ptoc.analysis.memory.tasks import Body
from ptoc.rewrite.sync._placement import (
    BARRIER,
    NODE,
    Fence,
    Pair,
    Place,
    Plan,
    ends_of,
)
from ptoc.semantics.flags import ALL_PIPES, FREE_EVENT_IDS

_JUST = 0.03
"""Between a position and the one just before or after it."""


class _Waits:
    """Which waits may still be open at each set of a plan."""

    def __init__(self, plan: Plan) -> None:
        waits = [end for pair in plan.pairs for end in ends_of(pair, sets=False)]
        self._facts = Facts((end, end.pair.target, end.place.body) for end in waits)
        self._pending = plan.order(self._facts).at
        self._spans = {pair: (pair.first_set.path, pair.last_wait.path) for pair in plan.pairs}
        self._open = {pair: self._open_at_sets(pair) for pair in plan.pairs}
        self._own = {pair: self._waits_of(pair) for pair in plan.pairs}

    def ids_needed(self, pair: Pair) -> int | None:
        """None if its source can run any way ahead of its target."""
        wait = ends_of(pair, sets=False)[0]
        ages = self._facts.ages(self._open[pair], wait, pair.body)
        if pair.distance:
            return None if ages else pair.distance
        needed = max(ages, default=0) + 1
        return needed if needed <= FREE_EVENT_IDS else None

    def ends_before(self, first: Pair, second: Pair) -> bool:
        return self._spans[first][1] < self._spans[second][0]

    def can_share(self, one: Pair, other: Pair) -> bool:
        if not (self.ends_before(one, other) or self.ends_before(other, one)):
            return False
        return not (self._open[one] & self._own[other] or self._open[other] & self._own[one])

    def _open_at_sets(self, pair: Pair) -> int:
        ends = ends_of(pair, sets=True)
        return self._pending[ends[0]] | self._pending[ends[-1]]

    def _waits_of(self, pair: Pair) -> int:
        return sum(self._facts.of_event[end] for end in ends_of(pair, sets=False))


def assign_ids(plan: Plan) -> None:
    """Only ever adds to the order that `plan` gives."""
    shaken: set[Pair] = set()
    while True:
        waits = _Waits(plan)
        if runaway := next((pair for pair in plan.pairs if waits.ids_needed(pair) is None), None):
            _hold_back(plan, runaway)
            continue
        stuck = _colour(plan, waits)
        if stuck is None:
            return
        rivals = [pair for pair in plan.pairs if pair.pipes == stuck.pipes]
        rivals = [pair for pair in rivals if pair is stuck or not waits.can_share(pair, stuck)]
        if not (
            _prime_nearby(plan, stuck)
            or _shake_hands(plan, stuck, rivals, waits, shaken)
            or _merge(plan, rivals)
            or _turn_less(plan, rivals, waits)
        ):
            plan.pairs.remove(stuck)
            plan.fences.append(Fence(ALL_PIPES, stuck.body, int(stuck.wait_at) + BARRIER))


def _colour(plan: Plan, waits: _Waits) -> Pair | None:
    """First fit, in program order. Gives the first pair that does not fit."""
    done: list[Pair] = []
    for pair in sorted(plan.pairs, key=lambda pair: pair.first_set.path):
        count = waits.ids_needed(pair) or 1
        rivals = (each for each in done if each.pipes == pair.pipes)
        taken = {id_ for each in rivals if not waits.can_share(each, pair) for id_ in each.ids}
        runs = (range(first, first + count) for first in range(FREE_EVENT_IDS - count + 1))
        if (ids := next((run for run in runs if taken.isdisjoint(run)), None)) is None:
            return pair
        pair.ids = ids
        done.append(pair)
    return None


def _hold_back(plan: Plan, pair: Pair, distance: int | None = None) -> None:
    """Adds a pair the other way, from just after the wait to just before the next set."""
    if pair.distance:
        distance = 0
    elif distance is None:
        distance = max(each.distance for each in plan.pairs if each.body is pair.body) or 1
        distance = min(distance, FREE_EVENT_IDS)
    set_at, wait_at = pair.wait_at + _JUST, pair.set_at - _JUST
    plan.pairs.append(Pair(pair.target, pair.source, pair.body, set_at, wait_at, distance))


def _prime_nearby(plan: Plan, stuck: Pair) -> bool:
    pairs = [pair for pair in plan.pairs if pair.distance and {*pair.pipes} == {*stuck.pipes}]
    far = [pair for pair in pairs if not pair.is_primed_nearby]
    for pair in far:
        pair.is_primed_nearby = True
    return bool(far)


def _shake_hands(
    plan: Plan, stuck: Pair, rivals: list[Pair], waits: _Waits, shaken: set[Pair]
) -> bool:
    """Tells the source that earlier pairs are finished with, so that `stuck` can take their ids."""
    if stuck in shaken:
        return False
    shaken.add(stuck)
    earlier = [pair for pair in rivals if waits.ends_before(pair, stuck)]
    earlier.sort(key=lambda pair: pair.last_wait.path)
    for pair in earlier:
        if (found := _between(pair.last_wait, stuck.first_set)) is None:
            continue
        handshake = Pair(stuck.target, stuck.source, *found, distance=0)
        plan.pairs.append(handshake)
        if _colour(plan, _Waits(plan)) is not stuck:
            shaken.add(handshake)
            return True
        plan.pairs.pop()
    return False


def _between(first: Place, second: Place) -> tuple[Body, float, float] | None:
    """The body around both, with a position in it after `first` and a later one before `second`."""
    starts = {place.body: place.position for place in _outwards(first)}
    body, end = next(place for place in _outwards(second) if place.body in starts)
    start, end = starts[body] + _JUST, end - _JUST
    return (body, start, end) if start < end else None


def _outwards(place: Place) -> Iterator[Place]:
    yield place
    if owner := place.body.owner:
        yield from _outwards(Place(owner.parent, owner.index + NODE))


def _merge(plan: Plan, rivals: list[Pair]) -> bool:
    """Makes one pair of the two that lie closest."""

    def can_merge(one: Pair, other: Pair) -> bool:
        if one.body is not other.body or bool(one.distance) != bool(other.distance):
            return False
        return bool(one.distance) or max(one.set_at, other.set_at) < min(one.wait_at, other.wait_at)

    def loss(one: Pair, other: Pair) -> float:
        moved = abs(one.set_at - other.set_at) + abs(one.wait_at - other.wait_at)
        return moved + abs(one.distance - other.distance) * len(one.body.nodes)

    choices = [each for each in combinations(rivals, 2) if can_merge(*each)]
    if not choices:
        return False
    one, other = min(choices, key=lambda each: loss(*each))
    one.set_at, one.wait_at = max(one.set_at, other.set_at), min(one.wait_at, other.wait_at)
    one.distance = min(one.distance, other.distance)
    plan.pairs.remove(other)
    return True


def _turn_less(plan: Plan, rivals: list[Pair], waits: _Waits) -> bool:
    """Lets one pipe run less far ahead, in the body that takes the most ids."""
    widest = max(rivals, key=lambda pair: waits.ids_needed(pair) or 1)
    if (ids := waits.ids_needed(widest) or 1) == 1:
        return False
    far = [pair for pair in plan.pairs if pair.body is widest.body and pair.distance >= ids]
    for pair in far:
        pair.distance = ids - 1
    if not far:
        _hold_back(plan, widest, ids - 1)
    return True
