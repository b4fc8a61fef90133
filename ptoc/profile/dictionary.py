"""The profiler's tables and fields, their spellings, and the settings that collect them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

NO_ID = 4294967295
"""Stands for "none" in connectionId, contextId and modelId."""

NOT_RECORDED = "N/A"

CORE_NAMES = {
    "cube": ("AI_CORE", "KERNEL_AICORE"),
    "vector": ("AI_VECTOR_CORE", "KERNEL_AIVEC", "KERNEL_SIMT"),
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


LEVEL_1 = "profiler_level=ProfilerLevel.Level1, or msprof --task-time=l1"
_DEVICE = "activities=[ProfilerActivity.NPU], or msprof --task-time=on"
_HOST = "activities=[ProfilerActivity.CPU] and export_type=Db in torch_npu.profiler"
_HCCL = "profiler_level=ProfilerLevel.Level1, or msprof --hccl=on, in a job on several devices"
_ALLOCATOR = "profile_memory=True in torch_npu.profiler"
_DEVICE_MEMORY = "profile_memory=True, or msprof --sys-hardware-mem=on"
_PIPES = (
    "aic_metrics=AiCMetrics.PipeUtilization at Level1, "
    "or msprof --ai-core=on --aic-metrics=PipeUtilization"
)
_ALWAYS = "a current CANN release"

_SPAN = {"startNs": "start, in ns since the epoch", "endNs": "end, in ns since the epoch"}
_SAMPLE = {"deviceId": "the device", "timestampNs": "when the sample was taken"}
_THREAD = {"globalTid": "process id in the high 32 bits, thread id in the low"}
_ENUM = {"id": "the number that other tables hold", "name": "its meaning"}


@dataclass(frozen=True)
class Documented:
    meaning: str
    setting: str
    fields: Mapping[str, str]
    """A meaning that starts with `text:` is a key of STRING_IDS."""


def _tensor_fields(side: str) -> dict[str, str]:
    return {
        f"{side}Formats": f"text: layout of each {side}, such as ND or FRACTAL_NZ",
        f"{side}DataTypes": f"text: element type of each {side}",
        f"{side}Shapes": f"text: {side} shapes, with ; between tensors and , between sizes",
    }


def _pool_fields(moment: str) -> dict[str, str]:
    return {
        f"{moment}Total{state}": f"bytes {state.lower()} in the pool at the {moment}"
        for state in ("Allocated", "Reserved", "Active")
    }


TABLES = {
    "TASK": Documented(
        "everything that ran on a device, waits and copies too",
        _DEVICE,
        {
            **_SPAN,
            "deviceId": "the device",
            "connectionId": f"the CANN_API call that launched it; {NO_ID} if none",
            "globalTaskId": "key into COMPUTE_TASK_INFO; a replayed task may repeat it",
            "globalPid": "the launching process",
            "taskType": "text: kernel, copy, wait and so on; the spelling depends on the chip",
            "contextId": f"the part of a MIX or graph task; {NO_ID} if it has no parts",
            "streamId": "the stream",
            "taskId": "its number in the stream",
            "modelId": f"its graph; {NO_ID} if none",
        },
    ),
    "COMPUTE_TASK_INFO": Documented(
        "the operator behind each kernel; its times are in TASK",
        _DEVICE,
        {
            "name": "text: the kernel's name, which may end in an instance number",
            "globalTaskId": "key, shared with TASK",
            "blockNum": "blocks launched on the main kind of core",
            "mixBlockNum": "blocks on the other kind of core, for a MIX kernel",
            "taskType": "text: the kind of core",
            "opType": "text: the operator's type; N/A at level 0",
            **_tensor_fields("input"),
            **_tensor_fields("output"),
            "attrInfo": "text: the operator's attributes",
            "opState": "text: dynamic or static shapes",
            "hf32Eligible": "text: whether HF32 arithmetic is allowed",
        },
    ),
    "TASK_PMU_INFO": Documented(
        "pipe metrics, a row for each kernel and metric",
        _PIPES,
        {
            "globalTaskId": "the kernel",
            "name": "text: the metric; aic_ is the cube core, aiv_ the vector core",
            "value": "times in ns per core, cycles summed over blocks, ratios as fractions",
        },
    ),
    "COMMUNICATION_OP": Documented(
        "collectives",
        _HCCL,
        {
            "opName": "text: a name that is unique to the call",
            **_SPAN,
            "connectionId": "the CANN_API call that launched it",
            "groupName": "text: the communication group",
            "opId": "key, shared with COMMUNICATION_TASK_INFO",
            "relay": "whether it went through a relay",
            "retry": "whether it was retried",
            "dataType": "key into ENUM_HCCL_DATA_TYPE",
            "algType": "text: the algorithm",
            "count": "elements, not bytes",
            "opType": "text: the kind of collective",
        },
    ),
    "COMMUNICATION_TASK_INFO": Documented(
        "the small tasks that make up each collective",
        _HCCL,
        {
            "name": "text: the collective",
            "globalTaskId": "key into TASK",
            "taskType": "text: copy, reduce, notify or wait",
            "planeId": "the network plane",
            "groupName": "text: the communication group",
            "notifyId": "pairs a notify with its wait",
            "rdmaType": "key into ENUM_HCCL_RDMA_TYPE",
            "srcRank": "the sending rank",
            "dstRank": "the receiving rank",
            "transportType": "key into ENUM_HCCL_TRANSPORT_TYPE",
            "size": "bytes moved",
            "dataType": "key into ENUM_HCCL_DATA_TYPE",
            "linkType": "key into ENUM_HCCL_LINK_TYPE",
            "opId": "key into COMMUNICATION_OP",
        },
    ),
    "CANN_API": Documented(
        "host calls into CANN",
        "profiler_level=ProfilerLevel.Level1, or msprof --ascendcl=on --runtime-api=on",
        {
            **_SPAN,
            "type": "the layer; key into ENUM_API_TYPE",
            **_THREAD,
            "connectionId": "key, shared with the tasks that the call launched",
            "name": "text: the function",
        },
    ),
    "PYTORCH_API": Documented(
        "PyTorch operators, queue events and Python frames",
        _HOST,
        {
            **{name: f"{meaning}, stored as text: cast it" for name, meaning in _SPAN.items()},
            **_THREAD,
            "connectionId": "matches CONNECTION_IDS.id, not TASK.connectionId",
            "name": "text: the operator",
            "sequenceNumber": "pairs a forward operator with its backward",
            "fwdThreadId": "the forward operator's thread",
            "inputDtypes": "text: element types of the inputs",
            "inputShapes": "text: shapes of the inputs",
            "callchainId": "its Python stack",
            "type": "50001 operator, 50002 queue, 50003 Python frame",
        },
    ),
    "CONNECTION_IDS": Documented(
        "links PyTorch calls to CANN calls; neither field is unique",
        _HOST,
        {"id": "matches PYTORCH_API.connectionId", "connectionId": "matches TASK.connectionId"},
    ),
    "STEP_TIME": Documented(
        "training steps",
        "a schedule in torch_npu.profiler, and a call of step() after each step",
        {"id": "the step's number", **_SPAN},
    ),
    "MEMORY_RECORD": Documented(
        "the framework's memory pools over time",
        _ALLOCATOR,
        {
            "component": "text: PTA is PyTorch's pool, GE the graph engine's",
            "timestamp": "ns since the epoch",
            "totalAllocated": "bytes held by tensors",
            "totalReserved": "bytes taken from the device",
            "totalActive": "bytes allocated, or freed but still in use by a stream",
            "streamPtr": "the stream's address",
            "deviceId": "the device",
        },
    ),
    "OP_MEMORY": Documented(
        "each allocation, and the operator that made it",
        _ALLOCATOR,
        {
            "name": "text: the operator",
            "size": "bytes",
            "allocationTime": "ns since the epoch; empty if before the capture",
            "releaseTime": "ns since the epoch; empty if after the capture",
            "activeReleaseTime": "when the pool could reuse it",
            "duration": "ns from allocation to release",
            "activeDuration": "ns from allocation to possible reuse",
            **_pool_fields("allocation"),
            **_pool_fields("release"),
            "streamPtr": "the stream's address",
            "deviceId": "the device",
        },
    ),
    "NPU_OP_MEM": Documented(
        "CANN's own allocations and releases",
        "profile_memory=True, or msprof --task-memory=on",
        {
            "operatorName": "text: the operator",
            "addr": "the address",
            "type": "text: allocate or release",
            "size": "bytes",
            **_SAMPLE,
            **_THREAD,
            "totalAllocate": "bytes allocated afterwards",
            "totalReserve": "bytes reserved afterwards",
            "component": "text: whose pool it is",
        },
    ),
    "NPU_MEM": Documented(
        "device memory in use, sampled",
        _DEVICE_MEMORY,
        {"type": "text: app or device", "ddr": "bytes of DDR", "hbm": "bytes of HBM", **_SAMPLE},
    ),
    "NPU_MODULE_MEM": Documented(
        "memory reserved by each CANN module, sampled",
        _DEVICE_MEMORY,
        {"moduleId": "key into ENUM_MODULE", "totalReserved": "bytes", **_SAMPLE},
    ),
    "HBM": Documented(
        "HBM bandwidth, sampled",
        "msprof --sys-hardware-mem=on",
        {**_SAMPLE, "bandwidth": "bytes/s", "hbmId": "the stack", "type": "text: read or write"},
    ),
    "AICORE_FREQ": Documented(
        "the cores' clock; rows may be out of order", LEVEL_1, {**_SAMPLE, "freq": "MHz"}
    ),
    "STRING_IDS": Documented(
        "the text that other tables refer to by number",
        _ALWAYS,
        {"id": "key", "value": "the text"},
    ),
    "META_DATA": Documented(
        "the schema's version, and settings", _ALWAYS, {"name": "key", "value": "its value"}
    ),
    "NPU_INFO": Documented(
        "the chip of each device", _ALWAYS, {"id": "the device", "name": "the chip's family"}
    ),
    "HOST_INFO": Documented(
        "the machine", _ALWAYS, {"hostUid": "its identifier", "hostName": "its name"}
    ),
    "RANK_DEVICE_MAP": Documented(
        "the rank of each device", _ALWAYS, {"rankId": "-1 if none", "deviceId": "the device"}
    ),
    "SESSION_TIME_INFO": Documented(
        "when the capture ran",
        _ALWAYS,
        {"startTimeNs": _SPAN["startNs"], "endTimeNs": _SPAN["endNs"]},
    ),
}

_OTHER_TABLES = {
    "OP_STATISTIC": Documented(
        "ptoc's table for op_statistic.csv",
        LEVEL_1,
        {
            "deviceId": "the device",
            "opType": "text: the operator's type",
            "taskType": "text: the kind of core",
            "calls": "how often it ran",
            "totalNs": "the time of all its calls",
            "maxNs": "the time of its longest call",
        },
    ),
    "CORE_EVENT": Documented(
        "ptoc's table for a simulator log or a pipe trace",
        "msprof op simulator",
        {
            "core": "the core, from the file's name",
            "unit": "the pipe or unit",
            "name": "the instruction",
            "tick": "when it was logged",
            "calls": "how many executions the row stands for",
            "cycles": "their length together, where it is recorded",
        },
    ),
}
_ENUM_TABLE = Documented("names for the numbers in other tables", _ALWAYS, _ENUM)


def documented(table: str) -> Documented | None:
    """What is known of a table, under its current or a former name."""
    name = table.upper()
    name = next((new for new, old in FORMER_NAMES.items() if name in old), name)
    return _ENUM_TABLE if name.startswith("ENUM_") else (TABLES | _OTHER_TABLES).get(name)
