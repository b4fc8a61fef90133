"""Tries several forms of each inner loop, and keeps the fastest.

Rewriting and timing a whole vecscope for each form would take long. So a form is tried only if its
forecast is good, a loop's nest is timed alone, equal nests are decided once, and only the result is
held against the whole vecscope.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, Region

from ptoc.analysis.content import shape_of
from ptoc.analysis.purity import is_opaque
from ptoc.analysis.structure import ancestors, trip_count, walk
from ptoc.cost_model.scalars import ASSUMED_TRIPS
from ptoc.cost_model.vector.forecast import Forecast, runs_of
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.context import known_op
from ptoc.dialects.loops import Loop, is_loop, is_scope
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.reorder import PATIENCES, program_of, reorder

MOST_PER_LOOP = 256
"""The instructions that a loop may grow to, with the iterations left over."""
MOST_PER_SCOPE = 768
_DOUBT = 0.005
"""A forecast may fall short of the least gain by this much, and still be tried."""
_LEAST_SHARE, _LEAST_IN_SCOPE = 0.0075, LEAST_GAIN / 2
"""Of a vecscope's time: what the form of one loop must save, and those of all together."""


class Form(NamedTuple):
    """One way to rewrite a loop."""

    label: str
    """What was done, as "unrolled 4 times"."""
    copies: int
    """How many times the loop's body then stands in the code."""
    rewrite: Callable[[Loop, PassContext], None]
    forecast: Callable[[Forecast], float]


Forms = Callable[[Loop], Sequence[Form] | str]
"""The forms to try, the smallest first; or why there are none. A loop that is of no concern
to the pass has an empty list."""


class _Outlook(NamedTuple):
    """The cycles of a nest: as it is, at best, and as forecast for each form."""

    cycles: float
    floor: float
    forecasts: list[float]

    @staticmethod
    def of(forecast: Forecast, forms: Sequence[Form]) -> "_Outlook":
        forecasts = [form.forecast(forecast) for form in forms]
        return _Outlook(forecast.cycles, forecast.floor, forecasts)


class _Verdict(NamedTuple):
    form: int | None
    before: float
    after: float
    floor: float
    patience: float = PATIENCES[0]


def inner_loops(scope: Operation) -> list[Loop]:
    loops = (op for op in walk(scope) if is_loop(op))
    return [Loop(op) for op in loops if not any(map(is_loop, walk(op)))]


def obstacle_in(loop: Loop) -> str | None:
    """What in a loop's body no instruction may be moved across."""
    op = next((op for op in loop.work if op.regions or is_opaque(op)), None)
    return None if op is None else f"it holds '{op.name}'"


def size_of(op: Operation) -> int:
    return sum(op_timing(each) is not None for each in walk(op) if each.name.startswith("pto."))


def tune_loops(cx: PassContext, forms_of: Forms, refused: str) -> None:
    """`refused` starts the remark on each loop that stays, as "not unrolled"."""
    chosen: dict[Loop, tuple[Form, _Verdict]] = {}
    room = MOST_PER_SCOPE - size_of(cx.root)
    for loop in sorted(inner_loops(cx.root), key=executed, reverse=True):
        choice = _choose(loop, forms_of, room, refused, cx)
        if isinstance(choice, str):
            cx.remarks.add(loop.op, f"{refused}: {choice}")
        elif choice is not None:
            chosen[loop] = choice
            room -= (choice[0].copies - 1) * size_of(loop.op)
    shares = {loop: _share_saved(loop, verdict, cx) for loop, (_, verdict) in chosen.items()}
    too_little = f"it would save less than {_LEAST_IN_SCOPE:.1%}"
    refusal = _apply(chosen, cx) if sum(shares.values()) >= _LEAST_IN_SCOPE else too_little
    for loop, choice in chosen.items() if refusal else ():
        reason = refusal if len(chosen) == 1 else too_little
        if len(chosen) > 1 and shares[loop] >= _LEAST_IN_SCOPE:
            reason = _apply({loop: choice}, cx)
        if reason:
            cx.remarks.add(loop.op, f"{refused}: in the whole vecscope, {reason}")


def _share_saved(loop: Loop, verdict: _Verdict, cx: PassContext) -> float:
    runs = runs_of(program_of(cx), _nest(loop, cx.root))
    return (verdict.before - verdict.after) * runs / cx.cycles()


def executed(loop: Loop) -> int:
    """Roughly how many instructions an inner loop runs, in all."""
    trips = (trip_count(op) for op in (loop.op, *ancestors(loop.op)) if is_loop(op))
    return size_of(loop.op) * prod(ASSUMED_TRIPS if each is None else each for each in trips)


def _choose(
    loop: Loop, forms_of: Forms, room: int, question: str, cx: PassContext
) -> tuple[Form, _Verdict] | str | None:
    if not (size := size_of(loop.op)) or not (offered := forms_of(loop)):
        return None
    if reason := obstacle_in(loop):
        return reason
    if isinstance(offered, str):
        return offered
    forms = [form for form in offered if form.copies * size <= min(MOST_PER_LOOP, room + size)]
    if not forms:
        return (
            f"the code may grow to {MOST_PER_LOOP} instructions a loop, {MOST_PER_SCOPE} a vecscope"
        )
    nest, answers = _nest(loop, cx.root), cx.analyses.by_content
    key = (question, tuple(form.label for form in forms), shape_of(nest, loop.op))
    if (outlook := answers.get(key)) is None:
        forecast = Forecast(program_of(cx), nest, loop.op)
        outlook = answers[key] = _Outlook.of(forecast, forms)
    bound = f"{outlook.cycles:.0f} modelled cycles, against a bound of {outlook.floor:.0f}"
    if min(outlook.forecasts) <= outlook.cycles * (1 - LEAST_GAIN + _DOUBT):
        saved = (outlook.cycles - min(outlook.forecasts)) * runs_of(program_of(cx), nest)
        if saved < cx.cycles() * _LEAST_SHARE:
            return f"it would save less than {_LEAST_SHARE:.2%} of its vecscope's time"
        if (verdict := answers.get((key, "tried"))) is None:
            verdict = answers[key, "tried"] = _search(loop, forms, outlook, cx)
        if verdict.form is not None:
            return forms[verdict.form], verdict
    return f"no form gains {LEAST_GAIN:.0%} on its {bound}"


def _search(loop: Loop, forms: Sequence[Form], outlook: _Outlook, cx: PassContext) -> _Verdict:
    """A larger form must gain as much again over a smaller one."""
    editor, start = cx.editor, cx.editor.mark()
    with _alone(_nest(loop, cx.root), cx) as nest:
        first, alone = nest.cycles(), editor.mark()
        best, best_patience, cycles, misses = None, PATIENCES[0], first, 0
        for number, form in enumerate(forms):
            hope = first * outlook.forecasts[number] / outlook.cycles
            # Two forms that gain nothing speak for the rest, but for the last: it ends the loop.
            if hope > cycles * (1 - LEAST_GAIN + _DOUBT) or (misses > 1 and form != forms[-1]):
                continue
            misses += 1
            for patience in PATIENCES:
                with nest.attempt(goal=cycles * (1 - LEAST_GAIN)) as attempt:
                    form.rewrite(loop, nest)
                    reorder(nest, cx.root, patience)
                editor.undo(alone)
                if attempt.kept:
                    best, best_patience, cycles, misses = number, patience, attempt.after, 0
                # The orders are much alike, so only a near miss is worth another.
                if attempt.kept or not 0 < attempt.after <= cycles * (1 - LEAST_GAIN / 2):
                    break
        if best is not None:
            # What a new order would gain by itself is no reason to grow the code.
            reorder(nest, within=cx.root)
            best = best if cycles <= nest.cycles() * (1 - LEAST_GAIN) else None
            editor.undo(alone)
    editor.undo(start)
    return _Verdict(best, first, cycles, outlook.floor, best_patience)


def _apply(chosen: Mapping[Loop, tuple[Form, _Verdict]], cx: PassContext) -> str | None:
    """Gives the reason, if the vecscope as a whole refuses them."""
    with cx.attempt(_LEAST_IN_SCOPE) as attempt:
        for loop, (form, verdict) in chosen.items():
            with _alone(_nest(loop, cx.root), cx) as nest:
                form.rewrite(loop, nest)
                reorder(nest, cx.root, verdict.patience)
            figures = f"{verdict.before:.0f} modelled cycles became {verdict.after:.0f}"
            cx.editor.remark(loop.op, f"{form.label}: {figures}; the bound is {verdict.floor:.0f}")
    return attempt.refusal


def _nest(loop: Loop, scope: Operation) -> Operation:
    """A short loop's time lies in starting it again, so the loop around it is timed too."""
    if len(inner_loops(scope)) == 1:
        return scope
    parent = loop.op.parent_op()
    is_short = (trips := trip_count(loop.op)) is not None and trips <= ASSUMED_TRIPS
    return parent if parent and is_short and is_loop(parent) and not is_scope(parent) else loop.op


@contextmanager
def _alone(op: Operation, cx: PassContext) -> Iterator[PassContext]:
    """Meanwhile, `op` stands in a vecscope of its own. That is no valid IR, but can be timed."""
    if op is cx.root:
        yield cx
        return
    kind, editor, end = known_op("pto.vecscope"), cx.editor, scf.YieldOp()
    assert kind is not None
    wrapper = editor.before(op).insert(kind.create(regions=[Region(Block([end]))]))
    editor.move(op, end)
    yield cx.within(wrapper)
    for inner in list(wrapper.regions[0].block.ops)[:-1]:
        editor.move(inner, wrapper)
    editor.remove(wrapper)
