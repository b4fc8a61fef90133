"""Collectives: time, bandwidth, the part that compute does not hide, and the slowest rank."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ptoc.profile.answer import (
    Answer,
    Row,
    Table,
    blanked,
    distinct,
    make_table,
    portion_text,
    share,
    time_text,
)
from ptoc.profile.capture import Capture, Kind
from ptoc.profile.dictionary import TABLES
from ptoc.profile.queries.collectives import Collective, Place, collectives_lack, delays_caused
from ptoc.profile.queries.timeline import Breakdown, Timeline, running_of, timelines

_NEED_START_TIMES = ("exposed_ns", "exposed_share", "elapsed_ns", "exposed_comm_ns")

_Key = tuple[str, str | None]
"""A kind of collective, and its group."""


class Tally(NamedTuple):
    """Some collectives of one device."""

    calls: int
    total_ns: int
    running_ns: int
    """As the total, with overlap counted once."""
    exposed_ns: int


def comm(captures: Sequence[Capture], match: Sequence[str], limit: int | None) -> Answer:
    tallies: dict[_Key, list[Tally]] = defaultdict(list)
    calls: dict[Place, list[Collective]] = {}
    parts: dict[Place, Breakdown] = {}
    timed = True
    for timeline in timelines([capture for capture in captures if not collectives_lack(capture)]):
        calls[timeline.place] = [call for call in timeline.collectives if _fits(call, match)]
        parts[timeline.place] = timeline.breakdown
        timed &= timeline.overlap_is_known
        for key, tally in by_kind_and_group(timeline, calls[timeline.place]):
            tallies[key].append(tally)
    delays = delays_caused(calls)
    found = any(calls.values())
    every = [call for own in calls.values() for call in own]
    tables = (
        _collectives_table(tallies, limit),
        _ranks_table(calls, parts, delays),
        _bandwidth_table(every, limit),
    )
    return Answer(
        tables=tables if timed else tuple(blanked(table, _NEED_START_TIMES) for table in tables),
        findings=tuple(_findings(calls, parts, delays, timed)) if found else (),
        suggestions=tuple(_suggestions(parts, delays, timed)) if found else (),
        notes=distinct([*_notes(captures, found, len(calls)), _size_note(every)]),
    )


def by_kind_and_group(
    timeline: Timeline, calls: Sequence[Collective]
) -> Iterator[tuple[_Key, Tally]]:
    groups = defaultdict(list)
    for call in calls:
        groups[call.kind, call.group].append(call)
    for key, own in groups.items():
        running = running_of(own)
        yield key, Tally(len(own), _total(own), running.length, running.outside(timeline.compute))


def _slowest_place(parts: Mapping[Place, Breakdown], delays: Counter[Place]) -> Place:
    """The one that others wait for; failing that, the one with most time outside collectives."""
    return max(parts, key=lambda p: (delays[p], parts[p].elapsed_ns - parts[p].exposed_comm_ns))


def _fits(call: Collective, match: Sequence[str]) -> bool:
    text = f"{call.name} {call.kind} {call.group}".lower()
    return not match or any(part.lower() in text for part in match)


def _collectives_table(tallies: Mapping[_Key, Sequence[Tally]], limit: int | None) -> Table:
    totals = {key: Tally(*map(sum, zip(*each, strict=True))) for key, each in tallies.items()}
    rows = [
        (*key, t.calls, t.total_ns, t.exposed_ns, share(t.exposed_ns, t.total_ns))
        for key, t in sorted(totals.items(), key=lambda item: -item[1].total_ns)
    ]
    return make_table(
        "collectives",
        "Collectives (exposed: while no kernel runs)",
        "name group calls total_ns exposed_ns exposed_share",
        rows[:limit],
    )


def _bandwidth_table(calls: Sequence[Collective], limit: int | None) -> Table:
    """Bytes a nanosecond are GB/s. A call's time includes its wait for the last rank."""
    groups: dict[_Key, list[Collective]] = defaultdict(list)
    for call in calls:
        if call.size and call.end > call.start:
            groups[call.kind, call.group].append(call)

    def row(key: _Key) -> Row:
        own, time = groups[key], _total(groups[key])
        size, sent = sum(call.size or 0 for call in own), list(map(_bytes_sent, own))
        best = max((call.size or 0) / (call.end - call.start) for call in own)
        bus = round(sum(sent) / time, 3) if all(sent) else None
        return *key, len(own), size, round(size / time, 3), round(best, 3), bus

    return make_table(
        "bandwidth",
        "Bandwidth (bus: what each rank has to send)",
        "name group calls total_bytes gb_per_s best_gb_per_s bus_gb_per_s",
        map(row, sorted(groups, key=lambda key: -_total(groups[key]))[:limit]),
    )


def _bytes_sent(call: Collective) -> float:
    """By each rank, at the least; 0 if unknown. A gather or scatter counts one rank's part."""
    if not (call.size and call.ranks and call.ranks > 1):
        return 0
    kind, others = call.kind.lower().replace("_", ""), call.ranks - 1
    factors = {
        "allreduce": 2 * others / call.ranks,
        "allgather": others,
        "reducescatter": others,
        "broadcast": 1,
    }
    return call.size * next((factor for name, factor in factors.items() if name in kind), 0)


def _size_note(calls: Sequence[Collective]) -> str | None:
    if unsized := sum(not call.size for call in calls):
        return (
            f"the bandwidth of {unsized} collective(s) is unknown: it needs the columns count and "
            "dataType, which a timeline and the database have from Level1 on"
        )
    return None


def _ranks_table(
    calls: Mapping[Place, Sequence[Collective]],
    parts: Mapping[Place, Breakdown],
    delays: Counter[Place],
) -> Table:
    slowest = _slowest_place(parts, delays) if len(parts) > 1 else None

    def row(place: Place) -> Row:
        times = parts[place].elapsed_ns, parts[place].compute_ns, _total(calls[place])
        verdict = (delays[place], place == slowest) if slowest else (None, None)
        return (*place, len(calls[place]), *times, parts[place].exposed_comm_ns, *verdict)

    columns = "calls elapsed_ns compute_ns comm_ns exposed_comm_ns kept_waiting_ns slowest"
    return make_table("ranks", "Ranks", f"rank device {columns}", map(row, parts))


def _total(calls: Sequence[Collective]) -> int:
    return sum(call.end - call.start for call in calls)


def _findings(
    calls: Mapping[Place, Sequence[Collective]],
    parts: Mapping[Place, Breakdown],
    delays: Counter[Place],
    timed: bool,
) -> Iterator[str]:
    exposed = sum(part.exposed_comm_ns for part in parts.values())
    elapsed = sum(part.elapsed_ns for part in parts.values())
    if timed:
        yield f"No kernel overlaps communication for {portion_text(exposed, elapsed)} of the run."
    if len(parts) < 2:
        return
    slowest = _slowest_place(parts, delays)
    if delays:
        delay = time_text(delays[slowest])
        yield f"The slowest is {slowest}: it arrives last, and kept others waiting for {delay}."
    else:
        yield f"The slowest is {slowest}: it spends most time outside collectives."
    waiting = max(calls, key=lambda place: _total(calls[place]))
    yield f"Most time in collectives, {time_text(_total(calls[waiting]))}, is spent by {waiting}."


def _suggestions(
    parts: Mapping[Place, Breakdown], delays: Counter[Place], timed: bool
) -> Iterator[str]:
    if delays:
        yield f"Diagnose {_slowest_place(parts, delays)} first: the others' time is partly a wait."
    if not timed:
        return
    if any(part.exposed_comm_ns for part in parts.values()):
        yield "Overlap the most exposed collective with compute, or merge small ones into buckets."
    else:
        yield "Compute hides all communication: look at the kernels instead."


def _notes(captures: Sequence[Capture], found: bool, places: int) -> Iterator[str | None]:
    yield from map(collectives_lack, captures)
    if places and not found:
        setting = TABLES["COMMUNICATION_OP"].setting
        yield f"no such collective is on record; if there was one, collect it with {setting}"
    if found and places == 1:
        yield "the slowest rank needs a directory that holds every rank's profile"
    if found and any(capture.kind is Kind.KERNEL_CSV for capture in captures):
        yield "a CSV names no communication groups; the database (export_type=Db) does"
