"""Time by training step."""

from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from ptoc.profile._answer import Answer, Row, distinct, make_table
from ptoc.profile._capture import Capture
from ptoc.profile._intervals import Intervals
from ptoc.profile._kernels import kernels_lack
from ptoc.profile._timeline import Breakdown, Timeline, timelines
from ptoc.profile._units import portion_text, time_text

_NOTABLY_OUTSIDE = 0.01
_ADVICE = {
    "compute_ns": "Most of a step is compute: `ptoc profile top --step N` lists its kernels.",
    "exposed_comm_ns": "Most of a step is exposed communication: see `ptoc profile comm`.",
    "exposed_copy_ns": "Most of a step is copies: keep data on the device, or prefetch it.",
    "idle_ns": "The device is idle for most of a step: see `ptoc profile dispatch`.",
}


def steps(captures: Sequence[Capture], only: int | None, limit: int | None) -> Answer:
    """A capture without steps counts as one, with no number."""
    rows: list[Row] = []
    notes = [note for capture in captures for note in (kernels_lack(capture), _lack(capture))]
    for timeline in timelines([capture for capture in captures if not kernels_lack(capture)]):
        windows = _windows(timeline)
        rows += (row for row in _rows(timeline, windows) if only in (None, row[2]))
        notes.append(_outside(timeline, windows))
    rows.sort(key=lambda row: row[2] or 0)
    if only is not None and not rows:
        notes.append(f"the profile has no step {only}")
    if limit and len(rows) > limit:
        notes.append(f"only the first {limit} of {len(rows)} rows are shown; --limit gives more")
    columns = f"rank device step kernels {' '.join(Breakdown._fields)}"
    return Answer(
        tables=(make_table("steps", "Steps", columns, rows[:limit]),),
        findings=tuple(_findings(rows)),
        suggestions=(_advice(rows),) if rows else (),
        notes=distinct(notes),
    )


def _lack(capture: Capture) -> str | None:
    lack = capture.lack("STEP_TIME", "id", "startNs", "endNs")
    return lack and f"the whole capture counts as one step: {lack}"


def _windows(timeline: Timeline) -> list[Row]:
    """Each step's number, start and end."""
    busy = timeline.busy
    whole = [(None, int(busy.starts[0]), int(busy.ends[-1]))] if busy.span else []
    if _lack(timeline.capture):
        return whole
    marked = timeline.capture.query("""
        SELECT CAST(id AS INTEGER), CAST(startNs AS INTEGER), CAST(endNs AS INTEGER)
        FROM STEP_TIME WHERE endNs - startNs >= 0 ORDER BY 2
    """)
    return marked or whole


def _rows(timeline: Timeline, windows: Sequence[Row]) -> Iterator[Row]:
    starts, ends = (np.array([window[i] for window in windows], np.int64) for i in (1, 2))
    launches = np.sort(timeline.kernels["start"])
    kernels = np.searchsorted(launches, ends) - np.searchsorted(launches, starts)
    compute = timeline.compute.within(starts, ends)
    working = (timeline.compute | timeline.communication).within(starts, ends)
    busy, elapsed = timeline.busy.within(starts, ends), ends - starts
    figures = np.array(
        [kernels, elapsed, compute, working - compute, busy - working, elapsed - busy]
    )
    for window, row in zip(windows, figures.T.tolist(), strict=True):
        yield (*timeline.place, window[0], *row)


def _outside(timeline: Timeline, windows: Sequence[Row]) -> str | None:
    """The device lags the host, which is where steps are marked."""
    stepped = Intervals.union_of([row[1] for row in windows], [row[2] for row in windows])
    outside, busy = timeline.busy.outside(stepped), timeline.busy.length
    if outside <= busy * _NOTABLY_OUTSIDE:
        return None
    return f"{portion_text(outside, busy)} of the work of {timeline.place} is outside every step"


def _findings(rows: Sequence[Row]) -> Iterator[str]:
    if len({row[2] for row in rows}) > 1:
        _, _, step, _, elapsed, *_ = max(rows, key=lambda row: row[4])
        typical = time_text(median(row[4] for row in rows))
        yield f"The longest step is {step}, at {time_text(elapsed)}; the median is {typical}."


def _advice(rows: Sequence[Row]) -> str:
    totals = Breakdown(*map(sum, zip(*(row[4:] for row in rows), strict=True)))
    return _ADVICE[max(_ADVICE, key=lambda part: getattr(totals, part))]
