"""`--fold-constants`."""

from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.ir import Operation

from ptoc.analysis.cells import is_mask, lane_width
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import VIEWS
from ptoc.analysis.scalars.integers import TAIL_OPS
from ptoc.analysis.structure import constant_int, definition, walk
from ptoc.dialects.interfaces import is_view
from ptoc.passes.fold_constants._idle_ops import drop_idle_ops
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.dead_code import remove_dead_code
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.synthesis.facts import Facts
from ptoc.rewrite.synthesis.resynthesis import Policy
from ptoc.rewrite.synthesis.sweeps import Sweeper
from ptoc.semantics.kinds import CELLS

_MOST_ROUNDS = 16


@dataclass(frozen=True)
class FoldConstants(ScopePass):
    """Give constants their cheapest form, and drop what known masks and ranges make idle."""

    name = "fold-constants"

    takes_loose_code = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        for _ in range(_MOST_ROUNDS):
            start = cx.editor.mark()
            _one_round(cx.get(Knowledge), cx.editor)
            if cx.editor.mark() == start:
                break
            remove_dead_code(scope, cx.editor)


def _one_round(known: Knowledge, editor: Editor) -> None:
    start = editor.mark()
    for op in walk(known.root):
        if is_view(op) and op.parent is not None:
            _shorten_views(op, editor)
        elif op.name in TAIL_OPS:
            _settle_remainder(op, known, editor)
    if editor.mark() == start:
        sweeper = Sweeper(Facts(known), Policy(), editor)
        sweeper.by_ops(lambda op: is_mask(op.results[0]) or sweeper.is_constant(op))
    if editor.mark() == start:
        drop_idle_ops(known, editor)


def _shorten_views(view: Operation, editor: Editor) -> None:
    inner = definition(view.operands[0], *VIEWS)
    source = inner.operands[0] if inner else view.operands[0]
    if source.type == view.results[0].type:
        editor.replace(view.results[0], source)
        editor.remove_unused([view])
    elif inner is not None:
        editor.set_operand(view, 0, source)
        editor.remove_unused([inner])


def _settle_remainder(tail: Operation, known: Knowledge, editor: Editor) -> None:
    """A `plt` whose mask is constant can only go once nothing needs its count of what is left."""
    (count,), (mask, left) = tail.operands, tail.results
    bits, lanes = known.masks.of(mask), CELLS // lane_width(mask)
    if left.first_use is None or bits.ones != bits.possible:
        return
    inserter, constant = editor.before(tail), constant_int(count)
    if constant is not None and constant >= 0:
        editor.replace(left, inserter.integer(max(constant - lanes, 0), left.type))
    elif bits.all_true(lane_width(mask)):
        difference = arith.SubiOp(count, inserter.integer(lanes, count.type))
        editor.replace(left, inserter.insert(difference).results[0])
