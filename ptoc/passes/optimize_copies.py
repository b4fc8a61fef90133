"""Makes fewer copies between GM and UB, and starts loads sooner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.memory.buffers import Buffer, buffers_of
from ptoc.analysis.memory.footprints import GM
from ptoc.analysis.memory.tasks import Body, Node, Tasks
from ptoc.analysis.memory.transfers import Burst, Transfer, transfers_of
from ptoc.dialects.loops import Loop
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.loops import slice_of
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.rewrite.sync.early import conflict
from ptoc.rewrite.transfers import emit_burst
from ptoc.rewrite.ub.layout import Placement
from ptoc.rewrite.ub.relocation import point_at

_MOST_ROUNDS = 4
"""A copy leaves one loop in each."""
_REACH = 64
"""How many copies away a partner is looked for."""

_Change = tuple[Operation, str, Callable[[], None]]
"""A copy, what is done to it, and the edit."""


@dataclass(frozen=True)
class OptimizeCopies(KernelPass):
    """Drop reloads, hoist invariant loads, join neighbouring copies and start loads early."""

    name = "optimize-copies"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        overlap = Overlap(cx, "copies kept")
        for find in (_Finder.reloads, _Finder.invariants, _Finder.neighbours):
            for _ in range(_MOST_ROUNDS):
                if (tasks := overlap.tasks) is None:
                    overlap.explain(kernel)
                    return
                if not _try(list(find(_Finder(tasks, cx, overlap))), overlap):
                    break
        moved: list[Operation] = []
        if overlap.attempt(lambda: moved.extend(overlap.start_loads_early())):
            for op in moved:
                overlap.remark(op, "started this load earlier")
            if not moved:
                overlap.remark(kernel, f"synchronized with {overlap.synchronized}")


def _try(changes: Sequence[_Change], overlap: Overlap) -> bool:
    def edit() -> None:
        for *_, change in changes:
            change()

    if not changes:
        return False
    if not overlap.attempt(edit):
        overlap.explain(changes[0][0])
        return False
    for op, message, _ in changes:
        overlap.remark(op, message)
    return True


class _Finder:
    """Each method gives changes that can all be made together."""

    def __init__(self, tasks: Tasks, cx: PassContext, overlap: Overlap) -> None:
        self._tasks, self._cx, self._overlap = tasks, cx, overlap
        self._footprints, self._editor = tasks.footprints, cx.editor
        self._transfers = transfers_of(tasks)
        self._gone: set[Node] = set()

    def reloads(self) -> Iterator[_Change]:
        loads: list[Transfer] = []
        for load in (each for each in self._transfers if each.loads):
            edits = (self._reuse(earlier, load) for earlier in loads[: -_REACH - 1 : -1])
            if edit := next(filter(None, edits), None):
                self._gone.add(load.task)
                yield load.op, "dropped this load, as UB still holds its bytes", edit
            else:
                loads.append(load)

    def _reuse(self, first: Transfer, second: Transfer) -> Callable[[], None] | None:
        body, shift = first.task.parent, first.ub.start.distance_from(second.ub.start)
        if shift is None or first.gm != second.gm or first.ub[1:] != second.ub[1:]:
            return None
        if body not in second.task.parent.chain:
            return None
        if not self._keeps_source(first, _tasks_up_to(first.task, [second.task])):
            return None
        remove = partial(self._editor.remove_with_inputs, second.op)
        if not shift:
            between = _tasks_up_to(first.task, [second.task], but=second.task)
            return remove if self._keeps_target(first, between) else None
        # The readers of the second turn to the bytes of the first.
        buffer = self._buffers.get(second.task) if self._cx.options.scratch_ub else None
        if buffer is None or buffer.pinned or body.block in buffer.entered:
            return None
        if sum(each.writes for each in buffer.accesses) > 1 or body not in buffer.home.chain:
            return None
        if buffer.extent[0] + shift < 0 or buffer.extent[1] + shift > self._overlap.ub_bytes:
            return None
        if not self._keeps_target(first, _tasks_up_to(first.task, buffer.tasks, but=second.task)):
            return None

        def redirect() -> None:
            point_at(Placement(buffer, shift), None, self._editor)
            remove()

        return redirect

    @cached_property
    def _buffers(self) -> dict[Node, Buffer]:
        """By the load that fills each."""
        pairs = ((b, *pair) for b in buffers_of(self._tasks) for pair in b.accesses.items())
        return {task: buffer for buffer, access, task in pairs if access.writes}

    def invariants(self) -> Iterator[_Change]:
        for body in (each for each in self._tasks.bodies if each.is_loop):
            assert body.owner is not None
            loop, found = Loop(body.owner.op), {}
            for load in (each for each in self._transfers if each.task.parent is body):
                inputs = _invariant_inputs(load.op, loop) if load.loads else None
                if inputs is not None and self._can_hoist(load, body.owner):
                    found[load.op] = inputs
            if found:
                loads = "this load" if len(found) == 1 else f"{len(found)} loads"
                edit = partial(self._hoist, found, loop)
                yield next(iter(found)), f"hoisted {loads} from its loop", edit

    def _can_hoist(self, load: Transfer, loop: Node) -> bool:
        others = [task for task in loop.tasks if task is not load.task]
        # The first iteration would show the new bytes to whatever comes before the load.
        earlier = load.task.parent.nodes[: load.task.index]
        is_read_first = any(self._footprints.may_read(n.op) & load.target.bytes for n in earlier)
        if not self._keeps_source(load, others):
            self._cx.remarks.add(load.op, "not hoisted: the loop may write what this reads")
        elif is_read_first or not self._keeps_target(load, others):
            self._cx.remarks.add(load.op, "not hoisted: the loop has other uses for its bytes")
        else:
            return True
        return False

    def _hoist(self, loads: Mapping[Operation, Sequence[Operation]], loop: Loop) -> None:
        if not self._footprints.scalars.trips(loop.op)[0]:
            self._overlap.guard(loop)
        for op, inputs in loads.items():
            before, values = self._editor.before(loop.op, op), dict[SSAValue, SSAValue]()
            for each in (*inputs, op):
                before.copy(each, values)
        for op in loads:
            self._editor.remove_with_inputs(op)

    def neighbours(self) -> Iterator[_Change]:
        by_body: dict[Body, list[Transfer]] = {}
        for each in self._transfers:
            by_body.setdefault(each.task.parent, []).append(each)
        for transfers in by_body.values():
            for at, first in enumerate(transfers):
                if first.task in self._gone or (burst := first.burst) is None:
                    continue
                group = [first]
                for other in transfers[at + 1 : at + _REACH]:
                    longer = None if other.task in self._gone else burst.joined(first, other)
                    if longer and self._can_gather([*group, other]):
                        burst = longer
                        group.append(other)
                if len(group) > 1:
                    # What stands between them has been passed, and so must stay where it is.
                    self._gone.update(first.task.parent.nodes[first.task.index : _end(group)])
                    message = f"joined {len(group)} copies into one"
                    yield first.op, message, partial(self._join, group, burst)

    def _can_gather(self, group: list[Transfer]) -> bool:
        """Loads go up to the first of them, and stores down to the last."""
        nodes, members = group[0].task.parent.nodes, {each.task for each in group}
        no_alias = self._cx.options.no_alias
        for each in group[-1:] if group[0].loads else group[:-1]:
            low = group[0].task.index if each.loads else each.task.index
            for node in (node for node in nodes[low : _end(group)] if node not in members):
                is_opaque = any(task.is_opaque for task in node.tasks)
                if is_opaque or conflict(each.op, node.op, self._footprints, no_alias):
                    return False
        return True

    def _join(self, group: list[Transfer], burst: Burst) -> None:
        first = group[0]
        emit_burst(first, burst, self._editor.before(group[0 if first.loads else -1].op, first.op))
        for each in group:
            self._editor.remove_with_inputs(each.op)

    def _keeps_source(self, load: Transfer, tasks: Iterable[Node]) -> bool:
        """Another core may write it, after a signal. In a loop, any iteration's write counts."""
        no_alias, footprints = self._cx.options.no_alias, self._footprints
        return not any(
            task.is_opaque
            or any(
                each.writes
                and each.space == GM
                and footprints.meet(each, load.source, no_alias=no_alias)
                for each in task.footprints
            )
            for task in tasks
        )

    def _keeps_target(self, load: Transfer, tasks: Iterable[Node]) -> bool:
        present = (task for task in tasks if task not in self._gone)
        return not any(self._footprints.may_write(task.op) & load.target.bytes for task in present)


def _end(group: list[Transfer]) -> int:
    return group[-1].task.index + 1


def _tasks_up_to(first: Node, later: Sequence[Node], but: Node | None = None) -> list[Node]:
    """Those that may run after `first` and before one of `later` ends, in one run of its block."""
    body = first.parent
    last = max(task.within(body).index for task in later)
    nodes = body.nodes[first.index + 1 : last + 1]
    return [task for node in nodes for task in node.tasks if task is not but]


def _invariant_inputs(op: Operation, loop: Loop) -> list[Operation] | None:
    """The ops of `loop` that give the operands of `op`. None if an iteration may change one."""
    found: set[Operation] = set()
    for value in op.operands:
        if (ops := slice_of(value, loop)) is None:
            return None
        found.update(ops)
    if any(value.owner is loop.body for each in (op, *found) for value in each.operands):
        return None
    return [each for each in loop.work if each in found]
