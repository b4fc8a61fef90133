"""Shapes and pipe metrics for the calls of heavy operators, or for a sample of many calls."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ptoc.profile.capture import Capture, info, text_of
from ptoc.profile.dictionary import metric_of
from ptoc.profile.queries.timeline import Timeline
from ptoc.profile.shapes import TENSOR_FIELDS, Tensor, inputs_and_outputs

MOST_CALLS = 500
METRIC_COLUMNS = ("globalTaskId", "name", "value")


@dataclass(frozen=True)
class Call:
    duration: int
    weight: float
    """How many calls this one stands for."""
    blocks: int
    mix_blocks: int
    inputs: list[Tensor]
    outputs: list[Tensor]
    metrics: dict[str, float]


def read_calls(timeline: Timeline, labels: Sequence[int]) -> dict[int, list[Call]]:
    """The calls of each of these operators."""
    if not labels:
        return {}
    samples = {label: _sample(timeline, label) for label in labels}
    kernels, capture = timeline.kernels, timeline.capture
    _store_ids(capture, {int(kernels["id"][i]) for sample in samples.values() for i in sample})
    details, metrics = _details(capture), _metrics(capture)

    def call(index: int, weight: float) -> Call:
        key, blocks = int(kernels["id"][index]), int(kernels["blocks"][index])
        mix_blocks, inputs, outputs = details.get(key, (0, [], []))
        duration = int(timeline.durations[index])
        return Call(duration, weight, blocks, mix_blocks, inputs, outputs, metrics[key])

    return {label: [call(*item) for item in sample.items()] for label, sample in samples.items()}


def _sample(timeline: Timeline, label: int) -> dict[int, float]:
    """Weights by kernel index. Calls are drawn evenly over running time, so long ones are in."""
    indices = np.flatnonzero((timeline.kernels["label"] == label) & (timeline.durations > 0))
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


def _details(capture: Capture) -> dict[int, tuple[int, list[Tensor], list[Tensor]]]:
    tensors = ",\n          ".join(text_of(info(capture, name)) for name in TENSOR_FIELDS)
    rows = capture.query(f"""
        -- sampled_tasks is a temporary table of the heavy operators' globalTaskIds.
        SELECT c.globalTaskId, CAST({info(capture, "mixBlockNum")} AS INTEGER),
          {tensors}
        FROM COMPUTE_TASK_INFO c WHERE c.globalTaskId IN sampled_tasks
    """)
    return {key: (mix_blocks or 0, *inputs_and_outputs(texts)) for key, mix_blocks, *texts in rows}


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
