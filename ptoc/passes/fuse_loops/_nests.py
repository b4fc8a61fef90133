"""A vecscope as a tree of counted loops, on which reshaping a loop is a substitution.

    scf.for %j = %c0 to %c512 step %c64     # a Nest of 8 trips, whose counter k runs from 0 by 1
      pto.vlds %p[%row + %j]                # a Statement with the operands (%p, %row + 64*k)

Each side of a branch is a Nest of 0 or 1 trips.
The tree is immutable, and leaves the IR alone. A value's name may be assigned more than once, as
it is by each copy of an unrolled body.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.memory.addresses import Footprint
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES
from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown
from ptoc.analysis.scalars.integers import Scalars

Operand = SSAValue | Affine


def names_in(operands: Iterable[Operand]) -> set[Unknown]:
    return {
        name
        for operand in operands
        for name in (operand.terms if isinstance(operand, Affine) else (operand,))
    }


@dataclass(frozen=True, eq=False)
class Statement:
    op: Operation
    operands: tuple[Operand, ...]
    footprint: Footprint | None = None
    is_opaque: bool = False
    """Nothing that touches registers or memory may pass it."""
    captures: tuple[SSAValue, ...] = ()
    """The outer values that its regions use. Their operands follow the op's own."""

    @property
    def loads(self) -> bool:
        return self.op.name in VECTOR_LOADS

    @property
    def stores(self) -> bool:
        return self.op.name in VECTOR_STORES

    @cached_property
    def uses(self) -> set[Unknown]:
        return names_in(self.operands)

    @cached_property
    def defines(self) -> set[Unknown]:
        return set(self.op.results)


@dataclass(frozen=True, eq=False)
class Assignment:
    """Gives all `targets` their values at once, as a loop does to what it carries."""

    targets: tuple[SSAValue, ...]
    operands: tuple[Operand, ...]

    @cached_property
    def uses(self) -> set[Unknown]:
        return names_in(self.operands)

    @cached_property
    def defines(self) -> set[Unknown]:
        return set(self.targets)


class Carried(NamedTuple):
    initial: Operand
    argument: SSAValue
    next: Operand
    result: SSAValue


class Trips(NamedTuple):
    """ceil(span / step), or none if that is negative. A constant count has a step of 1."""

    span: Affine
    step: int = 1

    @property
    def constant(self) -> int | None:
        return None if self.span.terms else self.span.constant


class Placed(NamedTuple):
    """A load or a store, with the loops around it, outermost first."""

    statement: Statement
    loops: tuple["Nest", ...]


@dataclass(frozen=True, eq=False)
class Nest:
    origin: Operation
    counter: SSAValue
    trips: Trips
    body: tuple["Node", ...]
    carried: tuple[Carried, ...] = ()

    @property
    def is_branch(self) -> bool:
        """Its trips are -c for the first side and 1 + c for the second: a true i1 c is -1."""
        return self.origin.name == "scf.if"

    @cached_property
    def inner(self) -> list["Nest"]:
        return [node for node in self.body if isinstance(node, Nest)]

    @cached_property
    def statements(self) -> list[Statement]:
        return [statement for node in self.body for statement in statements_of(node)]

    @cached_property
    def accesses(self) -> list[Placed]:
        inside = (placed for node in self.body for placed in accesses_of(node))
        return [Placed(statement, (self, *loops)) for statement, loops in inside]

    @cached_property
    def counters(self) -> set[Unknown]:
        return {self.counter}.union(*(nest.counters for nest in self.inner))

    @cached_property
    def defines(self) -> set[Unknown]:
        own = (value for each in self.carried for value in (each.argument, each.result))
        return {self.counter, *own}.union(*(node.defines for node in self.body))

    @cached_property
    def uses(self) -> set[Unknown]:
        own = (operand for each in self.carried for operand in (each.initial, each.next))
        return names_in((self.trips.span, *own)).union(*(node.uses for node in self.body))


Node = Statement | Assignment | Nest


def statements_of(node: Node) -> Sequence[Statement]:
    if isinstance(node, Nest):
        return node.statements
    return (node,) if isinstance(node, Statement) else ()


def accesses_of(node: Node) -> Sequence[Placed]:
    if isinstance(node, Nest):
        return node.accesses
    is_access = isinstance(node, Statement) and (node.loads or node.stores)
    return (Placed(node, ()),) if isinstance(node, Statement) and is_access else ()


@dataclass
class Counters:
    """Makes counters, and knows the range of each, and of the other unknowns."""

    scalars: Scalars
    _ranges: dict[Unknown, Bounds] = field(default_factory=dict)
    _names: Block = field(default_factory=Block)
    _extents: dict[Statement, tuple[float, float]] = field(default_factory=dict)

    def new(self, trips: Trips) -> SSAValue:
        counter = self._names.insert_arg(IndexType(), len(self._names.args))
        self._ranges[counter] = (0, max(self.most(trips) - 1, 0))
        return counter

    def range_of(self, unknown: Unknown) -> Bounds:
        return self._ranges.get(unknown) or self.scalars.bounds_of_unknown(unknown)

    def bounds(self, sum_: Affine) -> Bounds:
        ends = [sorted(c * end for end in self.range_of(u)) for u, c in sum_.terms.items()]
        return sum(e[0] for e in ends) + sum_.constant, sum(e[1] for e in ends) + sum_.constant

    def are_apart(self, one: Statement, other: Statement) -> bool:
        """A quick test that most pairs pass: whether they are in different tiles."""
        (low, high), (other_low, other_high) = self._extent(one), self._extent(other)
        return high <= other_low or other_high <= low

    def _extent(self, access: Statement) -> tuple[float, float]:
        if access not in self._extents:
            self._extents[access] = -inf, inf
            if access.footprint is not None:
                low, high = self.bounds(access.footprint.start)
                # Addresses wrap, so only small ones compare as they stand.
                if low >= 0 and not high >> 32:
                    self._extents[access] = low, high + access.footprint.size
        return self._extents[access]

    def most(self, trips: Trips) -> int:
        return max(0, -(-self.bounds(trips.span)[1] // trips.step))


def term(unknown: Unknown, coefficient: int = 1) -> Affine:
    return Affine(0, {unknown: coefficient})


Substitution = Mapping[Unknown, Affine]


def substituted(sum_: Affine, values: Substitution) -> Affine:
    if values.keys().isdisjoint(sum_.terms):
        return sum_
    total = Affine(sum_.constant)
    for unknown, coefficient in sum_.terms.items():
        total += values[unknown] * coefficient if unknown in values else term(unknown, coefficient)
    return total


def _operand(operand: Operand, values: Substitution) -> Operand:
    return substituted(operand, values) if isinstance(operand, Affine) else operand


def _carried(nest: Nest, values: Substitution) -> tuple[Carried, ...]:
    return tuple(
        each._replace(initial=_operand(each.initial, values), next=_operand(each.next, values))
        for each in nest.carried
    )


def copied(nodes: Iterable[Node], values: Substitution, counters: Counters) -> tuple[Node, ...]:
    """With `values` for some counters, and a new counter for each loop."""
    copies: list[Node] = []
    for node in nodes:
        if isinstance(node, Nest):
            trips = Trips(substituted(node.trips.span, values), node.trips.step)
            if not trips.span.terms:
                trips = Trips(Affine(counters.most(trips)))
            counter = counters.new(trips)
            inside = {**values, node.counter: term(counter)}
            body = copied(node.body, inside, counters)
            node = Nest(node.origin, counter, trips, body, _carried(node, inside))
        else:
            node = replace(node, operands=tuple(_operand(each, values) for each in node.operands))
            if isinstance(node, Statement) and node.footprint is not None:
                start, size = node.footprint
                node = replace(node, footprint=Footprint(substituted(start, values), size))
        copies.append(node)
    return tuple(copies)


def sums_in(nodes: Iterable[Node]) -> Iterator[Affine]:
    for node in nodes:
        if isinstance(node, Nest):
            yield node.trips.span
            yield from sums_in(node.body)
            operands = [each for one in node.carried for each in (one.initial, one.next)]
        else:
            operands = list(node.operands)
            if isinstance(node, Statement) and node.footprint is not None:
                yield node.footprint.start
        yield from (operand for operand in operands if isinstance(operand, Affine))


def joined(first: Nest, second: Nest, counters: Counters) -> Nest:
    """One loop that does an iteration of each."""
    values: Substitution = {second.counter: term(first.counter)}
    body = first.body + copied(second.body, values, counters)
    return replace(first, body=body, carried=first.carried + _carried(second, values))


def unrolled(nest: Nest, counters: Counters) -> tuple[Node, ...]:
    """All the iterations of a loop with constant trips, one after another."""
    arguments = tuple(each.argument for each in nest.carried)
    nodes: list[Node] = [Assignment(arguments, tuple(each.initial for each in nest.carried))]
    for trip in range(nest.trips.span.constant):
        step = Assignment(arguments, tuple(each.next for each in nest.carried))
        nodes += copied((*nest.body, step), {nest.counter: Affine(trip)}, counters)
    nodes.append(Assignment(tuple(each.result for each in nest.carried), arguments))
    return tuple(node for node in nodes if not isinstance(node, Assignment) or node.targets)


def _part(nest: Nest, first: Affine, count: int, counters: Counters) -> Nest:
    """A loop over `count` of the iterations, from `first`."""
    counter = counters.new(trips := Trips(Affine(count)))
    values: Substitution = {nest.counter: first + term(counter)}
    body = copied(nest.body, values, counters)
    return Nest(nest.origin, counter, trips, body, _carried(nest, values))


def _continuing(part: Nest, previous: Sequence[SSAValue]) -> Nest:
    pairs = zip(part.carried, previous, strict=True)
    return replace(part, carried=tuple(each._replace(initial=value) for each, value in pairs))


def strip_mined(nest: Nest, rows: int, counters: Counters) -> Nest:
    """`rows` runs of an inner loop, in the same order. They divide the trips."""
    width, counter = nest.trips.span.constant // rows, counters.new(trips := Trips(Affine(rows)))
    row = _part(nest, term(counter, width), width, counters)
    row = _continuing(row, [each.argument for each in nest.carried])
    carried = tuple(each._replace(next=each.result) for each in nest.carried)
    return Nest(nest.origin, counter, trips, (row,), carried)


def split(nest: Nest, edges: Sequence[int], counters: Counters) -> list[Nest]:
    """One loop from each of `edges` to the next."""
    parts = [_part(nest, Affine(start), stop - start, counters) for start, stop in pairwise(edges)]
    results = [each.result for each in nest.carried]
    return [parts[0], *(_continuing(part, results) for part in parts[1:])]
