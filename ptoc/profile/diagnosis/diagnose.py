"""Where the time goes, what bounds each heavy operator, and what to fix first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from ptoc.profile.answer import (
    Answer,
    Row,
    Table,
    Usages,
    distinct,
    make_table,
    portion_text,
    share,
    time_text,
)
from ptoc.profile.capture import Capture, Kind, kernels_lack, text_of
from ptoc.profile.diagnosis import _verdict as verdicts
from ptoc.profile.diagnosis._calls import MOST_CALLS, Call, Subject, heaviest, read_calls
from ptoc.profile.diagnosis._fusion import SMALL_NS, Run, fusible_runs
from ptoc.profile.diagnosis._hardware import Hardware, hardware_of
from ptoc.profile.diagnosis._patterns import Recommendation, patterns
from ptoc.profile.diagnosis._usage import Rates, rates_of, settled, usages_of
from ptoc.profile.diagnosis._verdict import Verdict
from ptoc.profile.diagnosis._work import NO_SHAPES
from ptoc.profile.dictionary import LEVEL_1, NOT_RECORDED, TABLES, core_kind
from ptoc.profile.queries.collectives import Collective, Place, delays_caused, read_collectives
from ptoc.profile.queries.comm import by_kind_and_group
from ptoc.profile.queries.metrics import METRIC_COLUMNS
from ptoc.profile.queries.timeline import Timeline, Times, timelines
from ptoc.profile.queries.top import Ranking
from ptoc.target.chips import ChipLike

# The chip is judged by this many operators, whichever were asked about.
_WITNESSES = 20
_RUNS_SHOWN = 5
_NAMES_CITED = 3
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
    rates: Rates | None = None
    missing: str | None = None
    """What the profile lacks for its efficiency."""


def diagnose(captures: Sequence[Capture], chip: ChipLike | None, ranking: Ranking) -> Answer:
    """Of the ranking, `by`, `match` and `limit` count. With `match`, only those are advised on."""
    limit = min(ranking.limit or _MOST_OPERATORS, _MOST_OPERATORS)
    usable = [capture for capture in captures if not kernels_lack(capture)]
    if not usable and any(capture.kind is Kind.STATISTICS for capture in captures):
        return _from_totals(captures, ranking.match, limit)
    timeline, choice = _worst_timeline(usable)
    if timeline is None or not timeline.busy.span:
        notes = distinct(map(kernels_lack, captures)) or ("nothing ran on the device",)
        return Answer(tables=(_operators_table([], 0), _recommendations_table([], 0)), notes=notes)
    subjects = heaviest(timeline, limit, ranking.by, ranking.match)
    witnesses = heaviest(timeline, _WITNESSES)
    calls = read_calls(timeline, [*subjects, *witnesses])
    hardware = hardware_of(timeline, [call for each in witnesses for call in calls[each]], chip)
    calls = {each: [settled(call, hardware) for call in calls[each]] for each in subjects}
    operators = [_operator(timeline, each, calls[each], hardware) for each in subjects]
    collectives = [op for op in _collectives(timeline) if _fits(op.name, ranking.match)]
    heavy = sorted([*operators, *collectives], key=lambda op: -op.time_ns)[:limit]
    elapsed = timeline.breakdown.elapsed_ns
    advice, runs = list(map(_recommendation, heavy)), []
    if not ranking.match:
        runs = fusible_runs(timeline, min(limit, _RUNS_SHOWN) if ranking.limit else limit)
        advice += [*patterns(timeline, hardware), *map(_fusion_advice, runs[:1])]
        advice = [item for item in advice if item.gain_ns > timeline.busy.length * _NEGLIGIBLE]
    advice = sorted(advice, key=lambda item: -item.gain_ns)[:limit]
    title = f"Runs of kernels under {SMALL_NS // 1000} us that could be fused"
    return Answer(
        tables=(
            _operators_table(heavy, elapsed),
            _work_table(operators),
            *([] if ranking.match else [_time_table(timeline)]),
            make_table("fusion", title, Run._fields, runs),
            _recommendations_table(advice, elapsed),
        ),
        findings=tuple(
            _match_findings(heavy) if ranking.match else _findings(timeline, heavy, runs)
        ),
        suggestions=tuple(f"{item.subject}: {item.action}." for item in advice[:3]),
        notes=distinct([choice, *_notes(timeline, operators, calls, hardware)])
        if heavy
        else ("no kernel in the profile fits the question",),
        _rooflines={
            f"{op.name} on {op.core}: {op.verdict}": op.usages for op in operators if op.usages
        },
    )


def _fits(name: str, match: Sequence[str]) -> bool:
    return not match or any(part.lower() in name.lower() for part in match)


def identify_chip(captures: Sequence[Capture]) -> str | None:
    timeline, _ = _worst_timeline([capture for capture in captures if not kernels_lack(capture)])
    if timeline is None:
        return None
    calls = read_calls(timeline, heaviest(timeline, _WITNESSES))
    hardware = hardware_of(timeline, [call for each in calls.values() for call in each], None)
    return hardware.chip.name if hardware.chip and hardware.is_identified else None


def _from_totals(captures: Sequence[Capture], match: Sequence[str], limit: int) -> Answer:
    """op_statistic tells only which operators are heavy, and which run on the AI CPU."""
    totals: dict[tuple[str, str], tuple[int, int]] = defaultdict(lambda: (0, 0))
    for capture in (capture for capture in captures if capture.kind is Kind.STATISTICS):
        for name, core, calls, time in capture.query(f"""
            SELECT {text_of("opType")}, {text_of("taskType")}, calls, totalNs
            FROM OP_STATISTIC s WHERE {capture.on_device("s", "OP_STATISTIC")}
        """):
            totals[name, core] = totals[name, core][0] + calls, totals[name, core][1] + time
    heavy = [
        _Heavy(
            name,
            core,
            *figures,
            verdicts.ON_AI_CPU if core_kind(core) == "aicpu" else verdicts.UNMEASURED,
        )
        for (name, core), figures in sorted(totals.items(), key=lambda item: -item[1][1])
        if _fits(name, match)
    ][:limit]
    whole, advice = sum(time for _, time in totals.values()), list(map(_recommendation, heavy))
    return Answer(
        tables=(_operators_table(heavy, whole), _recommendations_table(advice, whole)),
        findings=tuple(f"The heaviest operator is {op.name}." for op in heavy[:1]),
        suggestions=tuple(f"{item.subject}: {item.action}." for item in advice[:3]),
        notes=("shares are of the summed kernel time, since elapsed time is unknown",),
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


def _operator(
    timeline: Timeline, subject: Subject, calls: list[Call], hardware: Hardware
) -> _Heavy:
    operator, chosen = subject.operator, subject.indices
    figures = subject.name, operator.core, len(chosen), timeline.running(chosen).length
    if operator.core_kind == "aicpu":
        return _Heavy(*figures, verdicts.ON_AI_CPU)
    if operator.core.startswith("DSA"):
        return _Heavy(*figures, _host_verdict(timeline, chosen) or verdicts.ON_DSA)
    measured = usages_of(calls, hardware)
    verdict = verdicts.roofline_verdict(measured)
    verdict = verdicts.small_blocks_verdict(calls, measured, verdict) or verdict
    if host := _host_verdict(timeline, chosen):
        verdict = replace(
            host,
            utilization=verdict.utilization,
            efficiency=verdict.efficiency,
            ratio=verdict.ratio,
        )
    missing = _missing(calls, measured) if verdict.efficiency is None else None
    return _Heavy(*figures, verdict, measured, rates_of(calls, hardware), missing)


def _missing(calls: Sequence[Call], measured: Usages) -> str:
    unknown = [call for call in calls if not (call.work.operations_known and call.work.bytes_known)]
    if unknown and not measured.work_is_known:
        return max(unknown, key=lambda call: call.duration * call.weight).work.missing or NO_SHAPES
    if not measured.has_every_pipe:
        return "the pipes' ratio columns, such as aiv_vec_ratio (aic_metrics=PipeUtilization)"
    return "the chip's peak rates (--chip)"


def _host_verdict(timeline: Timeline, chosen: Times) -> Verdict | None:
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


def _fusion_advice(run: Run) -> Recommendation:
    evidence = (
        f"{run.kernels}: {run.length} kernels in a row, {run.runs} time(s), run for "
        f"{time_text(run.time_ns)} with {time_text(run.idle_ns)} idle between them"
    )
    action = "write them as one kernel, if each works on the result of the one before"
    return Recommendation("fusion", run.max_gain_ns, evidence, action)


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


def _work_table(operators: Sequence[_Heavy]) -> Table:
    def row(op: _Heavy, rates: Rates) -> Row:
        return op.name, op.core, rates.kind, *_rounded(*rates[1:-1]), rates.roof

    return make_table(
        "work",
        "Useful work, and its share of the peak",
        ("name", "core", *Rates._fields),
        (row(op, op.rates) for op in operators if op.rates and any(op.rates[1:])),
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


def _findings(timeline: Timeline, heavy: Sequence[_Heavy], runs: Sequence[Run]) -> Iterator[str]:
    elapsed, *times = timeline.breakdown
    time, part = max(zip(times, _PARTS, strict=True))
    if timeline.capture.timed:
        yield f"The largest part of the time is {part}: {portion_text(time, elapsed)}."
    for op in heavy[:1]:
        yield f"The heaviest operator is {op.name}: {op.verdict}."
    for run in runs[:1]:
        yield f"Fusing {run.kernels} would save at most {portion_text(run.max_gain_ns, elapsed)}."


def _match_findings(heavy: Sequence[_Heavy]) -> Iterator[str]:
    for op in heavy[:_NAMES_CITED]:
        yield f"{op.name} takes {time_text(op.time_ns)}: {op.verdict}; {op.verdict.evidence}."


def _notes(
    timeline: Timeline,
    heavy: Sequence[_Heavy],
    calls: dict[Subject, list[Call]],
    hardware: Hardware,
) -> Iterator[str | None]:
    every = list(chain(*calls.values()))
    yield from hardware.notes
    if not any("scalar_ratio" in name for call in every for name in call.metrics):
        lack = timeline.capture.lack("TASK_PMU_INFO", *METRIC_COLUMNS)
        yield lack or f"no pipe times; collect them with {TABLES['TASK_PMU_INFO'].setting}"
    for missing in distinct(op.missing for op in heavy):
        names = distinct(op.name for op in heavy if op.missing == missing)
        more = f" and {len(names) - _NAMES_CITED} more" if len(names) > _NAMES_CITED else ""
        yield f"the efficiency of {', '.join(names[:_NAMES_CITED])}{more} needs {missing}"
    if any(op.rates and (op.rates.memory_share or 0) > 1 for op in heavy):
        yield "data from the L2 cache can take a memory share above 100%; efficiency stops there"
    if any(not call.work.is_certain and call.work.operations_known for call in every):
        yield "sequences are taken at full length, and a grouped matmul with every row in a group"
    if any(subject.operator.core == NOT_RECORDED for subject in calls) or not any(
        call.work.missing != NO_SHAPES or call.blocks > 0 for call in every
    ):
        yield f"operator types, shapes and block counts are missing; collect them with {LEVEL_1}"
    if any(call.weight != 1 for call in every):
        yield f"metrics are from a sample of {MOST_CALLS} calls, where an operator has more"
