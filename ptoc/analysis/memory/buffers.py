"""Recovers a kernel's buffers from its addresses, and finds when each is live.

pto.copy_gm_to_ubuf %x, %at0, ...      # one buffer: this copy, and the load that sees it
%v = pto.vlds %at0[%i]
pto.vsts %w, %at0[%i], %all            # another, although it has the same address

A buffer is a web: some reads, with all the writes that they can see. It can move as a whole.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Block, Operation
from xdsl.utils.disjoint_set import DisjointSet

from ptoc.analysis.memory.footprints import UB, Footprint
from ptoc.analysis.memory.liveness import Liveness
from ptoc.analysis.memory.rotation import rotation_of
from ptoc.analysis.memory.shapes import UB_SPAN, extent
from ptoc.analysis.memory.tasks import Body, Node, Tasks
from ptoc.analysis.scalars.affine import Bounds
from ptoc.dialects.pto.types import PtrType
from ptoc.semantics.flags import VECTOR

Blocker = tuple[Operation, str]


@dataclass(eq=False)
class Buffer:
    accesses: dict[Footprint, Node]
    """Each with its task."""
    entered: dict[Block, Operation]
    """The blocks at whose start it is live, each with a read that makes it so."""
    pinned: Blocker | None
    """Why it cannot move."""

    @staticmethod
    def joining(buffers: Sequence["Buffer"]) -> "Buffer":
        return Buffer(
            {access: task for each in buffers for access, task in each.accesses.items()},
            {block: read for each in buffers for block, read in each.entered.items()},
            next((each.pinned for each in buffers if each.pinned), None),
        )

    @cached_property
    def bytes(self) -> int:
        """Those that it takes up. For a gather without a bound, that is all that it can reach."""
        found = 0
        for access in self.accesses:
            found |= access.bytes
        return found

    @cached_property
    def extent(self) -> Bounds:
        return extent(self.bytes)

    @cached_property
    def tasks(self) -> list[Node]:
        return list(dict.fromkeys(self.accesses.values()))

    @property
    def is_transferred(self) -> bool:
        """Whether a pipe besides the vector pipe uses it."""
        return any(task.pipe != VECTOR for task in self.tasks)

    @property
    def copies_in_loops(self) -> list[Node]:
        return [task for task in self.tasks if task.pipe != VECTOR and task.parent.repeats]

    @cached_property
    def home(self) -> Body:
        """The innermost body that holds all its accesses."""
        chains = [task.parent.chain for task in self.tasks]
        return next(body for body in chains[0] if all(body in chain for chain in chains))

    @cached_property
    def live_range(self) -> tuple[Node | None, Node]:
        """The first and last node of one body between which it is live. None is the start."""
        body = next((each for each in self.home.chain if each.block not in self.entered), None)
        nodes = [task.within(body or self.home.chain[-1]) for task in self.tasks]
        nodes.sort(key=lambda node: node.index)
        return nodes[0] if body else None, nodes[-1]

    @property
    def cannot_rotate(self) -> Blocker | None:
        """Why each run of its home cannot have a copy of its own."""
        if read := self.entered.get(self.home.block):
            return read, "this may read what an earlier iteration wrote"
        if not self.home.repeats:
            loops = (self.entered.get(task.parent.block) for task in self.copies_in_loops)
            if read := next(filter(None, loops), None):
                return read, "this may read what an earlier iteration wrote"
            return self.tasks[-1].op, "its uses are not all in one loop"
        for access in self.accesses:
            terms = access.shape.start.terms if access.shape else ()
            if any(rotation_of(unknown, access.scalars) for unknown in terms):
                return access.op, "it rotates already"
        return self.pinned


def is_bounded(access: Footprint) -> bool:
    """Rows that go on for ever need not touch the last byte, so the start is asked too."""
    starts_inside = access.shape and access.scalars.bounds(access.shape.start)[1] < UB_SPAN
    return bool(starts_inside) and access.extent[1] < UB_SPAN


def buffers_of(tasks: Tasks) -> list[Buffer]:
    """In program order, for a kernel whose UB is scratch."""
    liveness = Liveness(tasks.footprints.root, scratch_ub=True, footprints=tasks.footprints)
    accesses = {each: task for task in tasks.tasks for each in task.footprints if each.space == UB}
    webs = DisjointSet(list(accesses))
    for read in accesses:
        for write in () if read.writes else liveness.sources(read).writes:
            webs.union(read, write)
    members: dict[Footprint, dict[Footprint, Node]] = {}
    for access, task in accesses.items():
        members.setdefault(webs.find(access), {})[access] = task
    return [_buffer(each, liveness) for each in members.values()]


def _buffer(accesses: dict[Footprint, Node], liveness: Liveness) -> Buffer:
    reads = [each for each in accesses if not each.writes]
    entered = {block: read.op for read in reads for block in liveness.sources(read).entered}
    return Buffer(accesses, entered, next(iter(_pins(accesses, liveness)), None))


def _pins(accesses: dict[Footprint, Node], liveness: Liveness) -> Iterable[Blocker]:
    for access, task in accesses.items():
        op = access.op
        if access.pointer is None or not is_bounded(access) or _lowest(access) < 0:
            yield op, "it is not known how far this reaches"
        elif any(type(result.type) is PtrType for result in op.results):
            yield op, "this hands its pointer on"
        elif task.op.name == "pto.strict_vecscope":
            yield task.op, "its pointers are captured"
        elif not access.writes and liveness.sources(access).unwritten:
            yield op, "this may read bytes that the kernel has not written"


def _lowest(access: Footprint) -> int:
    return access.scalars.least(access.shape.start) if access.shape else -1
