"""Which tasks of a kernel must stay in order, and which its flags, locks and barriers order now.

scf.for ... {
  pto.copy_gm_to_ubuf %x, %tile, ...     # before the vecscope in the same iteration: distance 0
  pto.vecscope { ... %tile ... }         # before the copy in the next iteration: distance 1

GM accesses that a kernel leaves unordered are taken not to overlap, as it would race otherwise.
The interpreter's hazard checker shares no code with this, and is the independent judge.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.memory import shapes
from ptoc.analysis.memory.footprints import GM, UB, Footprint, Footprints
from ptoc.analysis.memory.happens_before import Drain, Facts, MayOrder, Receive, Send, Step
from ptoc.analysis.memory.rotation import Rotation, rotation_of
from ptoc.analysis.memory.tasks import PIPES, BlockedError, Body, Node, Tasks
from ptoc.analysis.scalars.affine import Affine
from ptoc.dialects.loops import is_scope
from ptoc.semantics.flags import (
    EVENT_IDS,
    LOCK_IDS,
    SCALAR,
    Barrier,
    Flag,
    Lock,
    Signal,
    sync_of,
)


class Dependence(NamedTuple):
    """`second` must wait for the runs of `first` from `distance` or more runs of `body` ago."""

    first: Node
    second: Node
    body: Body
    distance: int
    between_arguments: bool = False
    """It only holds because two GM arguments may overlap."""


class GivenOrder:
    """The order that a kernel's own synchronization may give. Raises `BlockedError`.

    It knows tasks by their ops and bodies by their depth, so it can still be asked after copies
    have moved and loops have been rebuilt.
    """

    def __init__(self, tasks: Tasks) -> None:
        self._scalars = tasks.footprints.scalars
        self._tasks = {task.op: task for task in tasks.tasks}
        self._bodies = {body.block: body for body in tasks.bodies}
        self._facts = Facts((task, task.pipe, task.parent) for task in tasks.tasks)
        self._first_slots: dict[object, int] = {}
        self._slots = len(PIPES)
        self._rings: dict[Body, list[range]] = defaultdict(list)
        self._turning = self._find_rings(tasks)
        steps = {body: list(self._steps(body)) for body in tasks.bodies}
        self._flow = MayOrder(tasks, self._facts, steps, self._rings, self._slots)
        self.unanswered = [
            op
            for op in tasks.syncs()
            if isinstance(flag := sync_of(op), Flag)
            and not flag.sets
            and op not in self._flow.answered
        ]
        """The waits that come before any set of their flag."""
        self.guards: set[Operation] = set()
        """The branches that a pass has since put around loops. They add no depth."""

    def nearest(self, first: Node, second: Node, body: Body, least: int) -> int | None:
        """The least distance from `least` on, in runs of `body`, at which they may be ordered."""
        one, other = self._tasks.get(first.op), self._tasks.get(second.op)
        is_new = [each.owner is not None and each.owner.op in self.guards for each in body.chain]
        if one is None or other is None or (depth := is_new.count(False)) > len(one.parent.chain):
            return least
        ages = self._facts.ages(self._flow.at[other], one, one.parent.chain[-depth])
        age = next((age for age in ages if age >= least), None)
        # A guard skips runs, so its last one may lie any number of runs back.
        return least if is_new[0] and age is not None else age

    def signal_pairs(self) -> set[tuple[Operation, Operation, bool]]:
        """The cross-core signals that may be ordered, and whether within one run of their block."""
        signals = [task for op, task in self._tasks.items() if isinstance(sync_of(op), Signal)]
        return {
            (first.op, second.op, age == 0)
            for first, second in product(signals, repeat=2)
            if first.pipe != second.pipe
            for age in self._facts.ages(self._flow.at[second], first, common_body(first, second))
        }

    def _steps(self, body: Body) -> Iterator[Step]:
        for index in range(len(body.nodes) + 1):
            for op in body.syncs.get(index, ()):
                sync = sync_of(op)
                if isinstance(sync, Barrier):
                    yield Drain(sync.pipe)
                    continue
                assert isinstance(sync, Flag | Lock)
                slots = self._turning.get(op) or self._slots_of(sync)
                if isinstance(sync, Lock):
                    if sync.releases:
                        yield Send(op, sync.pipe, slots, replaces=False)
                    elif sync.waits:
                        yield Receive(op, sync.pipe, slots)
                else:
                    yield (Send if sync.sets else Receive)(op, sync.pipe, slots, len(slots) == 1)
            yield from body.nodes[index : index + 1]

    def _slots_of(self, sync: Flag | Lock) -> range:
        """Those that its id may name."""
        family, count = (sync.source, sync.target) if isinstance(sync, Flag) else (), _ids(sync)
        if family not in self._first_slots:
            self._first_slots[family] = self._slots
            self._slots += count
        low, high = self._scalars.bounds(self._id_of(sync))
        if low < 0 or high >= count:
            low, high = 0, count - 1
        return range(self._first_slots[family] + low, self._first_slots[family] + high + 1)

    def _id_of(self, sync: Flag | Lock) -> Affine:
        number = sync.event if isinstance(sync, Flag) else sync.number
        return self._scalars.of(number) if isinstance(number, SSAValue) else Affine(number)

    def _find_rings(self, tasks: Tasks) -> dict[Operation, range]:
        """Ids that take turns become a ring of slots, of which an op always names the first."""
        uses = {
            op: (self._slots_of(sync), self._rotation(self._id_of(sync)))
            for op in tasks.syncs()
            if isinstance(sync := sync_of(op), Flag | Lock)
        }
        turning = {}
        for slots, rotation in dict.fromkeys(uses.values()):
            body = self._bodies.get(rotation.block) if rotation else None
            if rotation is None or body is None or not body.is_loop or len(slots) != rotation.ways:
                continue
            loop = rotation.block.parent_op()
            assert loop is not None
            users = [op for op in uses if loop.is_ancestor(op) and {*slots} & {*uses[op][0]}]
            if all(uses[op] == (slots, rotation) for op in users):
                self._rings[body].append(slots)
                turning.update(dict.fromkeys(users, slots[:1]))
        return turning

    def _rotation(self, number: Affine) -> Rotation | None:
        if list(number.terms.values()) != [1]:
            return None
        return rotation_of(next(iter(number.terms)), self._scalars)


def _ids(sync: Flag | Lock) -> int:
    return EVENT_IDS if isinstance(sync, Flag) else LOCK_IDS


def checked_order(tasks: Tasks) -> GivenOrder:
    """Raises `BlockedError` unless each wait follows a set, so that it orders by program order."""
    order = GivenOrder(tasks)
    if order.unanswered:
        raise BlockedError(order.unanswered[0], "no set of its flag is issued before it")
    return order


def common_body(first: Node, second: Node) -> Body:
    around = second.parent.chain
    return next(body for body in first.parent.chain if body in around)


class Dependences:
    """Between the tasks of different pipes, and those of one pipe that can overlap.

    With `in_program_order`, GM accesses stay in order whether or not `given` orders them.
    """

    def __init__(
        self,
        tasks: Tasks,
        given: GivenOrder,
        *,
        no_alias: bool = False,
        in_program_order: bool = False,
    ) -> None:
        self._footprints, self._given = tasks.footprints, given
        self._no_alias, self._in_program_order = no_alias, in_program_order
        self._rotations: dict[Footprint, _Turns | None] = {}
        self._needed_bytes: dict[Footprint, int] = {}
        self.all = [
            found
            for first, second in product(tasks.tasks, repeat=2)
            if _can_overlap(first, second)
            for found in self._between(first, second)
        ]

    def _between(self, first: Node, second: Node) -> Iterator[Dependence]:
        common = common_body(first, second)
        is_before = first.within(common).index < second.within(common).index
        if not (is_before or common.repeats):
            return
        # For each body and whether the distance is 0: the least distance, and its cause.
        found: dict[tuple[Body, bool], tuple[int, bool]] = {}

        def add(body: Body, distance: int, only_if_ordered: bool, by_aliasing: bool) -> None:
            nearest: int | None = distance
            if only_if_ordered:
                nearest = self._given.nearest(first, second, body, distance)
            if nearest is not None and (distance or not nearest):
                key = body, not distance
                found[key] = min(found.get(key, (nearest, True)), (nearest, by_aliasing))

        if first.is_opaque or second.is_opaque:
            for distance in [0] * is_before + [1] * common.repeats:
                add(common, distance, True, False)
        for one, other in product(first.footprints, second.footprints):
            if not self._may_conflict(one, other):
                continue
            if one.space == GM:
                only_if_ordered = not self._in_program_order
            else:
                # A race on lanes that are masked off does no harm, but none is added.
                only_if_ordered = not self._needed(one) & self._needed(other)
            by_aliasing = one.space == GM and self._footprints.in_distinct_arguments(one, other)
            if is_before and found.get((common, True)) != (0, False) and self._meet(one, other):
                add(common, 0, only_if_ordered, by_aliasing)
            if common.repeats and found.get((common, False)) != (1, False):
                for body, distance in self._carried(one, other, common):
                    add(body, distance, only_if_ordered, by_aliasing)
        for (body, _), (distance, by_aliasing) in found.items():
            yield Dependence(first, second, body, distance, by_aliasing)

    def _may_conflict(self, one: Footprint, other: Footprint) -> bool:
        if one.space != other.space or not (one.writes or other.writes):
            return False
        if one.space == GM:
            return not (self._no_alias and self._footprints.in_distinct_arguments(one, other))
        (low, high), (other_low, other_high) = one.extent, other.extent
        return low < other_high and other_low < high

    def _needed(self, access: Footprint) -> int:
        if not access.writes and access not in self._needed_bytes:
            shape = self._footprints.needed(access)
            self._needed_bytes[access] = self._footprints.spread(shape).bytes
        return self._needed_bytes.get(access, access.bytes)

    def _meet(self, one: Footprint, other: Footprint, across: Operation | None = None) -> bool:
        return self._footprints.meet(one, other, across)

    def _carried(self, one: Footprint, other: Footprint, site: Body) -> Iterator[tuple[Body, int]]:
        """Between different runs of `site`. A dependence in a body holds for all outer loops."""
        rotation = self._shared_rotation(one, other)
        for body in site.chain:
            assert body.owner is not None
            if rotation and rotation.block is body.block:
                yield body, rotation.ways
                if not rotation.restarts:
                    return
            elif not body.is_loop:
                continue
            elif self._meet(one, other, body.owner.op):
                yield site, 1
                return
            site = body.owner.parent
            if not site.repeats:
                return

    def _shared_rotation(self, one: Footprint, other: Footprint) -> Rotation | None:
        """Under which the two can only meet when they are in the same slot."""
        first, second = self._turns(one), self._turns(other)
        if first is None or second is None or first[:2] != second[:2]:
            return None
        low, high = shapes.extent(first.first_slot | second.first_slot)
        return first.rotation if high - low <= first.stride else None

    def _turns(self, footprint: Footprint) -> "_Turns | None":
        if footprint not in self._rotations:
            self._rotations[footprint] = _turns(footprint, self._footprints)
        return self._rotations[footprint]


class _Turns(NamedTuple):
    rotation: Rotation
    stride: int
    first_slot: int
    """The bytes that are touched in slot 0."""


def _turns(footprint: Footprint, footprints: Footprints) -> _Turns | None:
    if footprint.space != UB or (shape := footprint.shape) is None:
        return None
    for slot, stride in shape.start.terms.items():
        if stride > 0 and (rotation := rotation_of(slot, footprints.scalars)):
            first = shape._replace(start=shape.start - Affine(0, {slot: stride}))
            return _Turns(rotation, stride, footprints.spread(first).bytes)
    return None


def _can_overlap(first: Node, second: Node) -> bool:
    """Scalar accesses run in order, and all of a vecscope's accesses are done when it ends."""
    if first.pipe != second.pipe:
        return True
    return first.pipe != SCALAR and not (is_scope(first.op) and is_scope(second.op))
