"""What one device did, and when, as arrays: a profile may hold millions of tasks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ptoc.profile.capture import Capture, all_of, info, kernels_lack, task
from ptoc.profile.dictionary import NOT_RECORDED, core_kind
from ptoc.profile.queries.collectives import Collective, Place, read_collectives

Times = NDArray[np.int64]


@dataclass(frozen=True)
class Intervals:
    """Sorted, disjoint and not empty."""

    starts: Times
    ends: Times

    @classmethod
    def union_of(cls, starts: ArrayLike, ends: ArrayLike) -> "Intervals":
        starts, ends = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
        lasting = ends > starts
        # Sorted apart, the n-th end precedes the next start just where nothing is running.
        starts, ends = np.sort(starts[lasting]), np.sort(ends[lasting])
        breaks = starts[1:] > ends[:-1]
        return cls(
            np.append(starts[:1], starts[1:][breaks]), np.append(ends[:-1][breaks], ends[-1:])
        )

    def __or__(self, other: "Intervals") -> "Intervals":
        if not len(other.starts):
            return self
        return self.union_of(np.append(self.starts, other.starts), np.append(self.ends, other.ends))

    @property
    def length(self) -> int:
        return int((self.ends - self.starts).sum())

    @property
    def span(self) -> int:
        """From the first start to the last end."""
        return int(self.ends[-1] - self.starts[0]) if len(self.starts) else 0

    def gaps(self) -> "Intervals":
        return Intervals(self.ends[:-1], self.starts[1:])

    def within(self, starts: ArrayLike, ends: ArrayLike) -> Times:
        """For each window, how much of it these intervals cover."""
        before_start, before_end = self._covered_before(np.array([starts, ends], np.int64))
        return np.asarray(before_end - before_start)

    def outside(self, other: "Intervals") -> int:
        """The length of the part that `other` does not cover."""
        return self.length - int(other.within(self.starts, self.ends).sum())

    def gaps_before(self, times: Times) -> Times:
        """For each time, the length of the gap that ends just then; 0 if none does."""
        if not len(self.starts):
            return np.zeros_like(times)
        lengths = np.append(0, self.starts[1:] - self.ends[:-1])
        index = np.searchsorted(self.starts, times).clip(max=len(lengths) - 1)
        return np.where(self.starts[index] == times, lengths[index], 0)

    def _covered_before(self, times: Times) -> Times:
        if not len(self.starts):
            return np.zeros_like(times)
        covered = np.cumsum(self.ends - self.starts)
        index = (np.searchsorted(self.starts, times, side="right") - 1).clip(min=0)
        ends = self.ends[index]
        return np.asarray(covered[index] - (ends - np.clip(times, self.starts[index], ends)))


Kernels = NDArray[Any]
Mask = NDArray[np.bool_]

_WIDE, _NARROW = ("id", "start", "end", "label", "core"), ("blocks", "stream")
_ROW = np.dtype([*((name, np.int64) for name in _WIDE), *((name, np.int32) for name in _NARROW)])
_IDS_PER_QUERY = 5000
# Newer releases run collectives through kernels on the AI CPU or the vector cores.
_COMMUNICATES = re.compile(r"^(hcom_|hccl|communication$)|AicpuKernel", re.IGNORECASE)


class Operator(NamedTuple):
    """Kernels of one type, or of one name if types were not recorded, on one kind of core."""

    name: str
    core: str

    @property
    def core_kind(self) -> str | None:
        return core_kind(self.core)


class Breakdown(NamedTuple):
    """Elapsed time. The last four add up to the first."""

    elapsed_ns: int
    compute_ns: int
    exposed_comm_ns: int
    exposed_copy_ns: int
    idle_ns: int


@dataclass(frozen=True)
class Timeline:
    capture: Capture
    place: Place
    kernels: Kernels
    """With the fields of `_ROW`. A kernel's `label` is an index into `operators`."""
    operators: list[Operator]
    collectives: list[Collective]
    communication: Intervals
    copies: Intervals

    @property
    def overlap_is_known(self) -> bool:
        """False if several tasks were laid end to end, for want of their start times."""
        return self.capture.timed or len(self.kernels) + len(self.collectives) < 2

    @cached_property
    def durations(self) -> Times:
        return np.asarray(self.kernels["end"] - self.kernels["start"])

    @cached_property
    def compute(self) -> Intervals:
        return self.running(np.ones(len(self.kernels), bool))

    @cached_property
    def busy(self) -> Intervals:
        return self.compute | self.communication | self.copies

    @cached_property
    def breakdown(self) -> Breakdown:
        compute, busy = self.compute.length, self.busy.length
        exposed = self.communication.outside(self.compute)
        elapsed = self.busy.span
        return Breakdown(elapsed, compute, exposed, busy - compute - exposed, elapsed - busy)

    def running(self, chosen: Mask | Times) -> Intervals:
        """When any of the chosen kernels runs."""
        return Intervals.union_of(self.kernels["start"][chosen], self.kernels["end"][chosen])

    def of_operators(self, chosen: Sequence[bool]) -> Mask:
        """Which kernels belong to the chosen operators."""
        return np.asarray(np.array(chosen, bool)[self.kernels["label"]])


def timelines(captures: Sequence[Capture]) -> Iterator[Timeline]:
    """One for each device of each rank."""
    for capture in captures:
        collectives = read_collectives(capture)
        devices = {*capture.devices, *(call.device for call in collectives)} or {0}
        for device in sorted(devices):
            if capture.device in (None, device):
                own = [call for call in collectives if call.device == device]
                yield _read_timeline(capture, device, own)


def running_of(calls: Sequence[Collective]) -> Intervals:
    """When any of these collectives runs."""
    return Intervals.union_of([call.start for call in calls], [call.end for call in calls])


def _read_timeline(capture: Capture, device: int, collectives: list[Collective]) -> Timeline:
    here = "TRUE" if capture.devices in ((), (device,)) else f"t.deviceId = {device}"
    kernels = _read_kernels(capture, here)
    operators = _label(capture, kernels)
    communication = running_of(collectives)
    communicates = np.array([any(map(_COMMUNICATES.search, op)) for op in operators], bool)
    if communicates.any():
        chosen = communicates[kernels["label"]]
        communication |= Intervals.union_of(kernels["start"][chosen], kernels["end"][chosen])
        kernels = kernels[~chosen]
    place, copies = Place(capture.rank, device), _read_copies(capture, here)
    return Timeline(capture, place, kernels, operators, collectives, communication, copies)


def _read_kernels(capture: Capture, here: str) -> Kernels:
    if kernels_lack(capture):
        return np.zeros(0, _ROW)
    unrecorded = capture.lookup(f"SELECT id FROM STRING_IDS WHERE value = '{NOT_RECORDED}'")
    ids = ", ".join(str(key) for (key,) in unrecorded)

    def first_recorded(key: str, fallback: str) -> str:
        """Two arguments of COALESCE."""
        return f"CASE WHEN {key} NOT IN ({ids}) THEN {key} END, {fallback}"

    fields = (
        "t.globalTaskId",
        "t.startNs",
        "t.endNs",
        first_recorded(info(capture, "opType"), "c.name"),
        first_recorded(info(capture, "taskType"), task(capture, "taskType")),
        f"{info(capture, 'blockNum')} % {2**31}",
        f"{task(capture, 'streamId')} % {2**31}",
    )
    columns = ",\n          ".join(
        f"CAST(COALESCE({sql}, -1) AS INTEGER) AS {name}_"
        for sql, name in zip(fields, _ROW.names or (), strict=True)
    )
    with capture.cursor(f"""
        SELECT {columns}
        FROM TASK t JOIN COMPUTE_TASK_INFO c USING (globalTaskId)
        WHERE {all_of([here, "t.endNs - t.startNs >= 0"])}
    """) as rows:
        return np.fromiter(rows, _ROW)


def _label(capture: Capture, kernels: Kernels) -> list[Operator]:
    """Turns each kernel's `label` from a key of STRING_IDS into an index of the operators."""
    names, cores = np.unique(kernels["label"]), np.unique(kernels["core"])
    pairs = np.searchsorted(names, kernels["label"]) * len(cores)
    pairs += np.searchsorted(cores, kernels["core"])
    used = np.unique(pairs)
    texts = texts_of(capture, [*names.tolist(), *cores.tolist()])
    indices: dict[Operator, int] = {}
    labels = []
    for pair in used.tolist():
        name, core = divmod(pair, len(cores))
        operator = Operator(texts.get(names[name], "?"), texts.get(cores[core], NOT_RECORDED))
        labels.append(indices.setdefault(operator, len(indices)))
    kernels["label"] = np.array(labels, np.int64)[np.searchsorted(used, pairs)]
    return list(indices)


def texts_of(capture: Capture, keys: Sequence[int]) -> dict[int, str]:
    texts: dict[int, str] = {}
    for first in range(0, len(keys), _IDS_PER_QUERY):
        ids = ", ".join(map(str, keys[first : first + _IDS_PER_QUERY]))
        rows = capture.lookup(f"SELECT id, value FROM STRING_IDS WHERE id IN ({ids})")
        texts |= {key: str(text) for key, text in rows}
    return texts


def _read_copies(capture: Capture, here: str) -> Intervals:
    """Waits are not work, so of the other tasks only copies count. Chips spell them differently."""
    if not capture.has("TASK", "taskType", "startNs", "endNs"):
        return Intervals.union_of([], [])
    types = "SELECT id FROM STRING_IDS WHERE value LIKE 'mem%cpy%' OR value LIKE 'sdma%'"
    with capture.cursor(f"""
        SELECT CAST(t.startNs AS INTEGER), CAST(t.endNs AS INTEGER) FROM TASK t
        WHERE {all_of([here, f"t.taskType IN ({types})", "t.endNs - t.startNs > 0"])}
    """) as rows:
        spans = np.fromiter(rows, np.dtype((np.int64, 2)))
    return Intervals.union_of(spans[:, 0], spans[:, 1])
