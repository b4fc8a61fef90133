"""How the profiler's releases and exports spell the same things."""

import re

NO_ID = 4294967295
"""Stands for "none" in connectionId, contextId and modelId."""

NOT_RECORDED = "N/A"

CORE_NAMES = {
    "cube": ("AI_CORE", "KERNEL_AICORE"),
    "vector": ("AI_VECTOR_CORE", "KERNEL_AIVEC"),
    "mix": ("MIX_AIC", "MIX_AIV", "KERNEL_MIX_AIC", "KERNEL_MIX_AIV"),
    "aicpu": ("AI_CPU", "KERNEL_AICPU"),
}
"""Each kind of core as COMPUTE_TASK_INFO.taskType and TASK.taskType spell it."""

FORMER_NAMES = {
    "CANN_API": ("API",),
    "blockNum": ("blockDim",),
    "mixBlockNum": ("mixBlockDim",),
}
"""The current name comes first: the newest schema has blockNum, and a blockDim that is text."""

_CORE_TIMES = {
    "aicore_time": "aic_total_time",
    "aic_time": "aic_total_time",
    "aiv_time": "aiv_total_time",
}
_UNIT_SCALES = {"us": 1000, "μs": 1000, "kb": 1024}


def core_kind(core: str) -> str | None:
    """A key of CORE_NAMES, for a task type in any chip's spelling."""
    spelling = core.upper().replace(" ", "_")
    return next((kind for kind, names in CORE_NAMES.items() if spelling in names), None)


def metric_of(heading: str) -> tuple[str, float]:
    """A heading's name in TASK_PMU_INFO, and the factor that makes its values ns or bytes."""
    name, unit, *_ = *re.split(r"[][()（）]", heading.casefold()), ""
    name = re.sub(r"[\s_-]+", "_", name.strip())
    return _CORE_TIMES.get(name, name), _UNIT_SCALES.get(unit.strip(), 1)
