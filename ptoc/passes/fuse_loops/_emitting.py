"""Writes a tree of nests as a new vecscope. Its loops count an i16 from 0 by 1, where that fits."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i16
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ptoc.analysis.cells import vector_element
from ptoc.analysis.purity import expression_key, is_movable
from ptoc.analysis.scalars.affine import Affine, Unknown
from ptoc.analysis.structure import walk
from ptoc.dialects.loops import Loop
from ptoc.passes.fuse_loops._nests import (
    Assignment,
    Counters,
    Nest,
    Node,
    Operand,
    Statement,
    Trips,
)
from ptoc.rewrite.loops import MOST_HARDWARE_TRIPS

_INDEX = IndexType()


def emit(
    nodes: Sequence[Node], like: Operation, counters: Counters
) -> tuple[Operation, dict[Operation, Operation]]:
    """A vecscope that stands in no block yet, and the op that each of its ops is a copy of."""
    old = like.regions[0].block
    block = Block(arg_types=old.arg_types)
    emitter = _Emitter(block, dict(zip(old.args, block.args, strict=True)), counters)
    emitter.nodes(nodes)
    scope = type(like).create(
        operands=like.operands,
        properties=dict(like.properties),
        attributes=dict(like.attributes),
        regions=[Region(block)],
        location=like.location,
    )
    return scope, emitter.origins


@dataclass
class _Level:
    block: Block
    shared: dict[Hashable, Operation] = field(default_factory=dict)


class _Emitter:
    """Scalars and the masks made from them are computed once, outside as many loops as can be."""

    def __init__(self, block: Block, values: dict[Unknown, SSAValue], counters: Counters) -> None:
        self._levels, self._values, self._counters = [_Level(block)], values, counters
        self._depths: dict[SSAValue, int] = {}
        self._constants: dict[tuple[int, Attribute], SSAValue] = {}
        self._origin: Operation | None = None
        self.origins: dict[Operation, Operation] = {}

    def nodes(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(node, Nest):
                (self._branch if node.is_branch else self._nest)(node)
            elif isinstance(node, Assignment):
                pairs = zip(node.operands, node.targets, strict=True)
                self._values.update({new: self._operand(old, new.type) for old, new in pairs})
            else:
                self._statement(node)

    def _statement(self, statement: Statement) -> None:
        self._origin = op = statement.op
        pairs = zip(statement.operands, (*op.operands, *statement.captures), strict=True)
        operands = [self._operand(operand, old.type) for operand, old in pairs]
        own = len(op.operands)
        copy = op.clone(dict(zip(statement.captures, operands[own:], strict=True)))
        copy.operands, copy.location = operands[:own], op.location
        is_scalar = not any(map(vector_element, (*op.operands, *op.results)))
        copy = self._share(copy) if is_scalar and is_movable(op) else self._append(copy)
        self.origins.update(zip((copy, *walk(copy)), (op, *walk(op)), strict=True))
        self._values.update(zip(op.results, copy.results, strict=True))

    def _nest(self, nest: Nest) -> None:
        self._origin = nest.origin
        type_ = i16 if self._counters.most(nest.trips) <= MOST_HARDWARE_TRIPS else _INDEX
        bounds = self._constant(0, type_), self._trips(nest.trips, type_), self._constant(1, type_)
        initial = [self._operand(each.initial, each.argument.type) for each in nest.carried]
        body = Block(arg_types=[type_, *(value.type for value in initial)])
        self._depths.update(dict.fromkeys(body.args, len(self._levels)))
        self._levels.append(_Level(body))
        names = (nest.counter, *(each.argument for each in nest.carried))
        self._values.update(zip(names, body.args, strict=True))
        self.nodes(nest.body)
        following = [self._operand(each.next, each.argument.type) for each in nest.carried]
        self._append(scf.YieldOp(*following))
        self._levels.pop()
        loop = self._append(scf.ForOp(*bounds, initial, body))
        loop.location, self.origins[loop] = nest.origin.location, nest.origin
        self._values.update(zip((each.result for each in nest.carried), loop.results, strict=True))

    def _branch(self, nest: Nest) -> None:
        ((name, sign),) = nest.trips.span.terms.items()
        condition, side = self._unknown(name), Block()
        self._levels.append(_Level(side))
        self.nodes(nest.body)
        self._append(scf.YieldOp())
        self._levels.pop()
        last = self._levels[-1].block.last_op
        is_first_side = isinstance(last, scf.IfOp) and last.cond is condition
        if sign > 0 and last and is_first_side and not last.regions[1].blocks:
            last.regions[1].add_block(side)
            return
        then, otherwise = ([side], []) if sign < 0 else ([Block([scf.YieldOp()])], [side])
        branch = self._append(scf.IfOp(condition, [], Region(then), Region(otherwise)))
        branch.location, self.origins[branch] = nest.origin.location, nest.origin

    def _trips(self, trips: Trips, type_: Attribute) -> SSAValue:
        if trips.constant is not None:
            return self._constant(trips.constant, type_)
        count = self._operand(trips.span, _INDEX)
        if self._counters.bounds(trips.span)[0] < 0:
            count = self._share(arith.MaxSIOp(count, self._constant(0))).results[0]
        if trips.step > 1:
            count = self._share(arith.AddiOp(count, self._constant(trips.step - 1))).results[0]
            count = self._share(arith.DivSIOp(count, self._constant(trips.step))).results[0]
        return self._cast(count, type_)

    def _operand(self, operand: Operand, type_: Attribute) -> SSAValue:
        if not isinstance(operand, Affine):
            return self._values.get(operand, operand)
        if not operand.terms:
            return self._constant(operand.constant, type_)
        unknown, *others = operand.terms
        if not others and not operand.constant and operand.terms[unknown] == 1:
            value = self._unknown(unknown)
            if value.type == type_:
                return value
        return self._cast(self._sum(operand), type_)

    def _unknown(self, unknown: Unknown) -> SSAValue:
        if isinstance(unknown, SSAValue):
            return self._values.get(unknown, unknown)
        # A loop around the vecscope stands for the iterations that it has completed.
        loop = Loop(unknown)
        counter, lower, step = (
            self._cast(v, _INDEX) for v in (loop.counter, loop.lower, loop.step)
        )
        scalars = self._counters.scalars
        if scalars.of(loop.lower) != Affine(0):
            counter = self._share(arith.SubiOp(counter, lower)).results[0]
        if scalars.of(loop.step) != Affine(1):
            counter = self._share(arith.DivSIOp(counter, step)).results[0]
        return counter

    def _sum(self, sum_: Affine) -> SSAValue:
        parts = []
        for unknown, coefficient in sum_.terms.items():
            part = self._cast(self._unknown(unknown), _INDEX)
            if coefficient != 1:
                part = self._share(arith.MuliOp(part, self._constant(coefficient))).results[0]
            parts.append(part)
        total, *rest = sorted(parts, key=lambda part: self._depths.get(part, 0))
        for part in (*rest, *([self._constant(sum_.constant)] if sum_.constant else [])):
            total = self._share(arith.AddiOp(total, part)).results[0]
        return total

    def _cast(self, value: SSAValue, type_: Attribute) -> SSAValue:
        assert isinstance(type_, IndexType | IntegerType)
        if value.type == type_:
            return value
        return self._share(arith.IndexCastOp(value, type_)).results[0]

    def _constant(self, number: int, type_: Attribute = _INDEX) -> SSAValue:
        assert isinstance(type_, IndexType | IntegerType)
        if (number, type_) not in self._constants:
            op = arith.ConstantOp(IntegerAttr(number, type_, truncate_bits=True))
            self._constants[number, type_] = self._share(op).results[0]
        return self._constants[number, type_]

    def _share(self, op: Operation) -> Operation:
        depth = max((self._depths.get(value, 0) for value in op.operands), default=0)
        shared, key = self._levels[depth].shared, expression_key(op)
        if key in shared:
            op.operands = ()
        else:
            assert self._origin is not None
            op.location = self._origin.location
            shared[key] = self._append(op, depth)
        return shared[key]

    def _append(self, op: Operation, depth: int | None = None) -> Operation:
        """A loop joins its block only when it is complete, so this lands in front of it."""
        depth = len(self._levels) - 1 if depth is None else depth
        self._levels[depth].block.add_op(op)
        self._depths.update(dict.fromkeys(op.results, depth))
        return op
