"""Regroups a chain of one associative op, so that what arrives last waits for the fewest.

max(max(max(a, b), c), d)   becomes   max(max(a, b), max(c, d))
"""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.cells import is_register
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.structure import definition, walk
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.interfaces import is_associative
from ptoc.rewrite.editor import Editor
from ptoc.semantics.describe import describe

_CARRIED = 1 << 20
"""When a carried value counts as arriving: its chain bounds the loop, so it should come last."""


class _Part(NamedTuple):
    ready: int
    position: int
    """In the block, of the first op of the chain at which it is available."""
    number: int
    value: SSAValue


def balance_chains(scope: Operation, editor: Editor, fast_math: bool, ctrl: Ctrl) -> bool:
    """Whether anything changed. Float sums and products are regrouped only under `fast_math`."""

    def regroups(op: Operation) -> bool:
        return is_associative(op, fast_math=fast_math) and ctrl.spares(describe(op))

    mark = editor.mark()
    links = (op for op in walk(scope) if regroups(op) and _links(op))
    for block in dict.fromkeys(op.parent for op in links if op.parent is not None):
        _balance_block(block, editor, regroups)
    return editor.mark() > mark


def _links(op: Operation) -> list[Operation]:
    """The operands that are the same op under the same mask, with no other user."""
    sources = (definition(value, op.name) for value in op.operands[:2] if value.has_one_use())
    return [
        source
        for source in sources
        if source and source.parent is op.parent and source.operands[2] is op.operands[2]
    ]


def _balance_block(block: Block, editor: Editor, regroups: Callable[[Operation], bool]) -> None:
    ops = list(block.ops)
    positions = {op: position for position, op in enumerate(ops)}
    chained = list(filter(regroups, ops))
    roots = set(chained) - {link for op in chained for link in _links(op)}
    ready: dict[SSAValue, int] = dict.fromkeys(filter(is_register, block.args), _CARRIED)
    for op in ops:
        start = max((ready.get(value, 0) for value in op.operands), default=0)
        ready.update(dict.fromkeys(op.results, start + _delay(op)))
        if op in roots and _links(op):
            chain = [op]
            for link in chain:
                chain += _links(link)
            leaves = [(v, positions[link]) for link in chain for v in link.operands[:2]]
            inner = {link.results[0] for link in chain}
            parts = [
                _Part(ready.get(v, 0), at, -n, v)
                for n, (v, at) in enumerate(leaves)
                if v not in inner
            ]
            _regroup(op, parts, ops, ready, editor)


def _delay(op: Operation) -> int:
    timing = op_timing(op) if op.name.startswith("pto.") else None
    return timing.delay_to(timing) if timing and timing.port != "store" else 0


def _regroup(
    root: Operation,
    parts: list[_Part],
    ops: list[Operation],
    ready: dict[SSAValue, int],
    editor: Editor,
) -> None:
    """Joins the two earliest parts, again and again."""
    delay, old = _delay(root), root.results[0]
    times = sorted(part.ready for part in parts)
    while len(times) > 1:
        heappop(times)
        heappush(times, heappop(times) + delay)
    if times[0] >= ready[old] or ready.get(root.operands[2], 0) > min(part.ready for part in parts):
        return
    mark = editor.mark()
    heapify(parts)
    while len(parts) > 1:
        first, second = heappop(parts), heappop(parts)
        position = max(first.position, second.position)
        operands = [first.value, second.value, root.operands[2]]
        joined = editor.before(ops[position]).pto(root.name, operands, [old.type])[0]
        heappush(parts, _Part(second.ready + delay, position, len(parts), joined))
    editor.replace(old, parts[0].value)
    editor.remark(root, f"regrouped a chain of '{root.name}' to shorten it")
    editor.remove_with_inputs(root)
    if editor.keep(mark):
        ready[parts[0].value] = parts[0].ready
