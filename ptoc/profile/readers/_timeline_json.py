"""Reads trace_view.json and msprof_*.json, which are in Chrome's trace format, as a stream.

The profiler names a process or a thread after its events, if at all. So an event is known by its
`args`, and devices and communication groups are filled in at the end.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from functools import lru_cache
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.dictionary import NO_ID, core_kind
from ptoc.profile.readers._builder import Builder, Kernel
from ptoc.profile.readers._columns import COLLECTIVE_CORES, LATEST_NS
from ptoc.profile.readers._database import NotAProfile
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress

TRACE_MARK = re.compile(r'\A\s*[\[{].*?"(ph|traceEvents)"\s*:', re.DOTALL)

_CHUNK_CHARACTERS = 1 << 18
_LONGEST_NUMBER, _DEEPEST = 256, 4000
_STEP = re.compile(r"ProfilerStep#(\d{1,9})")
_DEVICE_LABEL = re.compile(r"NPU\s*(\d{1,4})")
_GROUP = re.compile(r"Group (.+?) (Aicpu )?Communication")
_ACLNN_NAME = re.compile(r"aclnn[^_]+_[^_]+_([A-Za-z]\w*)")
# A pid is the host's process id, then five bits for the track, then five for the device.
_DEVICE_BITS, _LEAST_PACKED_PID = 31, 1 << 10
_MORE_COLUMNS = {"TASK": "connectionId", "COMMUNICATION_OP": "count, dataType, rankSize"}

_Event = dict[str, Any]


def read_timelines(paths: Sequence[Path], progress: Progress | None) -> Capture:
    """Several files are slices of one export."""
    with closing(Builder(_MORE_COLUMNS)) as builder:
        export = _Export(builder)
        for path in paths:
            for number, event in enumerate(_events(path, export.notes, progress), start=1):
                try:
                    export.add(event)
                except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError):
                    message = (
                        f"event {number} is malformed: it needs a name, and a ts and a dur in "
                        f"microseconds, but is {str(event)[:120]}"
                    )
                    raise InputError(message, Location(str(path))) from None
        return export.finish(paths)


def _events(path: Path, notes: list[str], progress: Progress | None) -> Iterator[_Event]:
    import ijson

    place, events = Location(str(path)), ijson.sendable_list()
    count = depth = 0
    try:
        with (
            path.open("rb") as raw,
            TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "replace") as file,
        ):
            chunk = file.read(_CHUNK_CHARACTERS)
            is_list = chunk.lstrip().startswith("[")
            parser = ijson.items_coro(events, "item" if is_list else "traceEvents.item")
            last = ""
            while chunk:
                _refuse_long_numbers(chunk)
                depth = _depth_after(chunk, depth)
                parser.send(chunk.encode())
                # Brackets inside names must not add up over the file.
                depth = 0 if events else depth
                yield from events
                count += len(events)
                events.clear()
                if progress:
                    progress(raw.tell() >> 20, path.stat().st_size >> 20)
                last, chunk = chunk.rstrip()[-1:] or last, file.read(_CHUNK_CHARACTERS)
        # The format lets a writer that was stopped leave the list open.
        if is_list and last in ("}", ","):
            parser.send(b"]" if last == "}" else b"{}]")
            notes.append(f"{path.name} has no closing bracket, so its last events may be missing")
        parser.close()
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", place) from None
    except (ijson.JSONError, ArithmeticError, ValueError) as error:
        reason = str(error).strip().split("\n")[0]
        message = f"the JSON is malformed or cut short after event {count + len(events)}: {reason}"
        raise InputError(message, place) from None


def _refuse_long_numbers(chunk: str) -> None:
    """ijson's C parser crashes on an integer that is too long for Python to convert."""
    pieces = (chunk[at : at + _LONGEST_NUMBER] for at in range(0, len(chunk), _LONGEST_NUMBER))
    if any(piece.isdigit() and len(piece) == _LONGEST_NUMBER for piece in pieces):
        raise ValueError(f"a number has {_LONGEST_NUMBER} digits or more")


def _depth_after(chunk: str, depth: int) -> int:
    """Roughly. ijson's memory grows with the square of the depth."""
    for at in range(0, len(chunk), _DEEPEST):
        piece = chunk[at : at + _DEEPEST]
        depth += sum(map(piece.count, "[{")) - sum(map(piece.count, "]}"))
        if depth > _DEEPEST:
            raise ValueError(f"it nests more than {_DEEPEST} levels deep")
    return depth


class _Export:
    def __init__(self, builder: Builder) -> None:
        self.notes = [
            "a timeline has no shapes, block counts or pipe metrics; kernel_details.csv, "
            "op_summary*.csv and the database do"
        ]
        self._builder = builder
        self._has_tasks = self._has_collectives = False
        self._collective_tasks: list[_Event] = []
        self._clocks: set[float] = set()
        self._data_types: dict[str, int] = {}
        # Rows hold these numbers in place of a device and a group until the end.
        self._processes: dict[object, int] = {}
        self._threads: dict[tuple[object, object], int] = {}
        self._task_processes: set[object] = set()
        self._devices: dict[object, int] = {}
        self._groups: dict[tuple[object, object], str] = {}

    def add(self, event: _Event) -> None:
        phase, args = event.get("ph"), event.get("args") or {}
        if phase == "X":
            name = event.get("name", "")
            if "Task Type" in args and "Thread Id" not in args:
                self._add_task(event, args)
            elif "alg_type" in args or (name.startswith("hcom_") and "cat" not in event):
                self._has_collectives = True
                self._add_collective(event, args)
            elif "level" in args and "connection_id" in args:
                link, key = _whole(args["connection_id"]), self._builder.string(name)
                self._builder.add("CANN_API", *_span(event), link, key)
            elif step := _STEP.fullmatch(name):
                self._builder.add("STEP_TIME", int(step[1]), *_span(event))
        elif phase == "M":
            if found := _DEVICE_LABEL.fullmatch(str(args.get("labels"))):
                self._devices[event.get("pid")] = int(found[1])
            elif found := _GROUP.fullmatch(str(args.get("name"))):
                self._groups[event.get("pid"), event.get("tid")] = found[1]
        elif phase == "C" and "MHz" in args and event.get("name") == "AI Core Freq":
            self._clocks.add(float(args["MHz"]))

    def finish(self, paths: Sequence[Path]) -> Capture:
        if not (self._has_tasks or self._has_collectives):
            raise NotAProfile(
                "this timeline has no task of an Ascend device; collect them with "
                "activities=[ProfilerActivity.NPU], or msprof --task-time=on",
                Location(str(paths[0])),
            )
        builder = self._builder
        # The tasks stand in only where the collectives' own track is absent.
        for task in () if self._has_collectives else self._collective_tasks:
            self._add_collective(task, {})
        for clock in self._clocks:
            builder.add("AICORE_FREQ", None, None, clock)
        for table in ("TASK", "COMPUTE_TASK_INFO"):
            builder.create(table)
        devices = {number: self._device(pid) for pid, number in self._processes.items()}
        groups = {n: builder.string(self._groups.get(key)) for key, n in self._threads.items()}
        builder.renumber("TASK", "deviceId", devices)
        builder.renumber("COMMUNICATION_OP", "deviceId", devices)
        builder.renumber("COMMUNICATION_OP", "groupName", groups)
        return Capture(builder.finish(), Kind.TIMELINE, paths, self.notes)

    def _add_task(self, event: _Event, args: _Event) -> None:
        self._has_tasks = True
        self._task_processes.add(event.get("pid"))
        name, task_type = str(event["name"]), str(args["Task Type"])
        start, end = _span(event)
        device, stream = self._process(event), _whole(event.get("tid"))
        link = _whole(args.get("connection_id"))
        if task_type in COLLECTIVE_CORES and not self._has_collectives:
            self._collective_tasks.append(
                {key: event.get(key) for key in ("name", "pid", "ts", "dur")}
            )
        if not _is_kernel(task_type):
            self._builder.add_task(start, end, device, task_type, stream, link)
            return
        typed = _ACLNN_NAME.fullmatch(name)
        kernel = Kernel(
            name=name,
            op_type=typed[1] if typed else None,
            core=task_type.upper().replace(" ", "_"),
            start_ns=start,
            end_ns=end,
            device=device,
            stream=stream,
        )
        self._builder.add_kernel(kernel, link)

    def _add_collective(self, event: _Event, args: _Event) -> None:
        data_type = str(args.get("data_type"))
        if data_type not in self._data_types:
            self._data_types[data_type] = len(self._data_types)
            self._builder.add("ENUM_HCCL_DATA_TYPE", self._data_types[data_type], data_type)
        thread = event.get("pid"), event.get("tid")
        self._builder.add(
            "COMMUNICATION_OP",
            *(*_span(event), self._process(event)),
            *map(self._builder.string, (str(event["name"]), None)),
            self._threads.setdefault(thread, len(self._threads)),
            *(_whole(args.get("count")), self._data_types[data_type]),
            _whole(args.get("rank_size")),
        )

    def _process(self, event: _Event) -> int:
        return self._processes.setdefault(event.get("pid"), len(self._processes))

    def _device(self, pid: object) -> int:
        """By its label, or by its pid. Collectives that have neither go with the first tasks."""
        if pid in self._devices:
            return self._devices[pid]
        with_tasks = [other for other in self._processes if other in self._task_processes]
        if pid not in with_tasks and len(with_tasks) == 1:
            return self._device(with_tasks[0])
        if isinstance(pid, int) and pid >= _LEAST_PACKED_PID:
            return pid & _DEVICE_BITS
        return with_tasks.index(pid) if pid in with_tasks else 0


@lru_cache(maxsize=256)
def _is_kernel(task_type: str) -> bool:
    return core_kind(task_type) is not None or task_type.upper().startswith("DSA")


def _span(event: _Event) -> tuple[int, int]:
    """In ns. `ts` is often text, since it has 19 digits."""
    start, length = Decimal(event["ts"]) * 1000, Decimal(event["dur"]) * 1000
    if not 0 <= start <= start + length <= LATEST_NS:
        raise ValueError
    return round(start), round(start) + round(length)


def _whole(value: object) -> int | None:
    """None for what stands for none, which is -1 or the largest number of its width."""
    number = int(value) if isinstance(value, str) and value.isdecimal() else value
    return number if isinstance(number, int) and 0 <= number < 2**62 and number != NO_ID else None
