"""Adds and drops `mem_bar`s, so that a rewrite loses no order that its input had.

with keeping_order(scope, editor):
    ...                                # remove or move loads and stores
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from xdsl.ir import Operation

from ptoc.analysis.memory.barriers import (
    Barrier,
    Race,
    Unordered,
    is_vector_barrier,
    plan_barriers,
)
from ptoc.analysis.memory.dependence import Dependences
from ptoc.analysis.purity import is_opaque
from ptoc.analysis.structure import walk
from ptoc.dialects.build import create
from ptoc.rewrite.editor import Editor

_MOST_WORK = 100_000
"""Each barrier's test reads the whole vecscope, so a long one has fewer tested."""


def place_barriers(plan: Mapping[Operation, Barrier], editor: Editor) -> None:
    for op, barrier in plan.items():
        editor.before(op).insert(create("pto.mem_bar", [], [], kind=barrier.kind))


@contextmanager
def keeping_order(scope: Operation, editor: Editor) -> Iterator[None]:
    """Afterwards, orders each two accesses that can alias, unless they were unordered before."""
    before: list[Unordered] = []
    with editor.on_first_edit(lambda: before.append(Unordered(scope))):
        yield
    if before:
        place_barriers(plan_barriers(Dependences(scope), lambda r: not before[0].has(r)), editor)


def fence(anchor: Operation, scope: Operation, editor: Editor) -> None:
    """Orders the accesses of `scope` that come before `anchor` with those that come after."""
    ops = walk(scope)
    earlier = set(ops[: ops.index(anchor)])

    def crosses(race: Race) -> bool:
        if race.loop is not None:
            return race.loop.is_ancestor(anchor)
        return race.first in earlier and race.second not in earlier

    place_barriers(plan_barriers(Dependences(scope), crosses), editor)


def drop_idle_barriers(scope: Operation, editor: Editor) -> None:
    """Drops each barrier without which all that can alias is ordered as before."""
    ops = walk(scope)
    barriers = [op for op in ops if is_vector_barrier(op)]
    # What an unknown op or an unaligned access touches is not known.
    if not barriers or any(map(is_opaque, ops)):
        return
    dependences, unordered = Dependences(scope), Unordered(scope)

    def are_idle(some: list[Operation]) -> bool:
        return not plan_barriers(
            dependences, lambda race: not unordered.has(race), without=set(some), first_only=True
        )

    idle = barriers if are_idle(barriers) else []
    for barrier in [] if idle else barriers[::-1][: _MOST_WORK // len(ops)]:
        if are_idle([*idle, barrier]):
            idle.append(barrier)
    for barrier in filter(set(idle).__contains__, barriers):
        editor.remark(barrier, "dropped a barrier that orders nothing")
        editor.remove(barrier)
