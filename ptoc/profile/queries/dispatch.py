"""PyTorch, CANN and device time with each call counted once, and the device's idle gaps.

One host call may launch many tasks, so tasks are summed for each call before anything is joined.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ptoc.profile.answer import Answer, Table, distinct, make_table, portion_text, share, time_text
from ptoc.profile.capture import Capture, Kind, all_of, kernels_lack, text_of
from ptoc.profile.dictionary import NO_ID
from ptoc.profile.queries.collectives import Place
from ptoc.profile.queries.timeline import Breakdown, Timeline, timelines

_TASK = ("connectionId", "startNs", "endNs")
_CALL = (*_TASK, "name")
_NOTABLY_IDLE = 0.10
_MOST_GAPS = 10_000


class _Layer(NamedTuple):
    rank: int | None
    layer: str
    calls: int
    total_ns: int
    mean_ns: int


class _HostCall(NamedTuple):
    rank: int | None
    name: str | None
    calls: int
    pytorch_ns: int | None
    cann_ns: int | None
    tasks: int
    task_ns: int | None


class _Gap(NamedTuple):
    rank: int | None
    device: int
    at_ns: int
    idle_ns: int
    next: str
    launched_late: bool | None


def dispatch(captures: Sequence[Capture], limit: int | None) -> Answer:
    layers = [layer for capture in captures for layer in _layers(capture)]
    calls = [call for capture in captures for call in _calls(capture, limit)]
    parts, gaps = [], []
    for timeline in timelines([c for c in captures if c.timed and not kernels_lack(c)]):
        parts.append((timeline.place, timeline.breakdown))
        gaps += _longest_gaps(timeline, limit or _MOST_GAPS)
    calls.sort(key=lambda call: -(call.task_ns or 0))
    gaps.sort(key=lambda gap: -gap.idle_ns)
    return Answer(
        tables=(
            make_table(
                "layers",
                "Time in each layer, of calls that launched device work",
                _Layer._fields,
                layers,
            ),
            make_table("calls", "Host calls", _HostCall._fields, calls[:limit]),
            _devices_table(parts),
            make_table(
                "gaps",
                "Longest idle gaps (at: from the device's first task)",
                _Gap._fields,
                gaps[:limit],
            ),
        ),
        findings=(*_findings(layers, parts), *_replays(captures)),
        suggestions=tuple(_suggestions(parts)),
        notes=distinct(note for capture in captures for note in _notes(capture)),
    )


def _devices_table(rows: Sequence[tuple[Place, Breakdown]]) -> Table:
    return make_table(
        "devices",
        "Elapsed time on each device",
        (*Place._fields, *Breakdown._fields, "idle_share"),
        ((*place, *parts, share(parts.idle_ns, parts.elapsed_ns)) for place, parts in rows),
    )


def _cann_lack(capture: Capture) -> str | None:
    return capture.lack("CANN_API", *_CALL) or capture.lack("TASK", *_TASK)


def _pytorch_lack(capture: Capture) -> str | None:
    return (
        capture.lack("PYTORCH_API", *_CALL)
        or capture.lack("CONNECTION_IDS", "id", "connectionId")
        or capture.lack("TASK", *_TASK)
    )


def _length(alias: str) -> str:
    """PYTORCH_API holds its times as text."""
    return f"CAST({alias}.endNs AS INTEGER) - CAST({alias}.startNs AS INTEGER)"


def _launched_tasks(capture: Capture) -> str:
    return f"TASK t WHERE {all_of([f't.connectionId != {NO_ID}', capture.on_device('t')])}"


def _layers(capture: Capture) -> Iterator[_Layer]:
    for layer, sql in _layer_queries(capture):
        [(calls, total)] = capture.query(sql)
        total = int(total or 0)
        yield _Layer(capture.rank, layer, calls, total, total // max(calls, 1))


def _layer_queries(capture: Capture) -> Iterator[tuple[str, str]]:
    launches = f"SELECT t.connectionId FROM {_launched_tasks(capture)}"
    if not _pytorch_lack(capture):
        links = f"SELECT id FROM CONNECTION_IDS WHERE connectionId IN ({launches})"
        yield "PyTorch", _totals("p", f"PYTORCH_API p WHERE p.connectionId IN ({links})")
    if not _cann_lack(capture):
        table = capture.table("CANN_API")
        yield "CANN", _totals("a", f"{table} a WHERE a.connectionId IN ({launches})")
    here = capture.on_device("t")
    if capture.has("TASK", "startNs", "endNs"):
        yield "device tasks", _totals("t", f"TASK t WHERE {here}")
    if not kernels_lack(capture):
        joined = "TASK t JOIN COMPUTE_TASK_INFO USING (globalTaskId)"
        yield "device kernels", _totals("t", f"{joined} WHERE {here}")


def _totals(alias: str, source: str) -> str:
    return f"SELECT COUNT(*), SUM({_length(alias)})\nFROM {source}"


def _calls(capture: Capture, limit: int | None) -> list[_HostCall]:
    """By PyTorch operator if the profile links those to the device, and by CANN function if not."""
    if _cann_lack(capture):
        return []
    launches = f"""
        WITH launched AS (
          SELECT t.connectionId, COUNT(*) AS tasks, SUM({_length("t")}) AS task_ns
          FROM {_launched_tasks(capture)} GROUP BY 1
        ), launch AS (
          SELECT connectionId, a.name, COUNT(*) AS calls, SUM({_length("a")}) AS cann_ns,
            tasks, task_ns
          FROM {capture.table("CANN_API")} a JOIN launched USING (connectionId) GROUP BY 1
        )"""
    ranked = f"GROUP BY 1 ORDER BY 6 DESC, 1 LIMIT {limit or -1}"
    by_operator = f"""{launches}, linked AS (
          SELECT id, SUM(cann_ns) AS cann_ns, SUM(tasks) AS tasks, SUM(task_ns) AS task_ns
          FROM (SELECT DISTINCT id, connectionId FROM CONNECTION_IDS)
            JOIN launch USING (connectionId) GROUP BY 1
        )
        SELECT {text_of("p.name")}, COUNT(*),
          SUM({_length("p")}), SUM(cann_ns), SUM(tasks), SUM(task_ns)
        FROM PYTORCH_API p JOIN linked ON linked.id = p.connectionId {ranked}
    """
    by_function = f"""{launches}
        SELECT {text_of("name")}, SUM(calls), NULL, SUM(cann_ns), SUM(tasks), SUM(task_ns)
        FROM launch {ranked}
    """
    rows = [] if _pytorch_lack(capture) else capture.query(by_operator)
    return [_HostCall(capture.rank, *row) for row in rows or capture.query(by_function)]


def _longest_gaps(timeline: Timeline, count: int) -> list[_Gap]:
    """A gap is the host's doing if the launch of what ends it returned after it began."""
    gaps = timeline.busy.gaps()
    longest = np.argsort(gaps.starts - gaps.ends, kind="stable")[:count]
    starts, ends = gaps.starts[longest].tolist(), gaps.ends[longest].tolist()
    following = timeline.kernels[np.isin(timeline.kernels["start"], ends)]
    names = dict.fromkeys(timeline.communication.starts.tolist(), "a collective")
    names |= {call.start: call.kind for call in timeline.collectives}
    names |= {
        int(kernel["start"]): timeline.operators[kernel["label"]].name for kernel in following
    }
    launches = _launch_times(timeline.capture, ends)
    return [
        _Gap(
            *timeline.place,
            start - int(timeline.busy.starts[0]),
            end - start,
            names.get(end, "a copy"),
            launches[end] > start if end in launches else None,
        )
        for start, end in zip(starts, ends, strict=True)
    ]


def _launch_times(capture: Capture, task_starts: Sequence[int]) -> dict[int, int]:
    if _cann_lack(capture) or not task_starts:
        return {}
    rows = capture.query(f"""
        SELECT t.startNs, MAX(CAST(a.endNs AS INTEGER))
        FROM TASK t JOIN {capture.table("CANN_API")} a USING (connectionId)
        WHERE connectionId != {NO_ID} AND t.startNs IN ({", ".join(map(str, task_starts))})
        GROUP BY 1
    """)
    return {start: returned for start, returned in rows if returned is not None}


def _findings(layers: Sequence[_Layer], parts: Sequence[tuple[Place, Breakdown]]) -> Iterator[str]:
    totals: Counter[str] = Counter()
    for layer in layers:
        totals[layer.layer] += layer.total_ns
    if {"PyTorch", "CANN"} <= totals.keys():
        pytorch, cann = totals["PyTorch"], totals["CANN"]
        yield (
            f"Launching takes {time_text(pytorch)} in PyTorch and {time_text(cann)} in CANN: "
            f"{time_text(abs(cann - pytorch))} more in {'CANN' if cann > pytorch else 'PyTorch'}."
        )
    if parts:
        place, part = _idlest(parts)
        idle = portion_text(part.idle_ns, part.elapsed_ns)
        yield f"Between its first task and its last, {place} is idle for {idle}."


def _replays(captures: Sequence[Capture]) -> Iterator[str]:
    counts = [
        capture.query(f"""
            SELECT COUNT(*), COUNT(DISTINCT globalTaskId) FROM TASK t WHERE {capture.on_device("t")}
        """)[0]
        for capture in captures
        if capture.kind is Kind.DATABASE and capture.has("TASK", "globalTaskId")
    ]
    if counts:
        tasks, ids = map(sum, zip(*counts, strict=True))
        verdict = "none was replayed" if tasks == ids else "each replay counts"
        yield f"The {tasks} tasks have {ids} distinct ids: {verdict}."


def _idlest(parts: Sequence[tuple[Place, Breakdown]]) -> tuple[Place, Breakdown]:
    return max(parts, key=lambda item: share(item[1].idle_ns, item[1].elapsed_ns))


def _suggestions(parts: Sequence[tuple[Place, Breakdown]]) -> Iterator[str]:
    if not parts:
        return
    _, part = _idlest(parts)
    if share(part.idle_ns, part.elapsed_ns) >= _NOTABLY_IDLE:
        yield "See what the host does in the longest gaps; graph mode and fusion save launches."
    else:
        yield "The host keeps the device busy: look at the kernels instead."


def _notes(capture: Capture) -> Iterator[str | None]:
    yield from (_pytorch_lack(capture), _cann_lack(capture), kernels_lack(capture))
    if (name := capture.table("CANN_API")) not in (None, "CANN_API"):
        yield f"no table CANN_API: this early schema calls it {name}, which is read instead"
    if not capture.timed:
        yield "idle gaps are unknown, since the profile does not say when its kernels ran"
    if not _cann_lack(capture):
        yield (
            "device tasks overlap, and include waits and a MIX launch's second row; "
            "device kernels count once each"
        )
