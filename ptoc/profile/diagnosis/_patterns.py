"""Known ways to waste a device, each with a bound on what removing it would save."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptoc.profile.answer import time_text
from ptoc.profile.diagnosis._hardware import Hardware
from ptoc.profile.queries.timeline import Mask, Timeline

TINY_NS = 5_000
"""A kernel this short spends most of its time starting and ending."""

_LAYOUT = re.compile(r"transdata|transpose(?!batchmatmul)|permute|asstrided|tensormove", re.I)
_CAST = re.compile(r"(^|_)(aclnn)?cast(_|\d|$)", re.IGNORECASE)
_NAMES_CITED = 3
_ON_CORES = ("cube", "vector", "mix")


class Recommendation(NamedTuple):
    subject: str
    gain_ns: int
    """No more than this can be saved."""
    evidence: str
    action: str


def patterns(timeline: Timeline, hardware: Hardware) -> Iterator[Recommendation]:
    yield from _exposed_time(timeline)
    yield _conversions(
        timeline,
        "layout conversions",
        _LAYOUT,
        "keep tensors contiguous, and in one layout from operator to operator",
    )
    yield _conversions(
        timeline,
        "type conversions",
        _CAST,
        "keep one precision, or fuse casts into their neighbours",
    )
    yield _tiny_kernels(timeline)
    if hardware.is_identified:
        yield _idle_cores(timeline, hardware)


def _exposed_time(timeline: Timeline) -> Iterator[Recommendation]:
    parts, gaps = timeline.breakdown, timeline.busy.gaps()
    longest = int((gaps.ends - gaps.starts).max(initial=0))
    yield Recommendation(
        "idle device",
        parts.idle_ns,
        f"nothing runs in {len(gaps.starts)} gap(s), the longest {time_text(longest)}",
        "remove host synchronization and data loading from the step, or use graph mode; "
        "`ptoc profile dispatch` lists the gaps",
    )
    yield Recommendation(
        "exposed copies",
        parts.exposed_copy_ns,
        f"copies run for {time_text(timeline.copies.length)}, partly with nothing beside them",
        "keep data on the device, or copy it ahead of time on another stream",
    )


def _conversions(
    timeline: Timeline, subject: str, names: re.Pattern[str], action: str
) -> Recommendation:
    chosen = timeline.of_operators([bool(names.search(op.name)) for op in timeline.operators])
    evidence = f"{chosen.sum()} call(s) that only rearrange data: {_heaviest(timeline, chosen)}"
    return Recommendation(subject, timeline.running(chosen).length, evidence, action)


def _tiny_kernels(timeline: Timeline) -> Recommendation:
    """Fused away, a tiny kernel takes the wait for its launch with it. One alone has no partner."""
    chosen = (timeline.durations < TINY_NS) & (len(timeline.kernels) > 1)
    running = timeline.running(chosen)
    waits = int(timeline.busy.gaps_before(running.starts).sum())
    evidence = (
        f"{chosen.sum()} kernel(s) under {time_text(TINY_NS)} run for {time_text(running.length)}, "
        f"after {time_text(waits)} of idle time: {_heaviest(timeline, chosen)}"
    )
    action = "fuse them, or capture them in a graph"
    return Recommendation("tiny kernels", running.length + waits, evidence, action)


def _idle_cores(timeline: Timeline, hardware: Hardware) -> Recommendation:
    """At best, a kernel's time falls in proportion to the cores that it gains."""
    available = [
        hardware.cores(operator.core_kind != "vector") if operator.core_kind in _ON_CORES else 0
        for operator in timeline.operators
    ]
    cores = np.array(available, np.int16)[timeline.kernels["label"]]
    blocks = timeline.kernels["blocks"]
    chosen = (blocks > 0) & (blocks < cores) & (timeline.durations >= TINY_NS)
    gain = (timeline.durations[chosen] * (1 - blocks[chosen] / cores[chosen])).sum()
    evidence = (
        f"{chosen.sum()} kernel(s) have fewer blocks than there are cores "
        f"({hardware.cores(on_cube=True)} cube, {hardware.cores(on_cube=False)} vector): "
        f"{_heaviest(timeline, chosen)}"
    )
    gain = min(int(gain), timeline.running(chosen).length)
    return Recommendation(
        "idle cores", gain, evidence, "split their work into a block for each core"
    )


def _heaviest(timeline: Timeline, chosen: Mask) -> str:
    by_label = np.bincount(timeline.kernels["label"][chosen], timeline.durations[chosen])
    times: Counter[str] = Counter()
    for label in np.flatnonzero(by_label):
        times[timeline.operators[label].name] += int(by_label[label])
    return ", ".join(f"{name} {time_text(time)}" for name, time in times.most_common(_NAMES_CITED))
