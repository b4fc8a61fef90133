"""Where a vecscope needs a `mem_bar`, for its loads and stores to happen in program order.

    pto.vsts %x, %t[%i], %all
    %y = pto.vlds %t[%i]        # missing_barriers(scope) gives "VST_VLD" for this load

The hardware runs two accesses in order only if a barrier stands between them, or if the later one
is a store whose data comes from the earlier one. The two combine: a store also waits for whatever a
barrier made its loads wait for. The ends of a vecscope order everything.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.cells import is_register, to_set
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.memory.dependence import Dependences, EvidentDependences
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES
from ptoc.analysis.structure import LOOPS, blocks_of, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.loops import Loop

EVERY_ORDER = "VV_ALL"
KINDS = ("VST_VLD", "VLD_VST", "VST_VST", EVERY_ORDER)
"""The barriers between vector accesses. Others concern scalar accesses too."""


class Race(NamedTuple):
    """Two accesses that nothing orders. `second` runs in a later iteration of `loop`, if any."""

    first: Operation
    second: Operation
    loop: Operation | None

    @property
    def kind(self) -> str:
        roles = ("VST" if op.name in VECTOR_STORES else "VLD" for op in (self.first, self.second))
        return "_".join(roles)


class Barrier(NamedTuple):
    kind: str
    races: tuple[Race, ...]
    """Those for which it was placed. It may end others too."""


def is_vector_barrier(op: Operation) -> bool:
    return op.name == "pto.mem_bar" and text_of(op, "kind") in KINDS


def missing_barriers(scope: Operation, rough: Dependences | None = None) -> dict[Operation, str]:
    """The fewest barriers that order the accesses known to overlap, by the op after each.

    `rough` is the scope's `EvidentDependences` without `narrow`, if the caller has them.
    """
    return {op: barrier.kind for op, barrier in plan_evident_barriers(scope, rough).items()}


def plan_evident_barriers(
    scope: Operation, rough: Dependences | None = None
) -> dict[Operation, Barrier]:
    if not plan_barriers(rough or EvidentDependences(scope, narrow=False), first_only=True):
        return {}
    return plan_barriers(EvidentDependences(scope))


def plan_barriers(
    dependences: Dependences,
    counts: Callable[[Race], bool] = lambda race: True,
    *,
    without: Collection[Operation] = (),
    first_only: bool = False,
) -> dict[Operation, Barrier]:
    """Barriers that end each race that `counts`, if the barriers `without` were gone."""
    planner = _Planner(dependences, counts, without, first_only)
    planner.follow_scope()
    return planner.plan


class Unordered:
    """The pairs of accesses that nothing orders now, whether or not they can meet.

    A pass makes this before it rewrites, and may leave these pairs unordered.
    """

    def __init__(self, scope: Operation) -> None:
        self._walk = _Collector(Dependences(scope, narrow=False), ())
        self._walk.follow_scope()

    def has(self, race: Race, origins: Mapping[Operation, Operation] | None = None) -> bool:
        """`origins` gives the op that each new access is a copy of."""
        first, second = ((origins or {}).get(op, op) for op in (race.first, race.second))
        earlier = self._walk.unordered.get((second, race.loop is not None), 0)
        return bool(earlier & self._walk.bits.get(first, 0))

    def across_iterations(self, first: Operation, second: Operation) -> bool:
        """Whether `second` may pass `first` of an earlier iteration."""
        return bool(self._walk.unordered.get((second, True), 0) & self._walk.bits.get(first, 0))


class _State(NamedTuple):
    """Sets of accesses, one bit for each."""

    started: int = 0
    stored: int = 0
    """The stores so far, and all that they waited for."""
    before_loads: int = 0
    """What is complete before any later load."""
    before_stores: int = 0


class _StopError(Exception):
    def __init__(self, race: Race) -> None:
        self.race = race


class _Walk:
    """Follows the order of accesses through a vecscope, once, and through each loop twice more.

    In the second of those, only the accesses of the iteration before have bits.
    """

    def __init__(self, dependences: Dependences, without: Collection[Operation]) -> None:
        self._dependences, self._without = dependences, without
        self._ops = walk(dependences.root)
        self.accesses = [o for o in self._ops if o.name in VECTOR_LOADS or o.name in VECTOR_STORES]
        self.bits = {op: 1 << index for index, op in enumerate(self.accesses)}
        self._stores = sum(bit for op, bit in self.bits.items() if op.name in VECTOR_STORES)
        self._inside: dict[Operation | Block, int] = dict(self.bits.items())
        for op in reversed(self._ops):
            assert op.parent is not None
            for holder in (op.parent, op.parent.parent_op()):
                assert holder is not None
                self._inside[holder] = self._inside.get(holder, 0) | self._inside.get(op, 0)
        self._behind: dict[SSAValue, int] = {}
        """The accesses that a register has to wait for."""
        self._carrier: Operation | None = None
        self.plan: dict[Operation, Barrier] = {}

    def follow_scope(self) -> None:
        if not self._stores:
            return
        # Inner loops come first, as their barriers may also do for the code around them.
        for loop in reversed(self._ops):
            if loop.name in LOOPS and self._inside[loop] & self._stores and self._repeats(loop):
                self._behind.clear()
                state = self._regions_in_turn(loop, _State())
                self._behind = self._carried_round(loop)
                self._carrier = loop
                self._regions_in_turn(loop, state)
                self._carrier = None
        self._behind.clear()
        self._regions_in_turn(self._dependences.root, _State())

    def _carried_round(self, op: Operation) -> dict[SSAValue, int]:
        """What is only waited for in the very next iteration gets a second set of bits."""
        loop = Loop.of(op)
        behind: dict[SSAValue, int] = {}
        for each in loop.carried if loop else ():
            shift = 0 if _accumulates(each.argument, each.next) else len(self.accesses)
            behind[each.argument] = self._behind.get(each.next, 0) << shift
        return behind

    def _repeats(self, loop: Operation) -> bool:
        return Loop.of(loop) is None or self._dependences.addresses.trips(loop)[1] > 1

    def _regions_in_turn(self, op: Operation, state: _State) -> _State:
        for block in blocks_of(op):
            state = self._block(block, state)
        return state

    def _block(self, block: Block, state: _State) -> _State:
        for op in block.ops:
            state = self._step(op, state)
        return state

    def _check(self, access: Operation, unordered: int, waits: int) -> None:
        raise NotImplementedError

    def _step(self, op: Operation, state: _State) -> _State:
        if op.regions:
            return self._nested(op, state)
        if op.name == "pto.mem_bar":
            return state if op in self._without else self._fence(text_of(op, "kind"), state)
        behind, waits = self._behind, 0
        for operand in op.operands:
            waits |= behind.get(operand, 0)
        if op in self.bits:
            own = 0 if self._carrier else self.bits[op]
            if op.name in VECTOR_STORES:
                self._check(op, state.started & ~state.before_stores & ~waits, waits)
                state = state._replace(
                    started=state.started | own, stored=state.stored | waits | own
                )
            else:
                self._check(op, state.started & self._stores & ~state.before_loads, 0)
                state = state._replace(started=state.started | own)
                waits |= own | state.before_loads
        for result in op.results:
            if waits and is_register(result):
                behind[result] = waits
            else:
                behind.pop(result, None)
        return state

    def _fence(self, kind: str | None, state: _State) -> _State:
        if kind in ("VST_VLD", EVERY_ORDER):
            state = state._replace(before_loads=state.before_loads | state.stored)
        loads, stores = state.started & ~self._stores, state.started & self._stores
        done = {"VLD_VST": loads, "VST_VST": stores, EVERY_ORDER: state.started}.get(kind or "", 0)
        return state._replace(before_stores=state.before_stores | done)

    def _nested(self, op: Operation, state: _State) -> _State:
        if (loop := Loop.of(op)) is not None:
            return self._loop(loop, state)
        for value in (*op.results, *(arg for block in blocks_of(op) for arg in block.args)):
            self._behind.pop(value, None)
        if op.name != "scf.if":
            return self._either([(state, 0), (self._regions_in_turn(op, state), self._own(op))])
        ways = [
            (self._block(block, state), self._own(block)) if block else (state, 0)
            for block in (region.first_block for region in op.regions)
        ]
        ends = [block.last_op for block in blocks_of(op) if block.last_op is not None]
        for index, result in enumerate(op.results):
            first, second = (self._behind.get(end.operands[index], 0) for end in ends)
            self._behind[result] = first & second | (first | second) & self._own(op)
        return self._either(ways)

    def _own(self, holder: Operation | Block) -> int:
        return 0 if self._carrier else self._inside.get(holder, 0)

    def _loop(self, loop: Loop, state: _State) -> _State:
        behind, own = self._behind, self._own(loop.op)
        least, most = self._dependences.addresses.trips(loop.op)
        carried = [each for each in loop.carried if is_register(each.argument)]
        accumulators = [each for each in carried if _accumulates(each.argument, each.next)]
        for each in carried:
            behind[each.argument] = behind.get(each.initial, 0) if each in accumulators else 0
        after = self._block(loop.body, state)
        for each in carried:
            last = behind.get(each.next, 0)
            if each not in accumulators and most > 1:
                last &= ~own
            behind[each.result] = last if least else last & (own | behind.get(each.initial, 0))
        return after if least else self._either([(state, 0), (after, own)])

    @staticmethod
    def _either(ways: list[tuple[_State, int]]) -> _State:
        """Each way comes with its own accesses, about which the other has nothing to say."""
        (one, ones), (other, others) = ways
        known = (a & b | a & ones | b & others for a, b in zip(one[1:], other[1:], strict=True))
        return _State(one.started | other.started, *known)


def _accumulates(argument: SSAValue, following: SSAValue) -> bool:
    """Whether `following` is computed from `argument`, by ops without regions."""
    pending, seen = [following], {following}
    while pending:
        if (value := pending.pop()) is argument:
            return True
        if isinstance(op := value.owner, Operation) and op.parent is argument.owner:
            fresh = {each for each in op.operands if is_register(each) and not op.regions} - seen
            seen |= fresh
            pending += fresh
    return False


class _Collector(_Walk):
    def __init__(self, dependences: Dependences, without: Collection[Operation]) -> None:
        super().__init__(dependences, without)
        self.unordered: dict[tuple[Operation, bool], int] = {}
        """By an access and whether it is of a later iteration, the accesses that it may pass."""

    def _check(self, access: Operation, unordered: int, waits: int) -> None:
        key = (access, self._carrier is not None)
        self.unordered[key] = self.unordered.get(key, 0) | unordered


class _Planner(_Walk):
    """Puts each barrier as late as it can, outside every loop that holds only the second access."""

    def __init__(
        self,
        dependences: Dependences,
        counts: Callable[[Race], bool],
        without: Collection[Operation],
        first_only: bool,
    ) -> None:
        super().__init__(dependences, without)
        self._counts, self._first_only = counts, first_only
        extents = [dependences.extent(op) for op in self.accesses] if self._stores else []
        self._extents = np.array(extents, np.int64).reshape(-1, 2)
        self._suspects: dict[tuple[Operation, Operation | None], int] = {}
        """The accesses that are near an access, and not yet known to leave it alone."""

    def follow_scope(self) -> None:
        try:
            super().follow_scope()
        except _StopError as stop:
            self.plan[stop.race.second] = Barrier(stop.race.kind, (stop.race,))

    def _check(self, access: Operation, unordered: int, waits: int) -> None:
        if not unordered:
            return
        key = (access, self._carrier)
        if key not in self._suspects:
            low, high = self._extents[self.bits[access].bit_length() - 1]
            self._suspects[key] = to_set((self._extents[:, 0] < high) & (low < self._extents[:, 1]))
        for index in _latest_first(unordered & self._suspects[key]):
            race = Race(self.accesses[index], access, self._carrier)
            nearest = 2 if waits >> (len(self.accesses) + index) & 1 else 1
            is_wanted = self._counts(race) and not _stores_one_register(race)
            if is_wanted and self._dependences.between(*race, nearest):
                raise _StopError(race)
            self._suspects[key] &= ~(1 << index)

    def _block(self, block: Block, state: _State) -> _State:
        ops, at = list(block.ops), 0
        planned: list[tuple[int, _State]] = []
        while at < len(ops):
            op, before = ops[at], state
            if op in self.plan:
                planned.append((at, before))
                state = self._fence(self.plan[op].kind, state)
            try:
                state, at = self._step(op, state), at + 1
            except _StopError as stop:
                race = stop.race
                if self._first_only or not self._belongs_in(block, race):
                    raise
                # The last barrier takes this job too, if it stands between the two.
                if planned and planned[-1][1].started & self.bits[race.first]:
                    at, before = planned.pop()
                    self.plan[ops[at]] = Barrier(EVERY_ORDER, (*self.plan[ops[at]].races, race))
                else:
                    self.plan[op] = Barrier(race.kind, (race,))
                state = before
        return state

    def _belongs_in(self, block: Block, race: Race) -> bool:
        if race.loop is not None:
            return block.parent_op() is race.loop
        holder = block.parent_op()
        assert holder is not None
        # The regions of any op but a branch run one after another.
        return bool(
            self._inside[block if holder.name == "scf.if" else holder] & self.bits[race.first]
        )


def _stores_one_register(race: Race) -> bool:
    """The hardware keeps the stores of one register in order."""
    first, second, loop = race
    if not first.name == second.name == "pto.vsts" or first.operands[0] is not second.operands[0]:
        return False
    return loop is None or not varies_in(first.operands[0], loop)


def _latest_first(members: int) -> Iterator[int]:
    while members:
        yield (index := members.bit_length() - 1)
        members ^= 1 << index
