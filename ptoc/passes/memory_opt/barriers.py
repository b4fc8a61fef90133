"""Drops a `mem_bar` between vector accesses that orders no two that can alias.

The manual does not say that the end of a vecscope orders accesses, so a barrier that may be there
for another vecscope stays.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from xdsl.ir import Operation

from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES
from ptoc.analysis.registers.feeding import feeders
from ptoc.analysis.structure import ancestors, walk
from ptoc.dialects.build import create, text_of
from ptoc.passes.memory_opt.facts import MemoryFacts, may_read, may_write
from ptoc.rewrite.editor import Editor

_ORDERS = {
    "VST_VLD": (may_write, may_read),
    "VLD_VST": (may_read, may_write),
    "VST_VST": (may_write, may_write),
}
_EVERY_ORDER = "VV_ALL"
_JOBS = {
    # Through a store before it and a load after it, this one can also keep a store behind a load.
    "VST_VLD": ("VST_VLD", "VLD_VST"),
    "VLD_VST": ("VLD_VST",),
    "VST_VST": ("VST_VST",),
    _EVERY_ORDER: tuple(_ORDERS),
}
_MOST_OPS = 512
"""How far a search goes. A barrier that would need more stays."""


def drop_idle_barriers(facts: MemoryFacts, editor: Editor) -> None:
    for barrier in [op for op in walk(facts.root) if op.name == "pto.mem_bar"]:
        if _orders_nothing(barrier, facts):
            editor.remark(barrier, "dropped a barrier that orders nothing")
            editor.remove(barrier)


def fence(anchor: Operation, facts: MemoryFacts, editor: Editor) -> None:
    """Puts in front of `anchor` the barriers that accesses on its two sides need."""
    for order in ("VLD_VST", "VST_VST", "VST_VLD"):
        mark = editor.mark()
        barrier = editor.before(anchor).insert(create("pto.mem_bar", [], [], kind=order))
        if _is_idle(barrier, order, facts):
            editor.undo(mark)


def _orders_nothing(barrier: Operation, facts: MemoryFacts) -> bool:
    jobs = _JOBS.get(text_of(barrier, "kind") or "", ())
    return bool(jobs) and all(_is_idle(barrier, job, facts, beyond=True) for job in jobs)


def may_order_through_memory(facts: MemoryFacts) -> bool:
    """Whether a store may be behind an aliasing load only by way of other accesses and a barrier.

    Then the loads and stores in between must stay as they are.
    """
    barriers = (op for op in walk(facts.root) if op.name == "pto.mem_bar")
    return any(
        text_of(barrier, "kind") == "VST_VLD" and not _is_idle(barrier, "VLD_VST", facts)
        for barrier in barriers
    )


@dataclass
class _Reach:
    """The accesses on one side of a barrier, up to the next barrier that does the same job."""

    accesses: dict[Operation | None, list[Operation]] = field(default_factory=dict)
    """By the loop whose back edge leads to them; under None if no back edge does."""
    is_complete: bool = True
    leaves_scope: bool = False

    def all(self) -> list[Operation]:
        return [op for ops in self.accesses.values() for op in ops]


def _is_idle(barrier: Operation, order: str, facts: MemoryFacts, *, beyond: bool = False) -> bool:
    """With `beyond`, accesses of other vecscopes count as well."""
    is_earlier, is_later = _ORDERS[order]
    before = _reach(barrier, order, is_earlier, facts.root, forwards=False)
    after = _reach(barrier, order, is_later, facts.root, forwards=True)
    if not (before.is_complete and after.is_complete):
        return False
    if beyond and _races_beyond(before, after, order, facts):
        return False
    loops = [None, *ancestors(barrier)]
    for first_edge, firsts in before.accesses.items():
        earlier = AccessSet(facts.addresses, firsts)
        for second_edge, seconds in after.accesses.items():
            outermost = max(first_edge, second_edge, key=loops.index)
            if any(earlier.meets(op, partial(_races, op, outermost, facts)) for op in seconds):
                return False
    return True


def _races_beyond(before: _Reach, after: _Reach, order: str, facts: MemoryFacts) -> bool:
    if not (before.leaves_scope or after.leaves_scope):
        return False
    if facts.neighbours is None:
        return True
    firsts, seconds = (
        list(filter(counts, ops)) if reach.leaves_scope else []
        for counts, ops, reach in zip(
            _ORDERS[order], facts.neighbours, (before, after), strict=True
        )
    )
    return any(
        any(map(AccessSet(facts.addresses, earlier).near, later))
        for earlier, later in ((firsts, after.all() + seconds), (before.all(), seconds))
    )


def _races(second: Operation, loop: Operation | None, facts: MemoryFacts, first: Operation) -> bool:
    if loop is not None:
        return facts.addresses.may_alias_across(first, second, loop)
    if first.name in VECTOR_LOADS and second.name in VECTOR_STORES and _feeds(first, second):
        return False
    return facts.addresses.may_alias(first, second)


def _reach(
    barrier: Operation,
    order: str,
    counts: Callable[[Operation], bool],
    scope: Operation,
    *,
    forwards: bool,
) -> _Reach:
    reach, budget = _Reach(), _MOST_OPS

    def follow(op: Operation | None, edge: Operation | None) -> bool:
        """Collects from `op` to the end of its block, and says whether it got there."""
        nonlocal budget
        for each in _onwards(op, forwards):
            if each.name == "pto.mem_bar":
                if each is not barrier and text_of(each, "kind") in (order, _EVERY_ORDER):
                    return False
                continue
            inside = [each, *walk(each)] if each.regions else [each]
            reach.accesses.setdefault(edge, []).extend(filter(counts, inside))
            if (budget := budget - len(inside)) < 0:
                reach.is_complete = False
                return False
        return True

    op = barrier
    while follow(op.next_op if forwards else op.prev_op, None):
        parent, block = op.parent_op(), op.parent
        if parent is scope or parent is None or block is None:
            reach.leaves_scope = True
            break
        if parent.name == "scf.for":
            follow(block.first_op if forwards else block.last_op, parent)
        elif parent.name != "scf.if":
            reach.is_complete = False
        op = parent
    return reach


def _onwards(op: Operation | None, forwards: bool) -> Iterator[Operation]:
    while op is not None:
        yield op
        op = op.next_op if forwards else op.prev_op


def _feeds(load: Operation, store: Operation) -> bool:
    """Whether the stored data must wait for `load`, which makes a barrier needless."""
    return not set(load.results).isdisjoint(feeders(store.operands[0]))
