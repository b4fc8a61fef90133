"""Checks, on every path through two traces, that AFTER has no new hazard.

An access is unfinished until the ports that matter know that it is complete. Accesses that the
same ports know of go the same way from then on, so they are kept together. At the end of a branch
the groups of both arms are kept, and a loop is gone round until no group grows.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from ptoc.equivalence.proving._global_memory import Knowledge, may_alias, overlap
from ptoc.equivalence.proving._obstacles import Budget, MismatchError, UnfitShapeError
from ptoc.equivalence.proving._trace import (
    Branch,
    Edge,
    Hazard,
    Port,
    Stretch,
    Touch,
    Trace,
    Transfer,
    Unfenced,
    issued,
    known_to,
    stretches,
)
from ptoc.interpreter.hazards.memory import SPILL_AREA
from ptoc.semantics.flags import SCALAR, Flag

_Key = TypeVar("_Key")
_Groups = dict[_Key, int]
_Ports = frozenset[Port]


def check_order(old: Trace, new: Trace, no_alias: bool, same_ub: bool, budget: Budget) -> None:
    """Raises MismatchError at AFTER's first hazard that BEFORE may not have."""
    pairs = list(zip(stretches(old), stretches(new), strict=True))
    ours = _LocalOrder(budget)
    _flow(new, ours.start, ours.through)
    if ours.race or ours.anywhere.hazards or any(stretch.hazards for _, stretch in pairs):
        theirs = _LocalOrder(budget)
        _flow(old, theirs.start, theirs.through)
        if ours.race and theirs.race:
            raise UnfitShapeError(f"BEFORE may have a race: {theirs.race.reason}", theirs.race.op)
        if ours.race:
            raise MismatchError(f"AFTER may have a race: {ours.race.reason}", ours.race.op)
        _require_known(ours.anywhere, theirs.anywhere, same_ub)
        for before, after in pairs:
            _require_known(after, before, True)
    for before, after in pairs:
        budget.check()
        _require_fenced(after, before)
    order = _GlobalOrder({after: before for before, after in pairs}, no_alias, budget)
    _flow(new, {}, order.through)


def _require_known(new: Stretch, old: Stretch, by_byte: bool) -> None:
    for kind, hazard in new.hazards.items():
        known = old.hazards.get(kind)
        if known is None or (by_byte and hazard.bytes & ~known.bytes):
            raise MismatchError(f"AFTER may have a new hazard: {hazard.reason}", hazard.op)


def _require_fenced(new: Stretch, old: Stretch) -> None:
    """A barrier may be missing where BEFORE lacks one too, between a store of the same values."""
    for kind, pairs in new.unfenced.items():
        theirs = {_identity(pair): pair for pair in old.unfenced.get(kind, ())}
        if odd := [pair for pair in pairs if _identity(pair) not in theirs]:
            known = {each for pair in theirs.values() for each in _unfenced_cells(pair)}
            for pair in odd:
                if not known.issuperset(_unfenced_cells(pair)):
                    reason = (
                        f'this access may need a pto.mem_bar "{"_".join(pair.roles)}" before it'
                    )
                    raise MismatchError(f"AFTER may have a new hazard: {reason}", pair.op)


def _identity(pair: Unfenced) -> Hashable:
    stored = pair.stored
    return pair.bytes, stored and (stored[0], stored[1].tobytes(), stored[2].tobytes())


def _unfenced_cells(pair: Unfenced) -> list[tuple[int, int | None]]:
    """Each shared byte's address, and the cell that was stored there if that is known."""
    cells: dict[int, int] = {}
    if pair.stored:
        base, offsets, values = pair.stored
        cells = dict(zip((base + offsets).tolist(), values.tolist(), strict=True))
    return [(pair.low + bit, cells.get(pair.low + bit)) for bit in _members(pair.bytes)]


def _flow(
    trace: Trace, groups: _Groups[_Key], through: Callable[[Stretch, _Groups[_Key]], _Groups[_Key]]
) -> _Groups[_Key]:
    for step in trace:
        if isinstance(step, Stretch):
            groups = through(step, groups)
        elif isinstance(step, Branch):
            groups = _union(*(_flow(arm, groups, through) for arm in step.arms))
        else:
            while (grown := _union(groups, _flow(step.body, groups, through))) != groups:
                groups = grown
    return groups


def _union(first: _Groups[_Key], second: _Groups[_Key]) -> _Groups[_Key]:
    return first | {key: bits | first.get(key, 0) for key, bits in second.items()}


@lru_cache(maxsize=1 << 14)
def _after_edge(ports: _Ports, sources: _Ports, target: Port, empties: bool) -> _Ports:
    if ports.isdisjoint(sources):
        return ports
    return (ports - sources if empties else ports) | {target}


_Local = tuple[str, str, Hashable, _Ports]
"""A group of UB bytes: "reads" or "writes", their pipe and doubt, and the ports that know."""

_UNWRITTEN: _Local = ("unwritten", "", None, frozenset())


class _LocalOrder:
    """Finds one kernel's races in UB, and the flags that it may set before they are taken."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.start: _Groups[_Local] = {_UNWRITTEN: -1}
        self.race: Hazard | None = None
        """The first that does not depend on the data. Even one of BEFORE's is in a proof's way."""
        self.anywhere = Stretch()
        """Holds the hazards for which it does not matter where in the kernel they are."""

    def through(self, stretch: Stretch, groups: _Groups[_Local]) -> _Groups[_Local]:
        self._budget.check()
        groups = dict(groups)
        for event in stretch.events:
            if isinstance(event, Edge):
                groups = self._follow(event, groups)
            elif isinstance(event, Touch):
                self._touch(stretch, event, groups)
        return groups

    def _follow(self, edge: Edge, groups: _Groups[_Local]) -> _Groups[_Local]:
        moved: _Groups[_Local] = {}
        for (kind, pipe, doubt, ports), bytes_ in groups.items():
            if kind == "wait" and doubt == edge.target:
                if ports.isdisjoint(edge.sources):
                    flag = edge.target
                    assert isinstance(flag, Flag)
                    reason = "this flag may be set again before the last wait has taken it"
                    self.anywhere.report((flag.source, flag.target), edge.op, reason)
                continue
            ports = _after_edge(ports, edge.sources, edge.target, edge.empties)
            if SCALAR not in ports:
                key = (kind, pipe, doubt, ports)
                moved[key] = moved[key] | bytes_ if key in moved else bytes_
        if edge.empties and edge.target != SCALAR:
            (flag,) = edge.sources
            moved["wait", "", flag, frozenset([edge.target])] = 1
        return moved

    def _touch(self, stretch: Stretch, touch: Touch, groups: _Groups[_Local]) -> None:
        both, known = touch.reads | touch.writes, known_to(touch.pipe)
        for (kind, pipe, doubt, ports), bytes_ in groups.items():
            is_unfinished = kind in ("reads", "writes") and ports.isdisjoint(known)
            if is_unfinished and (shared := bytes_ & (both if kind == "writes" else touch.writes)):
                reason = f"{touch.pipe} may meet unfinished {kind} of {pipe} in UB"
                if doubt is None and touch.doubt is None:
                    self.race = self.race or Hazard(touch.op, reason)
                stretch.report((pipe, doubt, touch.pipe, touch.doubt), touch.op, reason, shared)
        if unwritten := touch.needs & groups[_UNWRITTEN]:
            reason = "it reads bytes of UB that nothing wrote"
            self.anywhere.report("unwritten", touch.op, reason, unwritten)
        if both >> SPILL_AREA:
            reason = "it may touch the top of UB, which is the compiler's"
            self.anywhere.report(("top", touch.doubt), touch.op, reason, both >> SPILL_AREA)
        groups[_UNWRITTEN] &= ~touch.writes
        for kind, bytes_ in (("reads", touch.reads), ("writes", touch.writes)):
            if bytes_:
                key = (kind, touch.pipe, touch.doubt, frozenset([issued(touch.pipe)]))
                groups[key] = groups.get(key, 0) | bytes_


_Global = tuple[_Ports, _Ports]
"""A group of matched transfers: the ports that know of them in BEFORE, and in AFTER."""


class _GlobalOrder:
    """Requires AFTER to order all pairs of GM accesses that BEFORE orders, if they may overlap."""

    def __init__(self, models: dict[Stretch, Stretch], no_alias: bool, budget: Budget) -> None:
        self._models, self._no_alias, self._budget = models, no_alias, budget
        self._matches: list[tuple[Transfer, Transfer]] = []
        self._spans: dict[Stretch, range] = {}
        for stretch in models:
            first = len(self._matches)
            transfers = (event for event in stretch.events if isinstance(event, Transfer))
            self._matches += [(old, new) for new in transfers for old in new.matches]
            self._spans[stretch] = range(first, len(self._matches))
        self._writes = 0
        self._by_argument: dict[int | None, int] = defaultdict(int)
        for number, (old, _) in enumerate(self._matches):
            self._writes |= old.is_write << number
            self._by_argument[old.argument] |= 1 << number

    def through(self, stretch: Stretch, groups: _Groups[_Global]) -> _Groups[_Global]:
        """Here the groups that come in are the low bits of a set, and the matches the rest."""
        span, entering = self._spans[stretch], list(groups.values())
        sides = [
            self._run(each, side, span, [key[side] for key in groups])
            for side, each in enumerate((self._models[stretch], stretch))
        ]

        def earlier_ones(bits: int) -> int:
            found = 0
            for group in _members(bits & ((1 << len(entering)) - 1)):
                found |= entering[group]
            return found

        def own_ones(bits: int) -> int:
            return bits >> len(entering) << span.start

        for number in span:
            old, new = self._matches[number]
            if lost := sides[0][1][old] & ~sides[1][1][new]:
                self._budget.check()
                self._require_apart(old, new, earlier_ones(lost), not old.in_loop)
                self._require_apart(old, new, own_ones(lost), None)
        classes: list[tuple[int, list[list[Port]]]] = [
            ((1 << len(entering) + len(span)) - 1 & ~sides[1][0].ports[SCALAR], [[], []])
        ]
        for side, (knowledge, _) in enumerate(sides):
            for port, known in knowledge.ports.items():
                classes = _split(classes, known, side, port) if known else classes
        return {
            (frozenset(ports[0]), frozenset(ports[1])): earlier_ones(bits) | own_ones(bits)
            for bits, ports in classes
            if bits
        }

    def _run(
        self, stretch: Stretch, side: int, span: range, entering: Sequence[_Ports]
    ) -> tuple[Knowledge, dict[Transfer, int]]:
        """What the ports know at the end, and what is complete before each transfer."""
        knowledge, complete = Knowledge(), {}
        for group, ports in enumerate(entering):
            for port in ports:
                knowledge.ports[port] |= 1 << group
        bits: dict[Transfer, int] = defaultdict(int)
        for bit, number in enumerate(span, len(entering)):
            bits[self._matches[number][side]] |= 1 << bit
        for event in stretch.events:
            if isinstance(event, Edge):
                knowledge.follow(event)
            elif isinstance(event, Transfer):
                complete[event] = knowledge.issue(event.pipe, bits[event])
        return knowledge, complete

    def _require_apart(
        self, old: Transfer, new: Transfer, rivals: int, outside_loops: bool | None
    ) -> None:
        """Offsets in a region compare only within one trip: in one stretch (None), or no loop."""
        if not old.is_write:
            rivals &= self._writes
        if self._no_alias and old.argument is not None:
            rivals &= self._by_argument[old.argument] | self._by_argument[None]
        for number in _members(rivals):
            rival, its_match = self._matches[number]
            compares = outside_loops is None or (outside_loops and not rival.in_loop)
            if may_alias(rival, old, self._no_alias) or not compares or overlap(rival, old):
                error = MismatchError(
                    "AFTER does not order this GM access after one that it may overlap, "
                    "and BEFORE does",
                    new.op,
                )
                error.notes.append(("the other access", its_match.op))
                raise error


def _split(
    classes: list[tuple[int, list[list[Port]]]], known: int, side: int, port: Port
) -> list[tuple[int, list[list[Port]]]]:
    finer = []
    for bits, ports in classes:
        if bits & ~known:
            finer.append((bits & ~known, ports))
        if bits & known:
            more = [[*each, port] if number == side else each for number, each in enumerate(ports)]
            finer.append((bits & known, more))
    return finer


def _members(bits: int) -> Iterator[int]:
    while bits:
        number = bits.bit_length() - 1
        yield number
        bits ^= 1 << number
