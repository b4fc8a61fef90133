"""Which writes to UB each read can see, and so which bytes of UB are live.

pto.vsts %a, %tmp[%i], %all          # dead, if the copy fills all of %tmp
pto.copy_gm_to_ubuf %x, %tmp, ...
%v = pto.vlds %tmp[%i]               # sees only the copy

Each read is traced backwards, through branches and round loops, until writes have covered it. A
load reads only the lanes that can reach memory.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation

from ptoc.analysis.flow import STRUCTURED
from ptoc.analysis.memory import shapes
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.memory.footprints import UB, Footprint, Footprints
from ptoc.analysis.memory.shapes import ALL_BYTES, Placed, Shape
from ptoc.analysis.structure import LOOPS, SCOPES, ancestors, blocks_of, walk
from ptoc.dialects.loops import is_loop


@dataclass
class Sources:
    """Where the bytes of one read may come from."""

    writes: dict[Footprint, None] = field(default_factory=dict)
    entered: set[Block] = field(default_factory=set)
    """The blocks around the read at whose start some of its bytes are live."""
    unwritten: int = 0
    """The bytes that may be as they were when the function began."""


class _Need(NamedTuple):
    """The bytes of a read that no write has covered yet."""

    anywhere: int
    """Over all of its executions."""
    here: Placed
    """In the iteration that the trace is in."""


_NOTHING = _Need(0, Placed(0))


class Liveness:
    """Of one function. With `scratch_ub`, no byte is live at its end; otherwise all are."""

    def __init__(
        self, root: Operation, *, scratch_ub: bool = False, footprints: Footprints | None = None
    ) -> None:
        self.footprints = footprints or Footprints(root)
        self._root, self._scratch_ub = root, scratch_ub
        self._sources: dict[Footprint, Sources] = {}
        self._children: dict[Block, list[Operation]] = {}
        self._written: dict[Operation, int] = {}
        self._covers: dict[tuple[Footprint, Operation], tuple[Placed, Shape | None]] = {}
        self._after: dict[Operation, int] = defaultdict(int)
        self._throughout: dict[Operation, int] = defaultdict(int)

    @cached_property
    def reads(self) -> list[Footprint]:
        """The function's end is one of them, unless UB is scratch."""
        found = [each for each in self.footprints.of(self._root, UB) if not each.writes]
        if not self._scratch_ub:
            ends = (op for op in walk(self._root) if op.name == "func.return")
            found += [Footprint(op, UB, writes=False) for op in ends]
        return found

    def sources(self, read: Footprint) -> Sources:
        if read not in self._sources:
            self._sources[read] = _Trace(self, read).run()
        return self._sources[read]

    def readers(self, op: Operation) -> list[Operation]:
        """The ops that may read what `op`, or an op inside it, writes to UB.

        That is the function's `return` for bytes that outlive it.
        """
        writes = [each for each in self.footprints.of(op, UB) if each.writes]
        written = self.written(op)
        return [
            read.op
            for read in self.reads
            if read.bytes & written and any(each in self.sources(read).writes for each in writes)
        ]

    def live_after(self, op: Operation) -> int:
        """The bytes that may be read after `op` before they are written. `op` must touch UB."""
        if not self.footprints.of(op, UB) or not self.is_structured:
            return ALL_BYTES
        for read in self.reads:
            self.sources(read)
        live = self._after[op]
        for each in (op, *ancestors(op)):
            live |= self._throughout.get(each, 0)
        return live

    @cached_property
    def is_structured(self) -> bool:
        """Whether all control flow is by `scf` ops."""
        ops = (self._root, *walk(self._root))
        return all(len(region.blocks) <= 1 for op in ops for region in op.regions)

    def written(self, op: Operation) -> int:
        if op not in self._written:
            self._written[op] = self.footprints.may_write(op)
        return self._written[op]

    def _users_of_ub(self, block: Block) -> list[Operation]:
        if block not in self._children:
            self._children[block] = [op for op in block.ops if self.footprints.of(op, UB)]
        return self._children[block]

    def _cover(self, write: Footprint, top: Operation) -> tuple[Placed, Shape | None]:
        if (write, top) not in self._covers:
            ask = self.footprints
            self._covers[write, top] = ask.filled(write, top), ask.filled_shape(write, top)
        return self._covers[write, top]


class _Trace:
    """Walks back from one read."""

    def __init__(self, liveness: Liveness, read: Footprint) -> None:
        self._liveness, self._read = liveness, read
        self._footprints, self._scalars = liveness.footprints, liveness.footprints.scalars
        self._shape = self._footprints.needed(read)
        self._found = Sources()
        self._round: Operation | None = None
        """The loop in whose earlier iterations the trace is."""

    def run(self) -> Sources:
        footprints, op = self._footprints, self._read.op
        here = footprints.spread(self._shape, in_one_execution=True)
        need = _Need(footprints.spread(self._shape).bytes if here.frame else here.bytes, here)
        if not self._liveness.is_structured:
            for write in footprints.of(footprints.root, UB):
                if write.writes and write.bytes & need.anywhere:
                    self._found.writes[write] = None
            self._found.entered = set(blocks_of(*ancestors(op)))
            self._found.unwritten = need.anywhere
            return self._found
        while op is not footprints.root:
            block, parent = op.parent, op.parent_op()
            assert block is not None and parent is not None
            earlier = self._liveness._users_of_ub(block)
            need = self._through(earlier[: earlier.index(op)] if op in earlier else earlier, need)
            if not need.anywhere:
                return self._found
            self._found.entered.add(block)
            need = self._leave(parent, need) if parent.name in LOOPS else need
            op = parent
        self._found.unwritten = need.anywhere
        return self._found

    def _leave(self, loop: Operation, need: _Need) -> _Need:
        """From the start of an iteration, into the earlier ones and out of the loop."""
        here = shapes.widen(need.here, self._scalars, lambda unknown: varies_in(unknown, loop))
        if not here.frame:
            here = Placed(here.bytes & need.anywhere)
        need = _Need(need.anywhere if here.frame else here.bytes, here)
        if not is_loop(loop) or self._scalars.trips(loop)[1] > 1:
            self._round = loop
            for block in blocks_of(loop):
                self._through(self._liveness._users_of_ub(block), need)
            self._round = None
        return need

    def _through(self, ops: list[Operation], need: _Need) -> _Need:
        for op in reversed(ops):
            if not need.anywhere:
                break
            if not self._liveness.written(op) & need.anywhere:
                self._liveness._throughout[op] |= need.anywhere
                continue
            self._liveness._after[op] |= need.anywhere
            need = self._before(op, need)
        return need

    def _before(self, op: Operation, need: _Need) -> _Need:
        if op.name not in STRUCTURED and op.name not in SCOPES:
            for write in self._footprints.of(op, UB):
                if write.writes and self._sees(write, need):
                    self._found.writes[write] = None
            return self._without_writes(op, need)
        paths = [self._through(self._liveness._users_of_ub(b), need) for b in blocks_of(op)]
        if op.name in SCOPES:
            return paths[0]
        if op.name == "scf.if" and len(paths) == 2:
            here = Placed(paths[0].here.bytes | paths[1].here.bytes, need.here.frame)
            return _Need(paths[0].anywhere | paths[1].anywhere, here)
        if not is_loop(op):
            return need
        return self._without_writes(op, paths[0] if self._scalars.trips(op)[0] else need)

    def _sees(self, write: Footprint, need: _Need) -> bool:
        if not write.bytes & need.anywhere:
            return False
        if write.shape is None or self._shape is None or self._round is None:
            return True
        return shapes.meet(write.shape, self._shape, self._scalars, self._round)

    def _without_writes(self, op: Operation, need: _Need) -> _Need:
        """Takes away what `op` is sure to write."""
        for write in self._footprints.of(op, UB):
            if write.sure is None or not write.bytes & need.anywhere:
                continue
            placed, shape = self._liveness._cover(write, op)
            anywhere, here = need
            if placed.frame == here.frame:
                here = Placed(here.bytes & ~placed.bytes, here.frame)
            if not placed.frame:
                anywhere &= ~placed.bytes
            if not (anywhere and here.bytes) or self._is_covered_by(shape):
                return _NOTHING
            need = _Need(anywhere, here)
        return need

    def _is_covered_by(self, shape: Shape | None) -> bool:
        if shape is None or self._shape is None:
            return False
        # An earlier iteration's values are not the read's.
        if self._round is not None and shapes.depends_on(shape, self._round):
            return False
        return shapes.covers(shape, self._shape, self._scalars)
