"""Where the time goes, what bounds each heavy operator, and what to fix first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ptoc.profile.answer import (
    Answer,
    Table,
    Usages,
    distinct,
    make_table,
    portion_text,
    share,
    time_text,
)
from ptoc.profile.capture import Capture, kernels_lack
from ptoc.profile.diagnosis import _verdict as verdicts
from ptoc.profile.diagnosis._calls import METRIC_COLUMNS, MOST_CALLS, Call, read_calls
from ptoc.profile.diagnosis._hardware import Hardware, hardware_of
from ptoc.profile.diagnosis._patterns import Recommendation, patterns
from ptoc.profile.diagnosis._usage import usages_of
from ptoc.profile.diagnosis._verdict import Verdict
from ptoc.profile.dictionary import LEVEL_1, NOT_RECORDED, TABLES
from ptoc.profile.queries.collectives import Collective, Place, delays_caused, read_collectives
from ptoc.profile.queries.comm import by_kind_and_group
from ptoc.profile.queries.timeline import Mask, Timeline, timelines
from ptoc.target.chips import ChipLike

_MOST_OPERATORS = 100
# A smaller share of the busy time is not worth a recommendation.
_NEGLIGIBLE = 0.005
# A kernel that runs for longer than this gives the host time to launch the next.
_LAUNCH_NS = 50_000
_PARTS = ("compute", "exposed communication", "exposed copies", "idle")


@dataclass(frozen=True)
class _Heavy:
    name: str
    core: str
    calls: int
    time_ns: int
    verdict: Verdict
    usages: Usages | None = None


def diagnose(captures: Sequence[Capture], chip: ChipLike | None, limit: int | None) -> Answer:
    usable = [capture for capture in captures if not kernels_lack(capture)]
    timeline, choice = _worst_timeline(usable)
    if timeline is None or not timeline.busy.span:
        notes = distinct(map(kernels_lack, captures)) or ("nothing ran on the device",)
        return Answer(tables=(_operators_table([], 0), _recommendations_table([], 0)), notes=notes)
    limit = min(limit or _MOST_OPERATORS, _MOST_OPERATORS)
    calls = read_calls(timeline, _heaviest_labels(timeline, limit))
    hardware = hardware_of(timeline, chain(*calls.values()), chip)
    operators = [_operator(timeline, label, calls[label], hardware) for label in calls]
    heavy = sorted([*operators, *_collectives(timeline)], key=lambda op: -op.time_ns)[:limit]
    elapsed = timeline.breakdown.elapsed_ns
    advice = [*map(_recommendation, heavy), *patterns(timeline, hardware)]
    advice = [item for item in advice if item.gain_ns > timeline.busy.length * _NEGLIGIBLE]
    advice = sorted(advice, key=lambda item: -item.gain_ns)[:limit]
    return Answer(
        tables=(
            _operators_table(heavy, elapsed),
            _time_table(timeline),
            _recommendations_table(advice, elapsed),
        ),
        findings=tuple(_findings(timeline, heavy)),
        suggestions=tuple(f"{item.subject}: {item.action}." for item in advice[:3]),
        notes=distinct([choice, *_notes(timeline, heavy, calls, hardware)]),
        _rooflines={f"{op.name} on {op.core}": op.usages for op in heavy if op.usages},
    )


def _worst_timeline(captures: Sequence[Capture]) -> tuple[Timeline | None, str | None]:
    """Of the device that the others wait for; failing that, of the one that computes longest."""
    calls: dict[Place, list[Collective]] = defaultdict(list)
    for capture in captures:
        for call in read_collectives(capture):
            calls[Place(capture.rank, call.device)].append(call)
    delays = delays_caused(calls)
    count = sum(1 if c.device is not None else max(len(c.devices), 1) for c in captures)
    if delays:
        [(slowest, _)] = delays.most_common(1)
        captures = [capture for capture in captures if capture.rank == slowest.rank]
    worst = max(
        timelines(captures), key=lambda t: (delays[t.place], t.compute.length), default=None
    )
    if worst is None or count < 2:
        return worst, None
    why = "the others wait for it" if delays else "it computes longest"
    return (
        worst,
        f"of {count} devices this is {worst.place}, since {why}; --rank and --device choose",
    )


def _heaviest_labels(timeline: Timeline, limit: int) -> list[int]:
    times = np.bincount(timeline.kernels["label"], timeline.durations)
    return [int(label) for label in np.argsort(-times, kind="stable")[:limit] if times[label]]


def _operator(timeline: Timeline, label: int, calls: list[Call], hardware: Hardware) -> _Heavy:
    operator = timeline.operators[label]
    chosen = timeline.kernels["label"] == label
    figures = *operator, int(chosen.sum()), timeline.running(chosen).length
    if operator.core_kind == "aicpu":
        return _Heavy(*figures, verdicts.ON_AI_CPU)
    if operator.core.startswith("DSA"):
        return _Heavy(*figures, _host_verdict(timeline, chosen) or verdicts.ON_DSA)
    measured = usages_of(operator, calls, hardware)
    verdict = _host_verdict(timeline, chosen) or verdicts.roofline_verdict(measured)
    return _Heavy(*figures, verdict, measured)


def _host_verdict(timeline: Timeline, chosen: Mask) -> Verdict | None:
    """Host bound, if most of its time is in short calls that the device waited longer for."""
    durations = timeline.durations[chosen]
    waits = timeline.busy.gaps_before(timeline.kernels["start"][chosen])
    starved = (durations < _LAUNCH_NS) & (waits > durations)
    if 2 * durations[starved].sum() <= durations.sum():
        return None
    evidence = f"the device is idle for {time_text(int(waits.sum()))} before its calls"
    remedies = ("launch it less often: fuse it, or use graph mode",)
    return Verdict(verdicts.HOST, None, evidence, remedies, 1 + waits.sum() / durations.sum())


def _collectives(timeline: Timeline) -> Iterator[_Heavy]:
    """Only the part that no kernel overlaps can be gained."""
    ungrouped = [call._replace(group=None) for call in timeline.collectives]
    for (kind, _), tally in by_kind_and_group(timeline, ungrouped):
        time, exposed = tally.running_ns, tally.exposed_ns
        evidence = f"no kernel runs during {portion_text(exposed, time)} of it"
        if not timeline.overlap_is_known:
            evidence = "how much of it kernels overlap is unknown"
        remedies = ("overlap it with compute", "see `ptoc profile comm` for a rank that is late")
        verdict = Verdict(verdicts.COMMUNICATION, None, evidence, remedies, exposed / (time or 1))
        yield _Heavy(kind, "HCCL", tally.calls, time, verdict)


def _recommendation(op: _Heavy) -> Recommendation:
    verdict = op.verdict
    evidence = f"{time_text(op.time_ns)} in {op.calls} call(s); {verdict}; {verdict.evidence}"
    gain = round(op.time_ns * verdict.avoidable)
    return Recommendation(op.name, gain, evidence, "; ".join(verdict.remedies))


def _rounded(*shares: float | None) -> list[float | None]:
    return [None if value is None else round(value, 4) for value in shares]


def _operators_table(heavy: Sequence[_Heavy], elapsed: int) -> Table:
    rows = (
        (
            *(op.name, op.core, op.calls, op.time_ns, share(op.time_ns, elapsed)),
            *(op.verdict.bound, op.verdict.cause),
            *_rounded(op.verdict.utilization, op.verdict.efficiency, op.verdict.ratio),
        )
        for op in heavy
    )
    columns = "name core calls time_ns share class cause utilization efficiency ratio"
    return make_table(
        "operators", "Heavy operators (utilization = efficiency x ratio)", columns, rows
    )


def _time_table(timeline: Timeline) -> Table:
    elapsed, *times = timeline.breakdown
    rows = ((part, time, share(time, elapsed)) for part, time in zip(_PARTS, times, strict=True))
    title = f"Where {time_text(elapsed)} go"
    return make_table("time", title, "part time_ns share", rows if timeline.capture.timed else ())


def _recommendations_table(advice: Sequence[Recommendation], elapsed: int) -> Table:
    return make_table(
        "recommendations",
        "Recommendations (gains are upper bounds, and do not add up)",
        "priority subject max_gain_ns max_gain_share evidence action",
        (
            (priority, subject, gain, share(gain, elapsed), evidence, action)
            for priority, (subject, gain, evidence, action) in enumerate(advice, start=1)
        ),
    )


def _findings(timeline: Timeline, heavy: Sequence[_Heavy]) -> Iterator[str]:
    elapsed, *times = timeline.breakdown
    time, part = max(zip(times, _PARTS, strict=True))
    if timeline.capture.timed:
        yield f"The largest part of the time is {part}: {portion_text(time, elapsed)}."
    for op in heavy[:1]:
        yield f"The heaviest operator is {op.name}: {op.verdict}."


def _notes(
    timeline: Timeline, heavy: Sequence[_Heavy], calls: dict[int, list[Call]], hardware: Hardware
) -> Iterator[str | None]:
    every = list(chain(*calls.values()))
    yield hardware.note
    if not any("scalar_ratio" in name for call in every for name in call.metrics):
        lack = timeline.capture.lack("TASK_PMU_INFO", *METRIC_COLUMNS)
        yield lack or f"no pipe times; collect them with {TABLES['TASK_PMU_INFO'].setting}"
    if any(verdicts.EFFICIENCY_UNKNOWN in (op.verdict.cause or "") for op in heavy):
        yield "efficiency needs the work done: `msprof op` counts a kernel's bytes and operations"
    if any(timeline.operators[label].core == NOT_RECORDED for label in calls) or not any(
        call.inputs or call.blocks > 0 for call in every
    ):
        yield f"operator types, shapes and block counts are missing; collect them with {LEVEL_1}"
    if any(call.weight != 1 for call in every):
        yield f"metrics are from a sample of {MOST_CALLS} calls, where an operator has more"
