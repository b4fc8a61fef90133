"""Opens a file or a directory as captures, one for each rank.

The profiler exports one run several times over: as databases, and as CSV files. Only the form that
holds most is read, so that nothing counts twice.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.folders import EXPORT_NAME, RUN_FOLDER, files_by_run, groups, is_report_member
from ptoc.profile.identify import kind_of, refusal
from ptoc.profile.ranks import number_ranks, recorded_rank
from ptoc.profile.read_database import NotAProfile, read_database
from ptoc.profile.read_kernels import read_kernel_csvs
from ptoc.profile.read_operator import read_operator_folders
from ptoc.profile.read_trace import read_core_traces
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress


class Found(NamedTuple):
    captures: list[Capture]
    notes: list[str]


def discover(path: Path, progress: Progress | None) -> Found:
    if not os.path.exists(path):
        raise InputError("no such file or directory", Location(str(path)))
    if not (path.is_dir() or path.is_file()):
        raise InputError("a profile must be a file or a directory", Location(str(path)))
    return _directory(path, progress) if path.is_dir() else _file(path, progress)


def _file(path: Path, progress: Progress | None) -> Found:
    kind = kind_of(path)
    if kind is None:
        raise refusal(path)
    files = [path]
    if kind is Kind.OPERATOR and is_report_member(path):
        files = [file for file in sorted(path.parent.iterdir()) if is_report_member(file)]
    capture = _read(kind, files, progress)
    capture.rank = recorded_rank(capture)
    beside = len(files) - 1
    return Found([capture], [f"read with {beside} more msprof op file(s) beside it"] * bool(beside))


def _directory(top: Path, progress: Progress | None) -> Found:
    runs = files_by_run(top)
    captures: list[Capture] = []
    notes: list[str] = []
    with ExitStack() as on_failure:
        for folder, files in runs.items():
            before = len(captures)
            for capture in _run(folder, files, progress):
                on_failure.callback(capture.connection.close)
                captures.append(capture)
            if len(captures) == before and RUN_FOLDER.fullmatch(folder.name):
                notes.append(
                    "a run's folder holds no exported profile: export it, or copy it again"
                )
        on_failure.pop_all()
    if not captures:
        raise refusal(top)
    notes += number_ranks(captures, top)
    if len(captures) > 1 and all(capture.kind is Kind.CORE_TRACE for capture in captures):
        notes.append("of several simulator runs only the first is read; --rank chooses another")
    return Found(sorted(captures, key=lambda capture: capture.rank or 0), notes)


def _run(folder: Path, files: Sequence[Path], progress: Progress | None) -> Iterator[Capture]:
    """The captures in the best form that the folder holds."""
    kinds = {path: kind_of(path) for path in files}
    for path, kind in kinds.items():
        if kind is None and EXPORT_NAME.fullmatch(path.name):
            raise refusal(path)
    for kind in Kind:
        found = False
        for group in groups(kind, [path for path in files if kinds[path] is kind], folder):
            with suppress(NotAProfile):
                yield _read(kind, group, progress)
                found = True
        if found:
            return


def _read(kind: Kind, files: Sequence[Path], progress: Progress | None) -> Capture:
    match kind:
        case Kind.DATABASE:
            return read_database(files[0])
        case Kind.KERNEL_CSV:
            return read_kernel_csvs(files, progress)
        case Kind.OPERATOR:
            return read_operator_folders(files)
        case Kind.CORE_TRACE:
            return read_core_traces(files)
