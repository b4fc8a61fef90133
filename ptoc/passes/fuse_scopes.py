"""Joins vecscopes across the flags and copies between them, so that their loops can be fused.

    vecscope { A }                 wait_flag MTE2, V       # moved up: A now waits for the copy too
    set_flag V, MTE2         ->    vecscope { A; B }
    wait_flag MTE2, V              set_flag V, MTE2        # moved down: it now waits for B too
    vecscope { B }

Either move only adds order between the pipes. It also costs overlap, so the whole kernel is judged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.memory.barriers import EVERY_ORDER
from ptoc.analysis.memory.footprints import Footprints
from ptoc.analysis.memory.liveness import Liveness
from ptoc.analysis.purity import is_expression, is_movable, is_opaque
from ptoc.analysis.structure import (
    ancestors,
    blocks_of,
    likely_block,
    likely_scopes,
    ops_between,
    vector_scopes,
    walk,
)
from ptoc.dialects.build import create
from ptoc.dialects.interfaces import effects_of, pipe_of
from ptoc.dialects.loops import Loop, is_loop, is_scope
from ptoc.dialects.pto.types import PtrType
from ptoc.passes.fuse_loops import can_fuse_in, fuse_within
from ptoc.passes.fuse_loops.forms import MOST_OPS, discard, fastest_form
from ptoc.rewrite.context import Attempt, PassContext
from ptoc.rewrite.loops import why_not_countable
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.semantics.flags import ALL_PIPES, SCALAR, VECTOR, Barrier, Flag, Signal, sync_of

_MOST_DEPTH = 4
"""Of hardware loops."""
_MEMORIES = frozenset(("ub", "gm"))


@dataclass(frozen=True)
class FuseScopes(KernelPass):
    """Fuse loops across vecscopes and the flags between them, where the whole kernel gains."""

    name = "fuse-scopes"
    orders_accesses = True
    new_flags: bool = False
    """Derives the flags anew for each join, and only joins. That is for after `multi-buffer`."""

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        if len(vector_scopes(kernel)) <= self.new_flags or len(blocks_of(kernel)) != 1:
            return
        overlap = Overlap(cx, "not joined") if self.new_flags else None
        if overlap is None or overlap.tasks is not None:
            _Joiner(kernel, cx, overlap).run()


class _Source(NamedTuple):
    """What a vecscope was made from. Fusion starts again from it: reshaped loops fuse badly."""

    scope: Operation
    """A copy that stands in no block; or the vecscope itself, where flags are derived anew."""
    live: int
    """The bytes of UB that may be read after it."""


class _Obstacle(NamedTuple):
    op: Operation
    note: str


class _Joiner:
    def __init__(self, kernel: Operation, cx: PassContext, overlap: Overlap | None) -> None:
        self._kernel, self._cx, self._overlap = kernel, cx, overlap
        liveness = Liveness(kernel, scratch_ub=cx.options.scratch_ub)
        self._body = likely_block(kernel)
        self._scopes = likely_scopes(kernel)
        scopes = list(filter(_is_plain, self._scopes))
        loops = {op for scope in scopes for op in ancestors(scope) if is_loop(op)}
        self._live = {op: liveness.live_after(op) for op in (*self._scopes, *loops)}
        # Deriving flags removes dead code, on which a kept copy might depend.
        self._sources = {
            scope: _Source(scope if overlap else scope.clone(), self._live[scope])
            for scope in scopes
        }

    def run(self) -> None:
        if self._overlap:
            # New flags may rebuild the loops, so no block is held on to.
            self._join_in_turn(list(self._sources))
            return
        try:
            for scope in self._scopes:
                fused = fuse_within(scope, self._live[scope], self._cx)
                if scope in self._sources:
                    self._sources[fused] = self._sources.pop(scope)
            self._visit(self._body)
        finally:
            for source in self._sources.values():
                discard(source.scope)

    def _visit(self, block: Block) -> None:
        for op in list(block.ops):
            if not is_scope(op):
                for inner in blocks_of(op):
                    self._visit(inner)
                if (loop := Loop.of(op)) is not None:
                    self._move_inside(loop)
        # Joining costs nothing where no flag stands between, so each such run is tried as a whole.
        runs: list[list[Operation]] = []
        for scope in [op for op in block.ops if op in self._sources]:
            if runs and all(map(is_expression, ops_between(runs[-1][-1], scope))):
                runs[-1].append(scope)
            else:
                runs.append([scope])
        for run in runs:
            if len(run) > 2:
                self._join(run)
        self._join_in_turn([op for op in block.ops if op in self._sources])

    def _join_in_turn(self, scopes: Sequence[Operation]) -> None:
        current = None
        for scope in scopes:
            pair = [current, scope] if current and current.parent is scope.parent else None
            current = (self._join(pair) if pair else None) or scope

    def _join(self, scopes: Sequence[Operation]) -> Operation | None:
        """Gives the vecscope that they became."""
        cx, first, last = self._cx, scopes[0], scopes[-1]
        sources = [self._sources[scope] for scope in scopes]
        if sum(len(walk(source.scope)) for source in sources) > MOST_OPS:
            cx.remarks.add(last, f"not joined: together they have over {MOST_OPS} ops")
            return None
        between = [op for op in ops_between(first, last) if op not in scopes]
        footprints = Footprints(self._kernel)
        later = self._sort(first, between, last, footprints)
        if isinstance(later, _Obstacle):
            cx.remarks.add(last, "not joined to the vecscope before it", because=later)
            return None
        live = sources[-1].live
        for op in later:
            live |= footprints.may_read(op)
        source, joined = _Source(_concatenated([each.scope for each in sources]), live), None

        def join(attempt: Attempt) -> None:
            nonlocal joined
            for op in between:
                if op not in later:
                    cx.editor.move(op, first)
            for scope in scopes[1:]:
                cx.editor.remove(scope)
            if (joined := self._replace(first, source)) is None:
                attempt.abandon("no fused form fits the limits of the back end")
            for scope in scopes[1:]:
                cx.editor.remark(scope, "joined to the vecscope before it")

        if overlap := self._overlap:
            overlap.attempt(lambda: join(overlap.last), gain=0.0)
            attempt = overlap.last
        else:
            with cx.attempt() as attempt:
                join(attempt)
        if not attempt.kept:
            cx.remarks.add(last, f"not joined to the vecscope before it: {attempt.refusal}")
        return self._settle(scopes, joined if attempt.kept else None, source)

    def _move_inside(self, loop: Loop) -> None:
        """A loop that does nothing but run a vecscope pays for its start-up in every trip."""
        cx, others = self._cx, [op for op in loop.work if op not in self._sources]
        scope = next((op for op in loop.work if op in self._sources), None)
        if scope is None or len(others) + 1 < len(loop.work) or loop.carried:
            return
        if not all(map(_is_index_arithmetic, others)):
            return
        inner = self._sources[scope].scope
        depths = (sum(map(is_loop, ancestors(op))) for op in walk(inner))
        is_deep = max(depths, default=0) >= _MOST_DEPTH
        if reason := "loops would nest too deep" if is_deep else why_not_countable(loop):
            cx.remarks.add(loop.op, f"not moved into its vecscope: {reason}")
            return
        source = _Source(_turned_inside_out(loop, scope, inner), self._live[loop.op])
        with cx.attempt() as attempt:
            moved = self._replace(loop.op, source)
            if moved is None:
                attempt.abandon("no fused form fits the limits of the back end")
            cx.editor.remark(loop.op, "moved this loop into its vecscope")
        if not attempt.kept:
            cx.remarks.add(loop.op, f"not moved into its vecscope: {attempt.refusal}")
        self._settle([scope], moved if attempt.kept else None, source)

    def _replace(self, old: Operation, source: _Source) -> Operation | None:
        cx = self._cx
        assert old.parent is not None
        old.parent.insert_op_before(source.scope, old)
        form = fastest_form(source.scope, source.live, cx)
        old.parent.detach_op(source.scope)
        if form is None:
            return None
        form.take_place_of(old, cx)
        return form.scope

    def _settle(
        self, old: Sequence[Operation], new: Operation | None, source: _Source
    ) -> Operation | None:
        if new is None:
            discard(source.scope)
            return None
        if self._overlap:
            discard(source.scope)
            source = source._replace(scope=new)
        for scope in () if self._overlap else old:
            discard(self._sources.pop(scope).scope)
        self._sources[new] = source
        return new

    def _sort(
        self, first: Operation, between: list[Operation], last: Operation, footprints: Footprints
    ) -> list[Operation] | _Obstacle:
        """Those of `between` that must come after the joined vecscope. The rest go before it."""

        def conflict(one: Operation, other: Operation) -> bool:
            return any(
                (mine.writes or theirs.writes)
                and footprints.meet(mine, theirs, no_alias=self._cx.options.no_alias)
                for mine in footprints.of(one)
                for theirs in footprints.of(other)
            )

        later: list[Operation] = []
        pipes: set[str | None] = set()
        flags: set[tuple[str, str, object]] = set()
        for op in between:
            sync, pipe = sync_of(op), pipe_of(op)
            is_replaced = self._overlap and sync and not isinstance(sync, Signal)
            if is_expression(op) or sync == Barrier(VECTOR) or is_replaced:
                continue
            if not _can_move(op):
                return _Obstacle(op, f"this '{op.name}' has to stay between them")
            if isinstance(sync, Flag):
                flag, pipe = (sync.source, sync.target, sync.event), sync.pipe
                waits = flag in flags or pipe in pipes or (sync.sets and pipe == VECTOR)
                flags |= {flag} if waits else set()
            else:
                waits = pipe in pipes or any(conflict(other, op) for other in (first, *later))
            if not waits:
                if pipe == VECTOR and later and not self._sets_come_first:
                    return _Obstacle(op, "this may wait for a flag that is set further on")
            elif pipe == SCALAR or (pipe == VECTOR and not (isinstance(sync, Flag) and sync.sets)):
                return _Obstacle(op, "this waits for the first, and the second waits for it")
            elif conflict(op, last):
                return _Obstacle(op, "this touches the same bytes as the second")
            else:
                later.append(op)
                pipes |= {pipe} - {VECTOR}
        return later

    @cached_property
    def _sets_come_first(self) -> bool:
        """Whether each wait follows its set in program order, so that none can close a cycle."""
        return _raised_after(self._kernel, frozenset()) is not None


_Raised = frozenset[tuple[str, str, object]]


def _raised_after(op: Operation, raised: _Raised) -> _Raised | None:
    """The flags that are sure to be set after `op`; None if a wait may find its flag clear."""
    sync = sync_of(op)
    if isinstance(sync, Signal):
        return None
    if isinstance(sync, Flag):
        flag = (sync.source, sync.target, sync.event)
        return raised | {flag} if sync.sets else raised - {flag} if flag in raised else None
    if is_scope(op) or not op.regions:
        return raised
    ends = [raised] if len(blocks_of(op)) < 2 or op.name != "scf.if" else []
    for block in blocks_of(op):
        state: _Raised | None = raised
        for each in block.ops:
            state = None if state is None else _raised_after(each, state)
        # The next iteration must find what this one did.
        if state is None or (op.name not in ("scf.if", "func.func") and not raised <= state):
            return None
        ends.append(state)
    return frozenset.intersection(*ends)


def _is_plain(scope: Operation) -> bool:
    is_simple = scope.name == "pto.vecscope" and not scope.attributes
    return is_simple and can_fuse_in(scope) and not any(map(is_opaque, walk(scope)))


def _can_move(op: Operation) -> bool:
    """Flags with constant ids, the barriers of one pipe, and ops that only touch UB and GM."""
    if (sync := sync_of(op)) is not None:
        is_flag = isinstance(sync, Flag) and isinstance(sync.event, int)
        return is_flag or (isinstance(sync, Barrier) and sync.pipe != ALL_PIPES)
    if op.regions or pipe_of(op) in (None, VECTOR):
        return False
    return effects_of(op).writes <= _MEMORIES


def _is_index_arithmetic(op: Operation) -> bool:
    """Other scalar work inside a vecscope has failed to compile."""
    types = (*op.operand_types, *op.result_types)
    is_integral = all(isinstance(type_, IndexType | IntegerType | PtrType) for type_ in types)
    is_query = op.name.startswith("pto.") and not op.operands
    return is_movable(op) and is_integral and not is_query


def _concatenated(scopes: Sequence[Operation]) -> Operation:
    """A barrier stands for the end of each, which ordered all its accesses."""
    joined = create("pto.vecscope", [], [])
    joined.location, block = scopes[0].location, joined.regions[0].block
    for scope in scopes:
        _append_copy(scope, block, {})
    return joined


def _append_copy(scope: Operation, block: Block, values: dict[SSAValue, SSAValue]) -> None:
    for op in scope.regions[0].block.ops:
        block.add_op(op.clone(values))
    block.add_op(create("pto.mem_bar", [], [], kind=EVERY_ORDER))


def _turned_inside_out(loop: Loop, scope: Operation, source: Operation) -> Operation:
    """A vecscope around a copy of `loop`, which holds the ops of `source` in place of `scope`."""
    values: dict[SSAValue, SSAValue] = {}
    copy = Loop(loop.op.clone(values))
    discard(copy.work[loop.work.index(scope)])
    end = copy.terminator
    copy.body.detach_op(end)
    _append_copy(source, copy.body, values)
    copy.body.add_op(end)
    outer = create("pto.vecscope", [], [])
    outer.location = scope.location
    outer.regions[0].block.add_op(copy.op)
    return outer
