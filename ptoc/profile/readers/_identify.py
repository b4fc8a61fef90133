"""Tells a profiler's files apart by their content."""

import re
from pathlib import Path

from ptoc.profile.capture import Kind
from ptoc.profile.readers import _columns as columns
from ptoc.profile.readers import _core_trace as trace
from ptoc.profile.readers._database import MAGIC
from ptoc.profile.readers._statistics_csv import STATISTICS_COLUMNS
from ptoc.profile.readers._timeline_json import TRACE_MARK
from ptoc.support.csv import find_table, read_csv
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.text import decode_text

_HEAD_BYTES = 1 << 16
# In any encoding, a character ends after four aligned bytes below 128.
_WHOLE_CHARACTERS = re.compile(rb"(?:.{4})*[\0-\x7f]{4}", re.DOTALL)
_CORE_TIME = ("aic_time(us)", "aiv_time(us)")
_HEADERS = (
    (Kind.OPERATOR, (columns.BLOCK_ID, _CORE_TIME)),
    (Kind.OPERATOR, (columns.NAME, columns.DURATION, columns.BASIC_INFO)),
    (Kind.CORE_TRACE, trace.TOTALS_COLUMNS),
    (
        Kind.KERNEL_CSV,
        (columns.NAME, columns.DURATION, columns.START + columns.CORE + columns.TYPE),
    ),
    (Kind.STATISTICS, STATISTICS_COLUMNS),
)
_ACCEPTED = (
    "ptoc reads ascend_pytorch_profiler*.db, msprof_*.db, kernel_details.csv, op_summary*.csv, "
    "trace_view.json, msprof_*.json, op_statistic*.csv, msprof op folders, simulator "
    "instruction logs, and directories that hold them"
)


def kind_of(path: Path) -> Kind | None:
    head = _head(path)
    if head.startswith(MAGIC):
        return Kind.DATABASE
    text = _decoded(head)
    for kind, required in _HEADERS:
        if find_table(text, str(path), required):
            return kind
    if trace.LOG_LINE.search(text) or trace.PIPE_TRACE_MARK.search(text):
        return Kind.CORE_TRACE
    return Kind.TIMELINE if TRACE_MARK.search(text) else None


def refusal(path: Path) -> InputError:
    """Why a file or a directory in which nothing was recognised is no profile."""
    place = Location(str(path))
    if path.is_dir():
        return InputError(f"no profile in this directory; {_ACCEPTED}", place)
    head = _head(path)
    if not head.strip():
        return InputError("the file is empty", place)
    if head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        return InputError("this is a workbook or an archive; save it as CSV, or unpack it", place)
    if path.suffix.lower() == ".db":
        return InputError(f"this is not a SQLite database; {_ACCEPTED}", place)
    if path.suffix.lower() == ".json":
        return InputError(f"this is not a JSON list of trace events; {_ACCEPTED}", place)
    if path.suffix.lower() == ".csv":
        try:
            is_summary = path.name.lower().startswith("op_statistic")
            usual = columns.NAME, columns.DURATION, columns.START
            read_csv(path, STATISTICS_COLUMNS if is_summary else usual)
        except InputError as error:
            return InputError(f"{error.diagnostic.message}; {_ACCEPTED}", place)
    return InputError(f"this is not an Ascend profile; {_ACCEPTED}", place)


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", Location(str(path))) from None


def _decoded(head: bytes) -> str:
    """Empty for binary data."""
    whole = _WHOLE_CHARACTERS.match(head) if len(head) == _HEAD_BYTES else None
    try:
        return decode_text(whole[0] if whole else head, "")
    except InputError:
        return ""
