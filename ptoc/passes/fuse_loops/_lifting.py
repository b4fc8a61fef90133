"""Reads a vecscope into a tree of nests. Counter arithmetic becomes sums, and is not copied."""

from xdsl.dialects.builtin import IndexType, IntegerType, Signedness
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.memory.addresses import Footprint
from ptoc.analysis.memory.barriers import is_vector_barrier
from ptoc.analysis.memory.dependence import Dependences
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_expression, is_opaque
from ptoc.analysis.scalars.affine import Affine, Unknown
from ptoc.analysis.scalars.integers import TAIL_OPS
from ptoc.analysis.structure import ancestors, blocks_of, constant_int, definition, walk
from ptoc.dialects.loops import Loop, is_loop
from ptoc.interpreter.hazards.memory import UB_BYTES
from ptoc.passes.fuse_loops._nests import (
    Carried,
    Counters,
    Nest,
    Node,
    Operand,
    Statement,
    Trips,
    names_in,
    substituted,
    term,
    unrolled,
)
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access


def lift(dependences: Dependences, counters: Counters) -> list[Node]:
    """Without its barriers, unless the vecscope holds an op that is not understood."""
    return _Lifter(dependences, counters).block(dependences.root.regions[0].block, set())


class _Lifter:
    """Goes backwards, so that it can leave out each scalar that only sums were made from."""

    def __init__(self, dependences: Dependences, counters: Counters) -> None:
        self._dependences, self._counters = dependences, counters
        self._scalars = dependences.addresses
        self._keeps_barriers = any(map(is_opaque, walk(dependences.root)))
        self._loops: dict[Unknown, Affine] = {}
        """The counter for each loop that is being read."""

    def block(self, block: Block, needed: set[Unknown]) -> list[Node]:
        nodes: list[Node] = []
        for op in reversed(list(block.ops)):
            if op.name == "scf.yield" or (is_vector_barrier(op) and not self._keeps_barriers):
                continue
            if (loop := Loop.of(op)) is not None and (trips := self._trips(loop)) is not None:
                nest = self._nest(loop, trips, needed)
                is_trivial = trips.constant is not None and trips.constant < 2
                nodes += reversed(unrolled(nest, self._counters) if is_trivial else [nest])
            elif op.name == "scf.if" and not op.results and not op.attributes:
                nodes += reversed(self._sides(op, needed))
            elif not is_expression(op) or not needed.isdisjoint(op.results):
                nodes.append(statement := self._statement(op, needed))
                needed |= statement.uses
        return nodes[::-1]

    def _trips(self, loop: Loop) -> Trips | None:
        """None for a loop that has hints, or whose trips are not understood."""
        least, most = self._scalars.trips(loop.op)
        step = self._scalars.of(loop.step)
        span = self._scalars.of(loop.upper) - self._scalars.of(loop.lower)
        if loop.op.attributes or loop.is_unsigned or step.terms or step.constant < 1:
            return None
        if most != max(0, -(-self._scalars.bounds(span)[1] // step.constant)) or most >> 32:
            return None
        if least == most:
            return Trips(Affine(most))
        trips = self._before_rounding(span) if step.constant == 1 else Trips(span, step.constant)
        return Trips(substituted(trips.span, self._loops), trips.step)

    def _before_rounding(self, count: Affine) -> Trips:
        """Looks through the way in which a run-time count is computed for a hardware loop."""
        trips = Trips(count)
        for name in ("arith.divsi", "arith.maxsi"):
            value = next(iter(trips.span.terms), None)
            op = definition(value, name) if isinstance(value, SSAValue) else None
            if op is None or trips.span != term(op.results[0]):
                continue
            left, amount = self._scalars.of(op.operands[0]), constant_int(op.operands[1])
            if self._scalars.value_bounds(op.operands[0]) != self._scalars.bounds(left):
                break
            if name == "arith.maxsi" and amount == 0:
                trips = Trips(left, trips.step)
            elif name == "arith.divsi" and amount is not None and amount > 0:
                trips = Trips(left + (1 - amount), amount)
        return trips

    def _nest(self, loop: Loop, trips: Trips, needed: set[Unknown]) -> Nest:
        counter = self._counters.new(trips)
        self._loops[loop.op] = term(counter)
        kept = [
            each
            for each in loop.carried
            if each.result in needed or each.argument in names_in([self._operand(each.argument)])
        ]
        needed |= names_in(self._operand(each.next) for each in kept)
        body = self.block(loop.body, needed)
        carried = tuple(
            Carried(self._operand(one.initial), one.argument, self._operand(one.next), one.result)
            for one in kept
        )
        del self._loops[loop.op]
        needed |= names_in((trips.span, *(each.initial for each in carried)))
        return Nest(loop.op, counter, trips, tuple(body), carried)

    def _sides(self, branch: Operation, needed: set[Unknown]) -> list[Node]:
        condition, sides = branch.operands[0], []
        needed.add(condition)
        for block, span in zip(
            blocks_of(branch), (term(condition, -1), term(condition) + 1), strict=False
        ):
            if body := tuple(self.block(block, needed)):
                sides.append(Nest(branch, self._counters.new(Trips(span)), Trips(span), body))
        return list(sides)

    def _statement(self, op: Operation, needed: set[Unknown]) -> Statement:
        inner = walk(op)
        used = (value for each in inner for value in each.operands)
        captures = tuple(dict.fromkeys(v for v in used if not op.is_ancestor(v.owner)))
        operands = [self._operand(value) for value in (*op.operands, *captures)]
        if (lanes := TAIL_OPS.get(op.name)) and op.results[1] not in needed:
            if self._scalars.value_bounds(op.operands[0])[0] >= lanes:
                operands[0] = Affine(lanes)
        elif isinstance(access := describe(op), Access) and not access.post_update:
            self._fold_pointer(op, access, operands)
        footprint = self._footprint(op) if op.name in VECTOR_LOADS | VECTOR_STORES else None
        is_unclear = bool(op.regions) or is_opaque(op) or op.name == "pto.mem_bar"
        return Statement(op, tuple(operands), footprint, is_unclear, captures)

    def _operand(self, value: SSAValue) -> Operand:
        type_ = value.type
        is_signless = (
            isinstance(type_, IntegerType) and type_.signedness.data is Signedness.SIGNLESS
        )
        if not isinstance(type_, IndexType) and not (is_signless and type_ != IntegerType(1)):
            return value
        sum_ = self._scalars.of(value)
        if not all(map(self._can_name, sum_.terms)) or not self._is_inside(value):
            # A constant is worth knowing, wherever it is made.
            return value if sum_.terms else sum_
        return substituted(sum_, self._loops)

    def _can_name(self, unknown: Unknown) -> bool:
        if isinstance(unknown, Operation):
            return unknown in self._loops or not self._dependences.root.is_ancestor(unknown)
        return isinstance(unknown.type, IndexType | IntegerType)

    def _is_inside(self, value: SSAValue) -> bool:
        return self._dependences.root.is_ancestor(value.owner)

    def _fold_pointer(self, op: Operation, access: Access, operands: list[Operand]) -> None:
        """`addptr(p, row)[column]` is `p[row + column]`."""
        pointer, offset = op.operands[access.pointer], operands[access.offset]
        while (step := definition(pointer, "pto.addptr")) is not None and self._is_inside(pointer):
            amount = self._operand(step.operands[1])
            if not isinstance(op.operands[access.offset].type, IndexType):
                break
            pointer, offset = step.operands[0], _as_sum(offset) + _as_sum(amount)
        operands[access.pointer], operands[access.offset] = pointer, offset

    def _footprint(self, op: Operation) -> Footprint | None:
        """A value that a loop computes in some other way than by a sum stands for all its range."""
        if (footprint := self._dependences.footprint(op)) is None:
            return None
        root = self._dependences.root
        loops = [each for each in ancestors(op) if is_loop(each) and root.is_ancestor(each)]
        unclear: dict[Unknown, int] = {
            unknown: coefficient
            for unknown, coefficient in footprint.start.terms.items()
            if isinstance(unknown, SSAValue) and loops and loops[-1].is_ancestor(unknown.owner)
        }
        low, high = self._scalars.bounds(Affine(0, unclear))
        if high - low > UB_BYTES:
            return None
        start = footprint.start - Affine(-low, unclear)
        return Footprint(substituted(start, self._loops), footprint.size + high - low)


def _as_sum(operand: Operand) -> Affine:
    return operand if isinstance(operand, Affine) else term(operand)
