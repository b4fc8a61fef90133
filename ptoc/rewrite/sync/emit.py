"""Writes a plan of flags and barriers into a kernel, in place of those that it has."""

from collections import defaultdict
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation

from ptoc.analysis.entry import is_entry
from ptoc.analysis.memory.footprints import Footprints
from ptoc.analysis.memory.ordering import Dependence, Dependences, GivenOrder, checked_order
from ptoc.analysis.memory.tasks import BlockedError, Body, Tasks
from ptoc.dialects.build import create
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.counting import emit_turn
from ptoc.rewrite.dead_code import remove_dead_code
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.sync._events import assign_ids
from ptoc.rewrite.sync._placement import SET, WAIT, End, Fence, Needs, Pair, Plan, place, prune
from ptoc.semantics.flags import ALL_PIPES, FREE_EVENT_IDS, Barrier, sync_of


class Synchronized(NamedTuple):
    pairs: int
    barriers: int
    """Besides the one that ends the kernel."""
    dependences: list[Dependence]

    def __str__(self) -> str:
        pairs, barriers = ("" if count == 1 else "s" for count in self[:2])
        return f"{self.pairs} flag pair{pairs} and {self.barriers} barrier{barriers}"


def tasks_of(function: Operation) -> Tasks:
    """An analysis for `cx.get`. Raises `BlockedError`."""
    if not is_entry(function):
        raise BlockedError(function, "its callers may rely on its synchronization")
    return Tasks(Footprints(function))


def synchronize(
    cx: PassContext,
    given: GivenOrder | None = None,
    *,
    no_alias: bool | None = None,
    in_program_order: bool = False,
) -> Synchronized:
    """Of the kernel `cx.root`. Raises `BlockedError`, perhaps after some edits.

    `given` is the order from before any copy was moved. The other keywords are `Dependences`'.
    """
    tasks = cx.get(tasks_of)
    given = given or (GivenOrder(tasks) if in_program_order else checked_order(tasks))
    dependences = Dependences(
        tasks,
        given,
        no_alias=cx.options.no_alias if no_alias is None else no_alias,
        in_program_order=in_program_order,
    ).all
    # No more runs can be on their way than there are ids.
    dependences = [d._replace(distance=min(d.distance, FREE_EVENT_IDS)) for d in dependences]
    plan, needs = place(tasks, dependences), Needs(tasks, dependences)
    prune(plan, needs)
    assign_ids(plan)
    assert needs.are_met(plan)
    signals = given.signal_pairs()
    _emit(plan, cx.editor)
    if not in_program_order and any(task.is_opaque for task in tasks.tasks):
        # The other core may wait for one signal before it sends what another waits for.
        for _, second, _ in GivenOrder(cx.get(tasks_of)).signal_pairs() - signals:
            raise BlockedError(second, "it would wait for another signal between cores")
    return Synchronized(len(plan.pairs), len(plan.fences), dependences)


def _emit(plan: Plan, editor: Editor) -> None:
    root = plan.tasks.root
    closing = root.syncs.get(len(root.nodes), [])[-1:]
    closing = [op for op in closing if sync_of(op) == Barrier(ALL_PIPES)]
    for op in list(plan.tasks.syncs()):
        if op not in closing:
            editor.remove(op)
    if not closing:
        closing = [_barrier(ALL_PIPES, editor.before(_end_of(root)))]
    turning: dict[Body, list[tuple[Operation, Pair]]] = defaultdict(list)
    for body, items in plan.items().items():
        anchors = [*(node.op for node in body.nodes), closing[0] if body is root else _end_of(body)]
        firsts = [body.block.first_op, *(node.op.next_op for node in body.nodes)]
        for position, item in items:
            index, phase = divmod(position, 1)
            # Scalar arithmetic goes between the sets and the waits.
            anchor = (firsts if phase < (SET + WAIT) / 2 else anchors)[int(index)]
            assert anchor is not None
            before = editor.before(anchor, anchors[int(index)])
            if isinstance(item, Fence):
                _barrier(item.pipe, before)
            elif item.outside or len(item.pair.ids) == 1:
                for event in item.pair.ids:
                    _flag(item, event, before)
            else:
                turning[body].append((_flag(item, None, before), item.pair))
    # Last, as counting replaces the loops and branches that the plan refers to.
    for flags in turning.values():
        _turn_ids(flags, editor)
    remove_dead_code(plan.tasks.footprints.root, editor)


def _end_of(body: Body) -> Operation:
    assert body.block.last_op is not None
    return body.block.last_op


def _barrier(pipe: str, before: Inserter) -> Operation:
    return before.insert(create("pto.barrier", [], [], pipe=pipe))


def _flag(end: End, event: int | None, before: Inserter) -> Operation:
    """Without an event, its id is an operand that is yet to be filled in."""
    name = "pto.set_flag" if end.sets else "pto.wait_flag"
    pipes = {"src_pipe": end.pair.source, "dst_pipe": end.pair.target}
    if event is None:
        return before.insert(create(f"{name}_dyn", [before.integer(0, IndexType())], [], **pipes))
    return before.insert(create(name, [], [], **pipes, event_id=f"EVENT_ID{event}"))


def _turn_ids(flags: list[tuple[Operation, Pair]], editor: Editor) -> None:
    """All of `flags` are in one block."""
    block = flags[0][0].parent
    assert block is not None and block.first_op is not None
    start = block.first_op
    turns = {
        ways: emit_turn(start, ways, editor) for ways in sorted({len(p.ids) for _, p in flags})
    }
    ids = {
        each: editor.before(start).plus(turns[len(each)], each.start)
        for each in dict.fromkeys(pair.ids for _, pair in flags)
    }
    for op, pair in flags:
        editor.set_operand(op, 0, ids[pair.ids])
