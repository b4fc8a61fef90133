"""The matrix products in a profile, for the matmul planner."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ptoc.profile.answer import Row
from ptoc.profile.capture import Capture, info, kernels_lack, recorded_or, text_of
from ptoc.profile.shapes import (
    TENSOR_FIELDS,
    MatmulShape,
    Tensor,
    inputs_and_outputs,
    is_matmul,
    matmul_of,
)

S = TypeVar("S", bound=MatmulShape)


def matmuls(captures: Sequence[Capture]) -> tuple[MatmulShape, ...]:
    return totals(captures, lambda name, *tensors: matmul_of(*tensors) if is_matmul(name) else None)


def totals(
    captures: Sequence[Capture], shape_of: Callable[[str, list[Tensor], list[Tensor]], S | None]
) -> tuple[S, ...]:
    """Each shape with its calls and their time, the heaviest first."""
    calls: Counter[S] = Counter()
    times: Counter[S] = Counter()
    for capture in captures:
        for op_type, *tensors, count, total_ns in _kernels_by_shape(capture):
            if shape := shape_of(op_type or "", *inputs_and_outputs(tensors)):
                calls[shape] += count
                times[shape] += int(total_ns or 0)
    return tuple(
        replace(shape, calls=calls[shape], total_ns=ns) for shape, ns in times.most_common()
    )


def _kernels_by_shape(capture: Capture) -> list[Row]:
    if kernels_lack(capture):
        return []
    op_type = recorded_or(text_of(info(capture, "opType")), text_of("c.name"))
    tensors = [info(capture, name) for name in TENSOR_FIELDS]
    return capture.query(f"""
        SELECT {op_type}, {", ".join(map(text_of, tensors))}, COUNT(*), SUM(t.endNs - t.startNs)
        FROM TASK t JOIN COMPUTE_TASK_INFO c USING (globalTaskId) WHERE {capture.on_device("t")}
        GROUP BY c.name, {info(capture, "opType")}, {", ".join(tensors)}
    """)
