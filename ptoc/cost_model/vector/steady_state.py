"""Times a program: simulates a short form of it, and adds the iterations that were left out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import linear_regression
from typing import NamedTuple

from ptoc.cost_model.vector.core import finish_times
from ptoc.cost_model.vector.program import Body, Loop
from ptoc.cost_model.vector.stream import Run, Stream
from ptoc.target.tables import VectorCore

_LONG = 500


class Timed(NamedTuple):
    cycles: float
    rates: Mapping[int, float]
    """Cycles per iteration, by the loop's origin."""


@dataclass
class _LoopTotal:
    cycles: float = 0
    trips: int = 0


def time_program(body: Body, core: VectorCore) -> Timed:
    """Passes ask about the same program again and again. Few long ones are kept: they are heavy."""
    return (_time_long if _length(body) > _LONG else _time_short)(body, core)


def _length(body: Body) -> int:
    return len(body) + sum(_length(node.body) for node in body if type(node) is Loop)


def _time(body: Body, core: VectorCore) -> Timed:
    stream = Stream(body)
    finish = finish_times(stream, core)
    totals: defaultdict[int, _LoopTotal] = defaultdict(_LoopTotal)
    omitted = sum(_omitted_cycles(run, finish, totals) for run in stream.runs)
    cycles = max(finish, default=core.first_dispatch) + core.drain + omitted
    rates = {origin: total.cycles / total.trips for origin, total in totals.items()}
    return Timed(round(cycles, 2), rates)


_time_short = lru_cache(maxsize=512)(_time)
_time_long = lru_cache(maxsize=4)(_time)


def forget_programs() -> None:
    _time_short.cache_clear()
    _time_long.cache_clear()


def _omitted_cycles(run: Run, finish: Sequence[int], totals: Mapping[int, _LoopTotal]) -> float:
    """Also adds the run's cycles and trips to its entry in `totals`."""
    simulated, trips = len(run.edges) - 1, run.loop.trips
    inside = sum(_omitted_cycles(inner, finish, totals) for inner in run.inner)
    ends = [max(finish[start:stop], default=0) for start, stop in pairwise(run.edges)]
    if simulated > 1:
        rate = _steady_rate(ends)
    else:
        # One iteration has no slope: it takes what it adds to the instruction before it.
        first = run.edges[0]
        rate = max(0, ends[0] - finish[max(first - 1, 0)]) if finish else 0
    rate += inside / simulated
    totals[run.loop.origin].cycles += rate * trips
    totals[run.loop.origin].trips += trips
    return inside + rate * (trips - simulated)


def _steady_rate(ends: Sequence[int]) -> float:
    """The slope of the iterations' end times, without those that fill or drain the queues."""
    middle = ends[len(ends) // 4 : len(ends) - len(ends) // 8]
    return max(0.0, linear_regression(range(len(middle)), middle).slope)
