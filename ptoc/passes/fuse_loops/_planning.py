"""Decides which loops to fuse, and reshapes them to match.

Fusion is legal unless an iteration of the second loop touches what a later one of the first does.
It is wanted if the two share data, and each value that passes from one to the other can then stay
in a register: a trip through UB within a loop would need a barrier in every iteration.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.analysis.cells import is_register
from ptoc.analysis.memory.addresses import overlap, overlap_later
from ptoc.analysis.purity import VIEWS, is_movable
from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown
from ptoc.passes.fuse_loops._nests import (
    Counters,
    Nest,
    Node,
    Placed,
    Statement,
    Trips,
    accesses_of,
    copied,
    joined,
    split,
    statements_of,
    strip_mined,
    sums_in,
    term,
    unrolled,
)
from ptoc.rewrite.guard import COMBINED_BY
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access

MOST_INSTRUCTIONS = 128
"""In a fused loop's body."""
_MOST_UNROLLED = 8
_MOST_STEP_RATIO = 4
_REACH = 6
"""How many loops back a partner is looked for."""
_MOST_PARTS = 10
_MOST_SPLIT_INSTRUCTIONS = 256

Pairs = Callable[[Operation, Operation], bool]


class Refusal(NamedTuple):
    reason: str
    blocker: Operation | None = None
    note: str = ""


class Strategy(NamedTuple):
    by_rows: bool = False
    """Fuse outer loops even if their inner loops stay apart, and unroll short inner loops."""
    interchange: bool = False
    most_instructions: int = MOST_INSTRUCTIONS


@dataclass
class Planner:
    counters: Counters
    strategy: Strategy
    kept_apart: Pairs
    """Two accesses that turned out to need a barrier when they were in one loop."""
    fused: list[Operation] = field(default_factory=list)
    """The loops that went into an earlier one."""
    reshaped: list[tuple[Operation, str]] = field(default_factory=list)
    refusals: dict[Operation, Refusal] = field(default_factory=dict)
    passed_up: set[str] = field(default_factory=set)
    """The fields of `Strategy` that would have made a difference."""

    # Fusion.

    def fuse(self, nodes: Sequence[Node], *, strangers: bool = False) -> list[Node]:
        """With `strangers`, also neighbouring loops that share no data."""
        done: list[Node] = []
        for node in nodes:
            if isinstance(node, Nest) and node.inner:
                node = replace(node, body=tuple(self.fuse(node.body, strangers=strangers)))
            done.append(node)
            at: int | None = len(done) - 1
            while at is not None and isinstance(done[at], Nest):
                at = self._fuse_backwards(done, at, strangers)
        return done

    def _fuse_backwards(self, nodes: list[Node], at: int, strangers: bool) -> int | None:
        """Fuses `nodes[at]` into an earlier loop, and gives the place of the result."""
        second = nodes[at]
        assert isinstance(second, Nest)
        earlier = [(i, node) for i, node in enumerate(nodes[:at]) if isinstance(node, Nest)]
        refusals = []
        for index, first in earlier[::-1][: 1 if strangers else _REACH]:
            if not self._share_data(first, second):
                is_alike = first.trips == second.trips and not (first.inner or second.inner)
                if not (strangers and is_alike):
                    continue
            around = self._clear_the_way(first, nodes[index + 1 : at], second)
            outcome = around if isinstance(around, Refusal) else self._fused(first, second)
            if isinstance(outcome, Refusal):
                refusals.append(outcome)
                continue
            assert not isinstance(around, Refusal)
            nodes[index : at + 1] = [*around[0], outcome, *around[1]]
            self.fused.append(second.origin)
            return index + len(around[0])
        if refusals:
            self.refusals[second.origin] = refusals[0]
        elif earlier and not second.is_branch:
            self.refusals.setdefault(second.origin, Refusal("no loop near it has the same data"))
        return None

    def _share_data(self, first: Nest, second: Nest) -> bool:
        return any(
            self._overlap(one, other)
            for one, _ in first.accesses
            for other, _ in second.accesses
            if other.loads
        )

    def _overlap(self, one: Statement, other: Statement) -> bool:
        if self.counters.are_apart(one, other):
            return False
        return overlap(one.footprint, other.footprint, self.counters.range_of)

    def _overlap_later(
        self, one: Statement, other: Statement, nest: Nest, window: Bounds | None = None
    ) -> bool:
        """Within the iterations of `window`, if there is one."""
        if self.counters.are_apart(one, other):
            return False

        def range_of(unknown: Unknown) -> Bounds:
            return window if window and unknown is nest.counter else self.counters.range_of(unknown)

        return overlap_later(
            one.footprint,
            other.footprint,
            nest.counter,
            range_of,
            varies=nest.counters.__contains__,
        )

    def _clear_the_way(
        self, first: Nest, between: Sequence[Node], second: Nest
    ) -> tuple[list[Node], list[Node]] | Refusal:
        """What goes in front of the fused loop, and what after it."""
        before: list[Node] = []
        after: list[Node] = []
        for node in between:
            if all(self._commute(other, node) for other in (first, *after)):
                before.append(node)
            elif self._commute(node, second):
                after.append(node)
            else:
                blocker = node.origin if isinstance(node, Nest) else getattr(node, "op", None)
                reason = "code between the two loops can neither go before both nor after both"
                return Refusal(reason, blocker, "this has to stay between them")
        return before, after

    def _commute(self, first: Node, second: Node) -> bool:
        if _share_names(first, second):
            return False
        for one, other in ((first, second), (second, first)):
            if any(s.is_opaque for s in statements_of(one)) and not _is_plain_scalar(other):
                return False
        return not any(
            (one.stores or other.stores) and self._overlap(one, other)
            for one, _ in accesses_of(first)
            for other, _ in accesses_of(second)
        )

    def _fused(self, first: Nest, second: Nest) -> Nest | Refusal:
        for statement in (*first.statements, *second.statements):
            if statement.is_opaque:
                name = statement.op.name
                return Refusal("it holds an op that nothing may pass", statement.op, f"this {name}")
        if _share_names(first, second):
            return Refusal("it needs a result of the loop before it", first.origin, "this loop")
        if (pair := self._aligned(first, second)) is None:
            return Refusal("the trip counts do not match", first.origin, "this is the other loop")
        nest = joined(*pair, self.counters)
        count = len(pair[0].accesses)
        for late, _ in nest.accesses[count:]:
            for early, _ in nest.accesses[:count]:
                if (early.stores or late.stores) and self._overlap_later(late, early, nest):
                    reason = f"its '{late.op.name}' could overtake an access of the same bytes"
                    return Refusal(reason, early.op, "a later iteration of this access")
                if self.kept_apart(early.op, late.op):
                    return _needs_barrier(early)
        marks = len(self.fused), len(self.reshaped)
        outcome = self._in_registers(nest, {statement.op for statement in first.statements})
        if isinstance(outcome, Nest) and _size(outcome) > self.strategy.most_instructions:
            outcome = Refusal(
                f"its body would exceed {self.strategy.most_instructions} instructions"
            )
        if isinstance(outcome, Refusal):
            del self.fused[marks[0] :], self.reshaped[marks[1] :]
        return outcome

    def _aligned(self, first: Nest, second: Nest) -> tuple[Nest, Nest] | None:
        """With equal trips. A flat loop, or one with a shorter step, is cut into rows."""
        if first.trips == second.trips:
            return first, second
        one, other = first.trips.constant, second.trips.constant
        if not one or not other or max(one, other) % min(one, other):
            return None
        long, short = (first, second) if one > other else (second, first)
        rows = min(one, other)
        if long.inner or (not short.inner and max(one, other) > _MOST_STEP_RATIO * rows):
            return None
        long = strip_mined(long, rows, self.counters)
        if not short.inner and _can_unroll(long.inner[0]):
            long = replace(long, body=unrolled(long.inner[0], self.counters))
        return (long, short) if one > other else (short, long)

    def _in_registers(self, nest: Nest, earlier: set[Operation]) -> Nest | Refusal:
        """Fuses the inner loops too, and unrolls them if values would still go through UB."""
        had = len(nest.inner)
        nest = replace(nest, body=tuple(self.fuse(nest.body)))
        store = next(self._stalls(nest, earlier), None)
        if store is None and (len(nest.inner) < max(had, 2) or self.strategy.by_rows):
            return nest
        can_unroll = bool(nest.inner) and all(map(_can_unroll, nest.inner))
        if not self.strategy.by_rows and (store is None or can_unroll):
            self.passed_up.add("by_rows")
            return Refusal("the model prefers whole loops to doing both for one row at a time")
        assert store is not None
        if not can_unroll:
            return _needs_barrier(store)
        flat = (unrolled(n, self.counters) if isinstance(n, Nest) else (n,) for n in nest.body)
        nest = replace(nest, body=tuple(node for nodes in flat for node in nodes))
        store = next(self._stalls(nest, earlier), None)
        return nest if store is None else _needs_barrier(store)

    def _stalls(self, nest: Nest, earlier: set[Operation]) -> Iterator[Statement]:
        """The `earlier` stores that another loop's load reads, and cannot take from a register."""
        stores = [each for each in nest.accesses if each[0].stores and each[0].op in earlier]
        for load in nest.accesses:
            if load.statement.loads and load.statement.op not in earlier:
                yield from (each.statement for each in stores if self._stalls_on(load, each))

    def _stalls_on(self, load: Placed, store: Placed) -> bool:
        common = [one for one, other in zip(store.loops, load.loops, strict=False) if one is other]
        if any(self._overlap_later(store.statement, load.statement, nest) for nest in common):
            return True
        if not self._overlap(store.statement, load.statement):
            return False
        written, read = store.statement.footprint, load.statement.footprint
        return (
            len(common) < len(store.loops)
            or written is None
            or read is None
            or read.start.distance_from(written.start) is None
            or not all(isinstance(describe(each[0].op), Access) for each in (load, store))
        )

    # Reshaping one nest.

    def collapse(self, nodes: Sequence[Node]) -> list[Node]:
        """Makes one loop of each two that walk through memory as one would."""
        done: list[Node] = []
        for node in nodes:
            if isinstance(node, Nest) and node.inner:
                node = replace(node, body=tuple(self.collapse(node.body)))
                if (perfect := _perfect(node)) and (flat := self._collapsed(node, perfect[1])):
                    done += perfect[0]
                    node = flat
            done.append(node)
        return done

    def _collapsed(self, outer: Nest, inner: Nest) -> Nest | None:
        rows, width = outer.trips.constant, inner.trips.constant
        if not rows or not width or rows * width >> 15:
            return None
        for sum_ in sums_in(inner.body):
            if sum_.terms.get(outer.counter, 0) != width * sum_.terms.get(inner.counter, 0):
                return None
        counter = self.counters.new(trips := Trips(Affine(rows * width)))
        values: dict[Unknown, Affine] = {outer.counter: Affine(0), inner.counter: term(counter)}
        self.reshaped.append((outer.origin, "made one loop of this nest"))
        return Nest(outer.origin, counter, trips, copied(inner.body, values, self.counters))

    def interchange(self, nodes: Sequence[Node]) -> list[Node]:
        """Puts the rows inside, where more loads and masks then stay the same from row to row."""
        done: list[Node] = []
        for node in nodes:
            perfect = _perfect(node) if isinstance(node, Nest) else None
            if isinstance(node, Nest) and perfect and self._gains_by_interchange(node, perfect[1]):
                self.passed_up.add("interchange")
                if self.strategy.interchange:
                    self.reshaped.append((node.origin, "interchanged this loop with its inner one"))
                    done += perfect[0]
                    node = replace(perfect[1], body=(replace(node, body=perfect[1].body),))
            done.append(node)
        return done

    def _gains_by_interchange(self, outer: Nest, inner: Nest) -> bool:
        if inner.inner or outer.counter in inner.trips.span.terms:
            return False
        fixed = [_fixed_work(inner, nest.counter) for nest in (outer, inner)]
        is_short = self.counters.most(inner.trips) < self.counters.most(outer.trips)
        if fixed[0] <= fixed[1] or not (is_short or inner.trips.constant is not None):
            return False
        accesses = [statement for statement, _ in inner.accesses]
        return not any(
            (one.stores or other.stores) and self._overlap_later(one, other, outer)
            for one in accesses
            for other in accesses
        )

    def split(self, nodes: Sequence[Node], racing: Pairs) -> list[Node]:
        """Cuts loops where the iterations of `racing` pairs meet, if that is in few places.

        A cast that narrows in place overwrites what iteration i/2 read: one barrier for each
        doubling of i is enough.
        """
        done: list[Node] = []
        for node in nodes:
            if not isinstance(node, Nest):
                done.append(node)
                continue
            edges = self._cuts(node, racing)
            for part in split(node, edges, self.counters) if edges else [node]:
                if part.trips.constant == 1:
                    done += self.split(unrolled(part, self.counters), racing)
                else:
                    done.append(replace(part, body=tuple(self.split(part.body, racing))))
            if edges:
                message = f"cut this loop in {len(edges) - 1}, to have barriers only between those"
                self.reshaped.append((node.origin, message))
        return done

    def _cuts(self, nest: Nest, racing: Pairs) -> list[int] | None:
        accesses, trips = [statement for statement, _ in nest.accesses], nest.trips.constant
        pairs = [
            (a, b)
            for a in accesses
            for b in accesses
            if (a.stores or b.stores) and racing(a.op, b.op)
        ]
        pairs = [pair for pair in pairs if self._overlap_later(*pair, nest)]
        if not trips or any(statement.is_opaque for statement in nest.statements):
            return None
        most_parts, edges = min(_MOST_PARTS, _MOST_SPLIT_INSTRUCTIONS // max(_size(nest), 1)), [0]
        while edges[-1] < trips and len(edges) <= most_parts:
            start, low, high = edges[-1], edges[-1] + 1, trips
            while low < high:
                middle = (low + high + 1) // 2
                if any(self._overlap_later(*pair, nest, (start, middle - 1)) for pair in pairs):
                    high = middle - 1
                else:
                    low = middle
            edges.append(low)
        return edges if edges[-1] == trips and len(edges) > 2 else None


def _needs_barrier(access: Statement) -> Refusal:
    return Refusal("every iteration would need a barrier", access.op, "to wait for this access")


def _share_names(first: Node, second: Node) -> bool:
    return not (
        first.defines.isdisjoint(second.uses)
        and second.defines.isdisjoint(first.uses)
        and first.defines.isdisjoint(second.defines)
    )


def _is_instruction(statement: Statement) -> bool:
    op = statement.op
    return op.name not in VIEWS and any(map(is_register, (*op.operands, *op.results)))


def _is_plain_scalar(node: Node) -> bool:
    return isinstance(node, Statement) and is_movable(node.op) and not _is_instruction(node)


def _size(nest: Nest) -> int:
    return sum(map(_is_instruction, nest.statements))


def _can_unroll(nest: Nest) -> bool:
    """Unrolled, a sum of reductions would become a tree that `ptoas` rounds differently."""
    trips = nest.trips.constant
    if trips is None or trips > _MOST_UNROLLED or nest.inner:
        return False
    return not any(
        use.operation.name == COMBINED_BY[statement.op.name]
        for statement in nest.statements
        if nest.carried and statement.op.name in COMBINED_BY
        for use in statement.op.results[0].uses
    )


def _perfect(nest: Nest) -> tuple[list[Node], Nest] | None:
    """If all but one inner loop can go in front of `nest`: those statements, and that loop."""
    if len(nest.inner) != 1 or nest.carried or nest.inner[0].carried or nest.is_branch:
        return None
    others = [node for node in nest.body if node is not nest.inner[0]]
    if any(statement.is_opaque for statement in nest.statements) or nest.body[-1] in others:
        return None
    for node in others:
        if not isinstance(node, Statement) or not is_movable(node.op) or nest.counter in node.uses:
            return None
    return others, nest.inner[0]


def _fixed_work(nest: Nest, counter: Unknown) -> int:
    """The loads and masks of `nest` that depend on some scalar, but not on `counter`."""
    varying, count = {counter}, 0
    for node in nest.body:
        if not varying.isdisjoint(node.uses):
            varying |= node.defines
        elif isinstance(node, Statement) and _is_instruction(node):
            count += any(isinstance(each, Affine) and bool(each.terms) for each in node.operands)
    return count
