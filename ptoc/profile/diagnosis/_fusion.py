"""Runs of small vector kernels that follow each other on a stream, and could be one kernel."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ptoc.profile.queries.timeline import Timeline

SMALL_NS = 20_000
# After a longer wait, the host has likely done something that needs the first kernel's result.
_LONGEST_GAP_NS = 200_000
_NAMES_CITED = 6


class Run(NamedTuple):
    """Every occurrence of one sequence of operators."""

    kernels: str
    length: int
    runs: int
    time_ns: int
    idle_ns: int
    max_gain_ns: int
    """Fused, a run loses its gaps, and still takes as long as its longest kernel."""


def fusible_runs(timeline: Timeline, limit: int) -> list[Run]:
    kernels = timeline.kernels
    on_vector = [
        op.core_kind == "vector" or op.core.endswith("MIX_AIV") for op in timeline.operators
    ]
    small = timeline.of_operators(on_vector) & (timeline.durations < SMALL_NS)
    order = np.lexsort((kernels["start"], kernels["stream"]))
    streams, small = kernels["stream"][order], small[order]
    pairs = np.flatnonzero(small[:-1] & small[1:] & (streams[:-1] == streams[1:]))
    ends, starts = kernels["end"][order[pairs]], kernels["start"][order[pairs + 1]]
    # A collective or a copy that ends in between is what the second kernel waited for.
    others = (timeline.communication | timeline.copies).ends
    is_direct = np.searchsorted(others, ends, "right") >= np.searchsorted(others, starts, "right")
    pairs = pairs[is_direct & (starts - ends <= _LONGEST_GAP_NS)]
    if not (len(pairs) and timeline.capture.timed):
        return []
    breaks = np.flatnonzero(np.diff(pairs) > 1)
    firsts, lasts = pairs[np.append(0, breaks + 1)], pairs[np.append(breaks, -1)] + 1
    spans = kernels["start"][order[firsts]], kernels["end"][order[lasts]]
    idle = (spans[1] - spans[0] - timeline.busy.within(*spans)).tolist()
    labels, durations = kernels["label"][order], timeline.durations[order]

    totals: dict[bytes, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for first, last, waited in zip(firsts.tolist(), lasts.tolist(), idle, strict=True):
        times = durations[first : last + 1].tolist()
        figures = 1, sum(times), waited, sum(times) - max(times) + waited
        total = totals[labels[first : last + 1].tobytes()]
        total[:] = map(sum, zip(total, figures, strict=True))
    best = sorted(totals.items(), key=lambda item: -item[1][-1])[:limit]
    return [_run(timeline, np.frombuffer(key, labels.dtype).tolist(), total) for key, total in best]


def _run(timeline: Timeline, labels: list[int], total: list[int]) -> Run:
    names = [timeline.operators[label].name for label in labels[:_NAMES_CITED]]
    return Run(" > ".join(names + ["..."] * (len(labels) > _NAMES_CITED)), len(labels), *total)
