"""What got faster or slower between two captures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptoc.profile.answer import Answer, Row, Table, distinct, make_table, share, time_text
from ptoc.profile.capture import Capture, Kind, kernels_lack
from ptoc.profile.queries import core_trace
from ptoc.profile.queries.timeline import Breakdown, timelines
from ptoc.profile.queries.top import Ranking, kernel_groups

_NOISE = 0.02
"""A call that changes by less than this share is neither faster nor slower."""

_Figures = Mapping[str | None, tuple[int, int]]
"""Calls and time, by name."""


class _Change(NamedTuple):
    name: str | None
    calls_before: int
    calls_after: int
    time_before: int
    time_after: int
    time_change: int
    per_call_change: float | None
    verdict: str


def compare(before: Sequence[Capture], after: Sequence[Capture], ranking: Ranking) -> Answer:
    old, new = (_kernels(captures, replace(ranking, limit=None)) for captures in (before, after))
    changes = _changes(old, new)
    totals = [sum(time for _, time in side.values()) for side in (old, new)]
    parts = [("kernels, summed", *totals)]
    if all(capture.timed for capture in (*before, *after)):
        names = (field.removesuffix("_ns").replace("_", " ") for field in Breakdown._fields)
        parts += zip(names, _longest(before), _longest(after), strict=True)
    with_calls = [each for each in (*before, *after) if each.kind is not Kind.STATISTICS]
    return Answer(
        tables=(_changes_table(changes[: ranking.limit], "ns"), _totals_table(parts, "ns")),
        findings=tuple(_findings(changes, *totals)),
        notes=distinct([*map(kernels_lack, with_calls), *_notes(before, after, changes)]),
    )


def compare_traces(before: Capture, after: Capture, ranking: Ranking) -> Answer:
    def instructions(capture: Capture) -> _Figures:
        rows = core_trace.top(capture, replace(ranking, limit=None)).table().rows
        return {name: (calls, cycles or 0) for name, _, calls, cycles in rows}

    def totals(capture: Capture) -> Row:
        return capture.query("""
            SELECT IFNULL(SUM(calls), 0), IFNULL(SUM(cycles * (name = 'VF')), 0),
              IFNULL(MAX(tick) - MIN(tick), 0)
            FROM CORE_EVENT
        """)[0]

    changes = _changes(instructions(before), instructions(after))[: ranking.limit]
    names = ("instructions", "vector function cycles", "ticks")
    parts = list(zip(names, totals(before), totals(after), strict=True))
    return Answer(tables=(_changes_table(changes, "cycles"), _totals_table(parts, "count")))


def _kernels(captures: Sequence[Capture], ranking: Ranking) -> _Figures:
    groups, _ = kernel_groups(captures, ranking)
    return {group.name: (group.calls, group.total_ns) for group in groups}


def _longest(captures: Sequence[Capture]) -> Breakdown:
    """The job is as slow as its slowest device."""
    parts = (timeline.breakdown for timeline in timelines(captures))
    return max(parts, default=Breakdown(0, 0, 0, 0, 0))


def _changes(old: _Figures, new: _Figures) -> list[_Change]:
    """The largest in time first, and among equals the largest in calls."""
    changes = []
    for name in {**old, **new}:
        (calls, time), (new_calls, new_time) = old.get(name, (0, 0)), new.get(name, (0, 0))
        comparable = calls and new_calls and time
        per_call = round(new_time / new_calls / (time / calls) - 1, 6) if comparable else None
        verdict = _verdict(calls, new_calls, per_call)
        changes.append(
            _Change(name, calls, new_calls, time, new_time, new_time - time, per_call, verdict)
        )
    return sorted(
        changes,
        key=lambda c: (-abs(c.time_change), -abs(c.calls_after - c.calls_before), c.name or ""),
    )


def _verdict(calls: int, new_calls: int, per_call: float | None) -> str:
    """By the time of one call, since the captures may differ in length."""
    if not (calls and new_calls):
        return "gone" if calls else "new"
    if per_call is not None and abs(per_call) >= _NOISE:
        return "slower" if per_call > 0 else "faster"
    return "same" if calls == new_calls else "more calls" if new_calls > calls else "fewer calls"


def _changes_table(changes: Sequence[_Change], unit: str) -> Table:
    times = f"before_{unit} after_{unit} change_{unit}"
    columns = f"name calls_before calls_after {times} per_call_change verdict"
    return make_table("changes", "Largest changes", columns, changes)


def _totals_table(parts: Sequence[Row], unit: str) -> Table:
    rows = ((part, old, new, share(new - old, old) if old else None) for part, old, new in parts)
    return make_table("totals", "Totals", f"part before_{unit} after_{unit} change", rows)


def _findings(changes: Sequence[_Change], old: int, new: int) -> Iterator[str]:
    yield f"Kernel time went from {time_text(old)} to {time_text(new)}."
    for verdict in ("faster", "slower"):
        if change := next((change for change in changes if change.verdict == verdict), None):
            per_call = f"{change.per_call_change:+.1%} a call"
            yield f"The largest kernel that got {verdict} is {change.name}: {per_call}."


def _notes(
    before: Sequence[Capture], after: Sequence[Capture], changes: Sequence[_Change]
) -> Iterator[str]:
    if len(before) != len(after):
        yield f"times are summed over {len(before)} rank(s) before and {len(after)} after"
    unmatched = sum(change.verdict in ("new", "gone") for change in changes)
    if 2 * unmatched > len(changes):
        yield "most names are in only one capture; if they hold instance numbers, try --by type"
