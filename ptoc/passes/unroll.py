"""Unrolls inner loops and interleaves the copies, so that they hide each other's latency."""

from dataclasses import dataclass
from functools import partial

from xdsl.ir import Operation

from ptoc.analysis.scalars.induction import most_trips
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import trip_count, walk
from ptoc.cost_model.vector.forecast import Forecast
from ptoc.dialects.loops import Loop, is_loop
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.loops import unroll_loop, why_not_countable
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.scheduling.tuning import Form, inner_loops, obstacle_in, tune_loops
from ptoc.support.errors import InputError

_FACTORS = (2, 4, 8)
_MOST_FULL_TRIPS = 16
_MOST_FACTOR = 64


@dataclass(frozen=True)
class Unroll(ScopePass):
    """Unroll and interleave inner loops, where the model gains 3% and the code stays small."""

    name = "unroll"

    factor: int | None = None
    """Unrolls each inner loop so many times, whatever the model says."""

    orders_accesses = True

    def __post_init__(self) -> None:
        if self.factor is not None and not 2 <= self.factor <= _MOST_FACTOR:
            raise InputError(f"unroll's factor must be 2 to {_MOST_FACTOR}, not {self.factor}")

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        if self.factor is not None:
            _unroll_all(self.factor, cx)
            return
        # A loop that is gone leaves the one around it innermost.
        while True:
            loops, said = set(filter(is_loop, walk(scope))), cx.remarks.count
            outer = loops - {loop.op for loop in inner_loops(scope)}
            tune_loops(cx, _forms, "not unrolled")
            if outer.isdisjoint(loop.op for loop in inner_loops(scope)):
                return
            cx.remarks.retract(set(range(said, cx.remarks.count)) - cx.editor.explained)


def _forms(loop: Loop) -> list[Form] | str:
    if reason := why_not_countable(loop):
        return reason
    trips, most = trip_count(loop.op), most_trips(loop, Scalars())
    factors = [factor for factor in _FACTORS if 2 * factor <= most]
    factors += [trips] if trips is not None and 2 <= trips <= _MOST_FULL_TRIPS else []
    return [
        Form(
            f"unrolled {n} times",
            n + (1 if trips is None else trips % n),
            partial(_unroll, n),
            partial(Forecast.unrolled, factor=n),
        )
        for n in factors
    ] or "it runs too few times"


def _unroll(factor: int, loop: Loop, cx: PassContext) -> None:
    unroll_loop(loop, cx.editor, factor=factor)


def _unroll_all(factor: int, cx: PassContext) -> None:
    for loop in inner_loops(cx.root):
        with cx.attempt(gain=None) as attempt:
            if reason := obstacle_in(loop) or why_not_countable(loop):
                attempt.abandon(reason)
            _unroll(factor, loop, cx)
            cx.editor.remark(loop.op, f"unrolled {factor} times")
        if attempt.refusal:
            cx.remarks.add(loop.op, f"not unrolled: {attempt.refusal}")
