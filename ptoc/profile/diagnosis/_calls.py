"""Picks the heavy operators, and reads the work and pipe metrics of a sample of their calls."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ptoc.profile.capture import Capture, info, text_of
from ptoc.profile.diagnosis._work import Work, work_of
from ptoc.profile.dictionary import NOT_RECORDED, metric_of
from ptoc.profile.queries.metrics import METRIC_COLUMNS
from ptoc.profile.queries.timeline import Mask, Operator, Timeline, Times, texts_of
from ptoc.profile.shapes import TENSOR_FIELDS, inputs_and_outputs

MOST_CALLS = 500


@dataclass(frozen=True, eq=False)
class Subject:
    """The calls that get one verdict: an operator's, or those of one of its shapes."""

    name: str
    operator: Operator
    indices: Times
    """Into the timeline's kernels."""


@dataclass(frozen=True)
class Call:
    name: str
    duration: int
    weight: float
    """How many calls this one stands for."""
    blocks: int
    mix_blocks: int
    work: Work
    metrics: dict[str, float]


def heaviest(
    timeline: Timeline, limit: int, by: str = "type", match: Sequence[str] = ()
) -> list[Subject]:
    """`by` is type, name or shape."""
    groups, texts = timeline.kernels["label"], {}
    if by != "type":
        keys = _info_keys(timeline, "name" if by == "name" else "inputShapes")
        texts = texts_of(timeline.capture, np.unique(keys).tolist())
        spellings = {text: index for index, text in enumerate(texts.values())}
        used, positions = np.unique(keys, return_inverse=True)
        variants = np.array([spellings.get(texts.get(key, ""), -1) for key in used.tolist()], int)
        _, groups = np.unique(
            variants[positions] * len(timeline.operators) + groups, return_inverse=True
        )
    chosen = _matching(timeline, match) if match else True
    times = np.bincount(groups, timeline.durations * chosen)

    def subject(group: int) -> Subject:
        indices = np.flatnonzero((groups == group) & chosen)
        operator = timeline.operators[timeline.kernels["label"][indices[0]]]
        if by == "type":
            return Subject(operator.name, operator, indices)
        text = texts.get(int(keys[indices[0]]), NOT_RECORDED).replace('"', "")
        return Subject(text if by == "name" else f"{operator.name} {text}", operator, indices)

    return [subject(group) for group in np.argsort(-times, kind="stable")[:limit] if times[group]]


def _matching(timeline: Timeline, match: Sequence[str]) -> Mask:
    """A type of just this name, in any version; else types, and else names, that hold it."""
    chosen = np.zeros(len(timeline.kernels), bool)
    for part in map(str.lower, match):
        types = [op.name.lower() for op in timeline.operators]
        exact = [re.sub(r"v\d+$", "", name) == part or name == part for name in types]
        of_type = exact if any(exact) else [part in name for name in types]
        if any(of_type):
            chosen |= timeline.of_operators(of_type)
        else:
            keys = _info_keys(timeline, "name")
            names = texts_of(timeline.capture, np.unique(keys).tolist())
            chosen |= np.isin(keys, [key for key, name in names.items() if part in name.lower()])
    return chosen


def _info_keys(timeline: Timeline, column: str) -> Times:
    """Each kernel's value in this column of COMPUTE_TASK_INFO."""
    with timeline.capture.cursor(f"""
        SELECT CAST(COALESCE(c.globalTaskId, -1) AS INTEGER),
          CAST(COALESCE({info(timeline.capture, column)}, -1) AS INTEGER)
        FROM COMPUTE_TASK_INFO c ORDER BY 1
    """) as rows:
        ids, keys = np.fromiter(rows, np.dtype((np.int64, 2))).T
    return np.asarray(keys[np.searchsorted(ids, timeline.kernels["id"])])


def read_calls(timeline: Timeline, subjects: Sequence[Subject]) -> dict[Subject, list[Call]]:
    if not subjects:
        return {}
    samples = {subject: _sample(timeline, subject.indices) for subject in subjects}
    kernels, capture = timeline.kernels, timeline.capture
    _store_ids(capture, {int(kernels["id"][i]) for sample in samples.values() for i in sample})
    details, metrics = _details(capture), _metrics(capture)

    @cache
    def work(op_type: str, *tensors: str | None) -> Work:
        return work_of(op_type, *inputs_and_outputs(tensors))

    def call(name: str, index: int, weight: float) -> Call:
        key, blocks = int(kernels["id"][index]), int(kernels["blocks"][index])
        mix_blocks, tensors = details.get(key, (0, [None] * len(TENSOR_FIELDS)))
        duration = int(timeline.durations[index])
        return Call(name, duration, weight, blocks, mix_blocks, work(name, *tensors), metrics[key])

    return {
        subject: [call(subject.operator.name, *item) for item in sample.items()]
        for subject, sample in samples.items()
    }


def _sample(timeline: Timeline, indices: Times) -> dict[int, float]:
    """Weights by kernel index. Calls are drawn evenly over running time, so long ones are in."""
    indices = indices[timeline.durations[indices] > 0]
    if len(indices) <= MOST_CALLS:
        return dict.fromkeys(indices.tolist(), 1.0)
    # Sorted by length, calls that recur in a fixed rhythm cannot all fall between the draws.
    indices = indices[np.argsort(timeline.durations[indices], kind="stable")]
    running = np.cumsum(timeline.durations[indices])
    stride = running[-1] / MOST_CALLS
    drawn = indices[np.searchsorted(running, (np.arange(MOST_CALLS) + 0.5) * stride)]
    drawn, times = np.unique(drawn, return_counts=True)
    weights = times * stride / timeline.durations[drawn]
    return dict(zip(drawn.tolist(), weights.tolist(), strict=True))


def _store_ids(capture: Capture, ids: set[int]) -> None:
    capture.lookup("CREATE TEMP TABLE IF NOT EXISTS sampled_tasks (id INTEGER PRIMARY KEY)")
    capture.lookup("DELETE FROM sampled_tasks")
    with capture.translating_errors():
        capture.connection.executemany("INSERT INTO sampled_tasks VALUES (?)", zip(ids))


def _details(capture: Capture) -> dict[int, tuple[int, list[str | None]]]:
    tensors = ",\n          ".join(text_of(info(capture, name)) for name in TENSOR_FIELDS)
    rows = capture.query(f"""
        -- sampled_tasks is a temporary table of the heavy operators' globalTaskIds.
        SELECT c.globalTaskId, CAST({info(capture, "mixBlockNum")} AS INTEGER),
          {tensors}
        FROM COMPUTE_TASK_INFO c WHERE c.globalTaskId IN sampled_tasks
    """)
    return {key: (mix_blocks or 0, texts) for key, mix_blocks, *texts in rows}


def _metrics(capture: Capture) -> dict[int, dict[str, float]]:
    """A replayed task repeats its id. Its metrics are averaged, where a join would square them."""
    metrics: dict[int, dict[str, float]] = defaultdict(dict)
    if not capture.has("TASK_PMU_INFO", *METRIC_COLUMNS):
        return metrics
    for key, name, value in capture.query(f"""
        SELECT globalTaskId, {text_of("m.name")}, AVG(m.value)
        FROM TASK_PMU_INFO m WHERE globalTaskId IN sampled_tasks GROUP BY globalTaskId, m.name
    """):
        if value and value > 0 and math.isfinite(value):
            metric, scale = metric_of(str(name))
            metrics[key][metric] = value * scale
    return metrics
