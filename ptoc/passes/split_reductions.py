"""Gives a reduction several accumulators, so that its iterations need not wait for each other.

%m = vmax %m, %x        # becomes %m0 = vmax %m0, %x0 and %m1 = vmax %m1, %x1, joined after the loop
"""

from dataclasses import dataclass
from functools import partial

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.registers.control import Ctrl
from ptoc.analysis.scalars.induction import most_trips
from ptoc.analysis.structure import trip_count
from ptoc.cost_model.vector.forecast import Forecast
from ptoc.dialects.interfaces import commutes, is_associative, reads_ctrl, traits_of
from ptoc.dialects.loops import Carried, Loop
from ptoc.dialects.pto.types import VRegType
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.loops import carry_more, unroll_loop, why_not_countable
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.scheduling.tuning import Form, tune_loops

_FACTORS = (2, 4)
_IDEMPOTENT = ("pto.vmax", "pto.vmin", "pto.vand", "pto.vor")


@dataclass(frozen=True)
class SplitReductions(ScopePass):
    """Give exact reductions several accumulators; float sums too, under --fast-math."""

    name = "split-reductions"

    orders_accesses = True
    rounds = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        tune_loops(cx, partial(_forms, cx), "kept one accumulator")


def _forms(cx: PassContext, loop: Loop) -> list[Form] | str:
    known, fast_math = cx.get(Knowledge), cx.options.fast_math
    chains = {at: _chain(each, known, fast_math) for at, each in enumerate(loop.carried)}
    if not (chains := {at: chain for at, chain in chains.items() if chain}):
        rounds = any(_chain(each, known, fast_math=True) for each in loop.carried)
        return "more would round differently, which --fast-math allows" if rounds else []
    links = {at: len(chain) for at, chain in chains.items()}
    factors = [1] if max(links.values()) > 1 else []
    if not why_not_countable(loop):
        factors += [n for n in _FACTORS if 2 * n <= most_trips(loop, known.addresses)]
    trips = trip_count(loop.op)
    return [
        Form(
            f"gave its reductions {n * max(links.values())} accumulators",
            n + (n > 1 if trips is None else trips % n),
            partial(_split, n, list(chains)),
            Forecast.without_latency,
        )
        for n in factors
    ]


def _chain(carried: Carried, known: Knowledge, fast_math: bool) -> list[Operation]:
    """The ops that fold values into `carried`, if nothing else sees it on the way."""
    links = _links(carried)
    for op in links:
        if not (
            op.name == links[0].name
            and commutes(op)
            and is_associative(op, fast_math=fast_math)
            and known.masks.of(op.operands[2]).all_true(lane_width(op.results[0]))
            and (known.ctrl is Ctrl.DEFAULT or not reads_ctrl(op))
        ):
            return []
    return links


def _links(carried: Carried) -> list[Operation]:
    value: SSAValue = carried.argument
    links: list[Operation] = []
    while value is not carried.next:
        use = value.get_unique_use()
        if use is None or use.index > 1 or use.operation.parent is not carried.argument.block:
            return []
        if len(use.operation.results) != 1 or len(use.operation.operands) != 3:
            return []
        links.append(use.operation)
        value = use.operation.results[0]
    return links if value.has_one_use() else []


def _split(factor: int, positions: list[int], loop: Loop, cx: PassContext) -> None:
    editor = cx.editor
    main = unroll_loop(loop, editor, factor=factor) if factor > 1 else loop
    for position in positions:
        assert main is not None
        first, *others = _links(main.carried[position])
        if not others:
            continue
        start = _neutral(first, main.initial[position], editor.before(main.op))
        count = len(main.initial)
        main = carry_more(main, [start] * len(others), editor)
        editor.set_operand(main.terminator, position, first.results[0])
        for at, (link, earlier) in enumerate(zip(others, (first, *others), strict=False), count):
            editor.set_operand(
                link, link.operands.index(earlier.results[0]), main.body.args[at + 1]
            )
            editor.set_operand(main.terminator, at, link.results[0])
        _join(first, [main.op.results[position], *main.op.results[count:]], main, cx)


def _join(link: Operation, parts: list[SSAValue], loop: Loop, cx: PassContext) -> None:
    total, uses = parts[0], list(parts[0].uses)
    following = loop.op.next_op
    assert following is not None
    after = cx.editor.before(following, link)
    everywhere = after.uniform_mask(lane_width(total))
    while len(parts) > 1:
        parts = [*parts[2:], after.pto(link.name, [*parts[:2], everywhere], [total.type])[0]]
    for use in uses:
        cx.editor.set_operand(use.operation, use.index, parts[0])


def _neutral(link: Operation, initial: SSAValue, before: Inserter) -> SSAValue:
    """What a further accumulator starts from."""
    if link.name in _IDEMPOTENT:
        return initial
    type_, number = initial.type, traits_of(link).neutral or 0
    assert isinstance(type_, VRegType)
    if isinstance(type_.element, AnyFloat):
        neutral = traits_of(link).neutral
        assert neutral is not None
        scalar: SSAValue = before.insert(
            arith.ConstantOp(FloatAttr(neutral, type_.element))
        ).results[0]
    else:
        scalar = before.integer(int(number), IntegerType(8 * lane_width(initial)))
    return before.pto("pto.vbr", [scalar], [type_])[0]
