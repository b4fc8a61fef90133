"""Time by training step."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from ptoc.profile.answer import Answer, blanked, distinct, make_table, portion_text, time_text
from ptoc.profile.capture import Capture, kernels_lack
from ptoc.profile.queries.collectives import Place
from ptoc.profile.queries.timeline import Breakdown, Intervals, Timeline, timelines

_NOTABLY_OUTSIDE = 0.01
_NEED_START_TIMES = frozenset(Breakdown._fields) - {"compute_ns"}
_ADVICE = {
    "compute_ns": "Most of a step is compute: `ptoc profile top --step N` lists its kernels.",
    "exposed_comm_ns": "Most of a step is exposed communication: see `ptoc profile comm`.",
    "exposed_copy_ns": "Most of a step is copies: keep data on the device, or prefetch it.",
    "idle_ns": "The device is idle for most of a step: see `ptoc profile dispatch`.",
}


class _Window(NamedTuple):
    step: int | None
    start: int
    end: int


class _Step(NamedTuple):
    """What one device did in one window."""

    place: Place
    number: int | None
    kernels: int
    parts: Breakdown


def steps(captures: Sequence[Capture], only: int | None, limit: int | None) -> Answer:
    """A capture without steps counts as one, with no number."""
    rows: list[_Step] = []
    timed = True
    notes = [note for capture in captures for note in (kernels_lack(capture), _lack(capture))]
    for timeline in timelines([capture for capture in captures if not kernels_lack(capture)]):
        timed &= timeline.overlap_is_known
        windows = _windows(timeline)
        rows += (row for row in _steps(timeline, windows) if only in (None, row.number))
        notes.append(_outside(timeline, windows))
    rows.sort(key=lambda row: row.number or 0)
    if only is not None and not rows:
        notes.append(f"the profile has no step {only}")
    if limit and len(rows) > limit:
        notes.append(f"only the first {limit} of {len(rows)} rows are shown; --limit gives more")
    columns = (*Place._fields, "step", "kernels", *Breakdown._fields)
    cells = ((*row.place, row.number, row.kernels, *row.parts) for row in rows[:limit])
    table = make_table("steps", "Steps", columns, cells)
    if not timed:
        notes.append("elapsed time is unknown, since the profile does not say when its kernels ran")
        return Answer(tables=(blanked(table, _NEED_START_TIMES),), notes=distinct(notes))
    return Answer(
        tables=(table,),
        findings=tuple(_findings(rows)),
        suggestions=(_advice(rows),) if rows else (),
        notes=distinct(notes),
    )


def _lack(capture: Capture) -> str | None:
    lack = capture.lack("STEP_TIME", "id", "startNs", "endNs")
    return lack and f"the whole capture counts as one step: {lack}"


def _windows(timeline: Timeline) -> list[_Window]:
    busy = timeline.busy
    whole = [_Window(None, int(busy.starts[0]), int(busy.ends[-1]))] if busy.span else []
    if _lack(timeline.capture):
        return whole
    marked = timeline.capture.query("""
        SELECT CAST(id AS INTEGER), CAST(startNs AS INTEGER), CAST(endNs AS INTEGER)
        FROM STEP_TIME WHERE endNs - startNs >= 0 ORDER BY 2
    """)
    return list(map(_Window._make, marked)) or whole


def _steps(timeline: Timeline, windows: Sequence[_Window]) -> Iterator[_Step]:
    starts = np.array([window.start for window in windows], np.int64)
    ends = np.array([window.end for window in windows], np.int64)
    launches = np.sort(timeline.kernels["start"])
    kernels = np.searchsorted(launches, ends) - np.searchsorted(launches, starts)
    compute = timeline.compute.within(starts, ends)
    working = (timeline.compute | timeline.communication).within(starts, ends)
    busy, elapsed = timeline.busy.within(starts, ends), ends - starts
    figures = np.array(
        [kernels, elapsed, compute, working - compute, busy - working, elapsed - busy]
    )
    for window, (count, *times) in zip(windows, figures.T.tolist(), strict=True):
        yield _Step(timeline.place, window.step, count, Breakdown(*times))


def _outside(timeline: Timeline, windows: Sequence[_Window]) -> str | None:
    """The device lags the host, which is where steps are marked."""
    stepped = Intervals.union_of([w.start for w in windows], [w.end for w in windows])
    outside, busy = timeline.busy.outside(stepped), timeline.busy.length
    if outside <= busy * _NOTABLY_OUTSIDE:
        return None
    return f"{portion_text(outside, busy)} of the work of {timeline.place} is outside every step"


def _findings(rows: Sequence[_Step]) -> Iterator[str]:
    if len({row.number for row in rows}) > 1:
        longest = max(rows, key=lambda row: row.parts.elapsed_ns)
        elapsed = time_text(longest.parts.elapsed_ns)
        typical = time_text(median(row.parts.elapsed_ns for row in rows))
        yield f"The longest step is {longest.number}, at {elapsed}; the median is {typical}."


def _advice(rows: Sequence[_Step]) -> str:
    return _ADVICE[max(_ADVICE, key=lambda part: sum(getattr(row.parts, part) for row in rows))]
