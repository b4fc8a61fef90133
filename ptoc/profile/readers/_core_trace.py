"""Reads traces of single cores: simulator logs, their CSV totals, and `msprof op` pipe traces."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.readers._builder import Builder
from ptoc.profile.readers._columns import left_out_note
from ptoc.support.csv import CsvTable, find_table
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.text import read_text

TOTALS_COLUMNS = (("instr",), ("pipe",), ("call_count",), ("cycles",))
PIPE_TRACE_MARK = re.compile(r'"pipe_state|/PIPE_\w+/status"')
LOG_LINE = re.compile(
    r"\[(?P<tick>\d{1,18})\]\s*\(PC:\s*(?P<pc>\w+)\)\s*(?P<unit>\w+)\s*:"
    r"\s*(?:\(Binary:[^)\n]{0,80}\)\s*)?(?:\(ID:\s*(?P<id>\d+)\)\s*)?(?P<name>[A-Za-z]\w*)",
    re.ASCII | re.IGNORECASE,
)

_FUNCTION_TIMES = [
    re.compile(rf"{name}\s*[:=]\s*(\d{{1,15}})\b", re.ASCII | re.IGNORECASE)
    for name in ("vf_real_execute_time", "vf_execute_time")
]
CORE_NAME = re.compile(r"core\d+\.[a-z]+core\d+")
_MAX_BYTES = 1 << 30
_LARGEST = 10**15


class _Event(NamedTuple):
    unit: str
    name: str
    tick: int | None
    calls: int
    cycles: int | None


@dataclass(frozen=True)
class _Trace:
    events: list[_Event]
    notes: Sequence[str] = ()


def read_core_traces(paths: Sequence[Path]) -> Capture:
    builder = Builder()
    notes: list[str] = []
    for position, path in enumerate(paths):
        trace = _read(path)
        if not trace.events:
            raise InputError("no instruction or busy span could be read", Location(str(path)))
        core = _core_of(path) or f"core{position}"
        for event in trace.events:
            builder.add("CORE_EVENT", core, *event)
        notes += trace.notes
    return Capture(builder.finish(), Kind.CORE_TRACE, paths, notes)


def one_file_per_core(paths: Sequence[Path]) -> list[Path]:
    """The simulator logs each instruction twice, and totals it once more. Its log says most."""

    def preference(path: Path) -> tuple[bool, bool]:
        return "instr_log" in path.name, path.suffix == ".csv"

    by_core = {_core_of(path) or path: path for path in sorted(paths, key=preference)}
    return sorted(by_core.values())


def _core_of(path: Path) -> str | None:
    found = CORE_NAME.search(path.name)
    return found[0] if found else None


def _read(path: Path) -> _Trace:
    text = read_text(path, _MAX_BYTES)
    if PIPE_TRACE_MARK.search(text):
        note = "a pipe trace counts in ticks, which are probably cycles"
        return _Trace(_pipe_spans(text, path), [note])
    if table := find_table(text, str(path), TOTALS_COLUMNS):
        return _totals(table)
    return _log(text, path)


def _log(text: str, path: Path) -> _Trace:
    """Lines are out of order, and an instruction may be logged again under the same ID."""
    events: dict[object, _Event] = {}
    unread = []
    for number, line in enumerate(text.split("\n"), start=1):
        if found := LOG_LINE.search(line):
            unit, name = found["unit"].upper(), found["name"].upper()
            cycles = _function_cycles(line) if name == "VF" else None
            key = (found["id"], found["pc"], name) if found["id"] else number
            if key not in events or cycles is not None:
                events[key] = _Event(unit, name, int(found["tick"]), 1, cycles)
        elif "(PC" in line:
            unread.append(number)
    if not unread:
        return _Trace(list(events.values()))
    note = f"could not read {len(unread)} line(s), the first at {path.name}:{unread[0]}"
    return _Trace(list(events.values()), [note])


def _function_cycles(line: str) -> int | None:
    matches = (pattern.search(line) for pattern in _FUNCTION_TIMES)
    return next((int(found[1]) for found in matches if found), None)


def _totals(table: CsvTable) -> _Trace:
    name, unit, calls, cycles = (table.column(*names) for names in TOTALS_COLUMNS)
    events, skipped = [], []
    for row in table:
        if (pipe := row.text(unit)) is None:
            skipped.append(row.line)
            continue
        counts = row.integer(calls) or 0, row.integer(cycles) or 0
        if not all(0 <= value <= _LARGEST for value in counts):
            raise row.error("call_count or cycles is out of range")
        events.append(_Event(pipe.upper(), (row.text(name) or "?").upper(), None, *counts))
    notes = ["instructions overlap and wait, so their cycles do not add up to the kernel's"]
    if skipped:
        notes.append(left_out_note(table, skipped, "a pipe"))
    return _Trace(events, notes)


def _pipe_spans(text: str, path: Path) -> list[_Event]:
    """The busy spans, without the one-tick markers that lie between them."""
    try:
        document = json.loads(text)
        events = document["traceEvents"] if isinstance(document, dict) else document
        spans = [event for event in events if event.get("cat") == "pipe_state_busy"]
        return [
            _Event(name.removesuffix("_busy"), name, _ticks(span["ts"]), 1, _ticks(span["dur"]))
            for span in spans
            for name in [ascii(span["name"]).strip("'")]
        ]
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno)
        raise InputError(f"malformed JSON: {error.msg}", place) from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        message = "a pipe trace needs traceEvents, each with a name and numbers ts and dur"
        raise InputError(message, Location(str(path))) from None


def _ticks(value: str | float) -> int:
    if not 0 <= float(value) <= _LARGEST:
        raise ValueError(value)
    return round(float(value))
