"""Opens a file or a directory as captures, one for each rank.

The profiler exports one run several times over: as databases, and as CSV files. Only the form that
holds most is read, so that nothing counts twice.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from pathlib import Path
from typing import NamedTuple

from ptoc.profile.capture import Capture, Kind
from ptoc.profile.readers._core_trace import CORE_NAME, one_file_per_core, read_core_traces
from ptoc.profile.readers._database import NotAProfile, read_database
from ptoc.profile.readers._identify import kind_of, refusal
from ptoc.profile.readers._kernel_csv import read_kernel_csvs
from ptoc.profile.readers._operator_report import read_operator_folders
from ptoc.profile.readers._statistics_csv import read_statistics
from ptoc.profile.readers._timeline_json import read_timelines
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.progress import Progress

_RUN_FOLDER = re.compile(r".*_ascend_(pt|ms)|(OP)?PROF_.*")
_OUTPUT_FOLDERS = ("ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output")
_EXPORT_NAME = re.compile(
    r"(ascend_\w+_profiler(_\d+)?|msprof_\d+)\.db|(kernel_details|op_summary\w*)\.csv"
)
_FRAMEWORK_EXPORT = ("ascend_", "kernel_details", "trace_view", "op_statistic.csv")
_WHOLE_TIMELINE = re.compile(r"msprof(_\d+|_slice_\d+)*\.json")
_SLICE = re.compile(r"_slice_\d+")
_SUFFIXES = (".db", ".sqlite", ".csv", ".tsv", ".txt", ".dump", ".log", ".json")
_EXPORT_TIME = re.compile(r"_\d{14}")
_RANK_IN_PATH = re.compile(r"(?:rank[_-]?|_profiler_|profiler_info_)(\d{1,6})(?!\d)", re.IGNORECASE)
_RANKS_NAMED = 8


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
    if kind is Kind.OPERATOR and _is_report_member(path):
        files = [file for file in sorted(path.parent.iterdir()) if _is_report_member(file)]
    capture = _read(kind, files, progress)
    capture.rank = _recorded_rank(capture)
    beside = len(files) - 1
    return Found([capture], [f"read with {beside} more msprof op file(s) beside it"] * bool(beside))


def _directory(top: Path, progress: Progress | None) -> Found:
    runs = _files_by_run(top)
    captures: list[Capture] = []
    notes: list[str] = []
    with ExitStack() as on_failure:
        for folder, files in runs.items():
            before = len(captures)
            for capture in _run(folder, files, progress):
                on_failure.callback(capture.connection.close)
                captures.append(capture)
            if len(captures) == before and _RUN_FOLDER.fullmatch(folder.name):
                notes.append(
                    "a run's folder holds no exported profile: export it, or copy it again"
                )
        on_failure.pop_all()
    if not captures:
        raise refusal(top)
    notes += _number_ranks(captures, top)
    if len(captures) > 1 and all(capture.kind is Kind.CORE_TRACE for capture in captures):
        notes.append("of several simulator runs only the first is read; --rank chooses another")
    return Found(sorted(captures, key=lambda capture: capture.rank or 0), notes)


def _run(folder: Path, files: Sequence[Path], progress: Progress | None) -> Iterator[Capture]:
    """The captures in the best form that the folder holds."""
    kinds = {path: kind_of(path) for path in files}
    for path, kind in kinds.items():
        if kind is None and _EXPORT_NAME.fullmatch(path.name):
            raise refusal(path)
    for kind in Kind:
        found = False
        for group in _groups(kind, [path for path in files if kinds[path] is kind], folder):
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
        case Kind.TIMELINE:
            return read_timelines(files, progress)
        case Kind.STATISTICS:
            return read_statistics(files)


def _files_by_run(top: Path) -> dict[Path, list[Path]]:
    runs: dict[Path, list[Path]] = defaultdict(list)
    visited = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders.sort()
        if os.path.realpath(folder) in visited:
            subfolders.clear()
            continue
        visited.add(os.path.realpath(folder))
        files = (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
        runs[_run_folder(Path(folder), top)] += filter(Path.is_file, files)
    return runs


def _run_folder(folder: Path, top: Path) -> Path:
    """The outermost folder that the profiler made for one run, around `folder`."""
    lineage = [path for path in (*reversed(folder.parents), folder) if path.is_relative_to(top)]
    is_of_a_core = CORE_NAME.fullmatch(folder.name) and folder != top
    return next(filter(_is_run_folder, lineage), folder.parent if is_of_a_core else folder)


def _is_run_folder(folder: Path) -> bool:
    has_output = any((folder / name).is_dir() for name in _OUTPUT_FOLDERS)
    return has_output or bool(_RUN_FOLDER.fullmatch(folder.resolve().name))


def _groups(kind: Kind, files: list[Path], folder: Path) -> list[list[Path]]:
    """Files of one kind, grouped by the capture that they make up."""
    if kind in (Kind.OPERATOR, Kind.CORE_TRACE):
        together = one_file_per_core(files) if kind is Kind.CORE_TRACE else files
        return [together] if together else []
    if not _is_run_folder(folder) and folder.name not in _OUTPUT_FOLDERS:
        return _by_export(files) if kind is Kind.TIMELINE else [[path] for path in files]
    files = (
        [path for path in files if path.name.startswith(_FRAMEWORK_EXPORT)]
        or [path for path in files if _WHOLE_TIMELINE.fullmatch(path.name)]
        or files
    )
    newest = list(
        {path.with_name(_EXPORT_TIME.sub("", path.name)): path for path in files}.values()
    )
    return [newest] if kind is not Kind.DATABASE and newest else [[path] for path in newest]


def _by_export(timelines: list[Path]) -> list[list[Path]]:
    """Slices of one timeline go together. trace_view.json holds all that msprof_*.json does."""
    if any(path.name == "trace_view.json" for path in timelines):
        timelines = [path for path in timelines if not _WHOLE_TIMELINE.fullmatch(path.name)]
    exports = defaultdict(list)
    for path in timelines:
        exports[_SLICE.sub("", path.name)].append(path)
    return list(exports.values())


def _is_report_member(path: Path) -> bool:
    """Whether this is one of the files that `msprof op` writes for a launch, under its own name."""
    stems = r"OpBasicInfo|\w+Utilization|Memory(L0|UB)?|L2Cache|ResourceConflictRatio"
    is_named = re.fullmatch(rf"({stems})(_\d+)?\.csv", path.name, re.IGNORECASE)
    return bool(is_named) and path.is_file() and kind_of(path) is Kind.OPERATOR


def narrowed(
    captures: Sequence[Capture], rank: int | None, device: int | None
) -> tuple[Capture, ...]:
    """Copies of the captures of this rank that have this device, and see only its rows."""
    chosen = [copy(capture) for capture in captures if rank in (None, capture.rank or 0)]
    if not chosen:
        ranks = _listed([capture.rank or 0 for capture in captures])
        raise InputError(f"the profile has no rank {rank}; it has {ranks}")
    if device is None:
        return tuple(chosen)
    devices = sorted({number for capture in chosen for number in capture.devices})
    if device not in devices:
        raise InputError(f"the profile has no device {device}; it has {devices or 'none'}")
    for capture in chosen:
        capture.device = device
    return tuple(capture for capture in chosen if device in capture.devices)


def _number_ranks(captures: Sequence[Capture], top: Path) -> Iterator[str]:
    """Gives each capture its rank, and tells of ranks that are absent or made up."""
    recorded = [_recorded_rank(capture) for capture in captures]
    named = [_rank_in_path(capture.paths[0], top) for capture in captures]
    usable = (ranks for ranks in (recorded, named) if len(set(ranks) - {None}) == len(captures))
    ranks = next(usable, None)
    if ranks is None and len(captures) > 1:
        ranks = list(range(len(captures)))
        yield f"the {len(captures)} captures name no distinct ranks, so they are numbered by path"
    for capture, rank in zip(captures, ranks or [None], strict=True):
        capture.rank = rank
    present = {capture.rank or 0 for capture in captures}
    if len(present) > 1 and (absent := set(range(max(present))) - present):
        yield f"no profile of {_listed(sorted(absent))}: the answer leaves it out"


def _recorded_rank(capture: Capture) -> int | None:
    if not capture.has("RANK_DEVICE_MAP", "rankId"):
        return None
    [(rank,)] = capture.lookup("SELECT MIN(rankId) FROM RANK_DEVICE_MAP WHERE rankId >= 0")
    return rank if isinstance(rank, int) and rank < 10**6 else None


def _rank_in_path(path: Path, top: Path) -> int | None:
    records = _run_folder(path.parent, top).glob("profiler_info_*.json")
    names = [path.name, *(record.name for record in records), *path.relative_to(top).parts[::-1]]
    return next((int(found[1]) for found in map(_RANK_IN_PATH.search, names) if found), None)


def _listed(ranks: Sequence[int]) -> str:
    more = f" and {len(ranks) - _RANKS_NAMED} more" if len(ranks) > _RANKS_NAMED else ""
    return f"rank {', '.join(map(str, ranks[:_RANKS_NAMED]))}{more}"
