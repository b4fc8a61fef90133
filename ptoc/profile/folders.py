"""How the profiler lays its files out: which belong to one run, and which to one capture."""

import os
import re
from collections import defaultdict
from pathlib import Path

from ptoc.profile.capture import Kind
from ptoc.profile.identify import kind_of
from ptoc.profile.read_trace import CORE_NAME, one_file_per_core

RUN_FOLDER = re.compile(r".*_ascend_(pt|ms)|(OP)?PROF_.*")
_OUTPUT_FOLDERS = ("ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output")
EXPORT_NAME = re.compile(
    r"(ascend_\w+_profiler(_\d+)?|msprof_\d+)\.db|(kernel_details|op_summary\w*)\.csv"
)
_FRAMEWORK_EXPORT = ("ascend_", "kernel_details")
_SUFFIXES = (".db", ".sqlite", ".csv", ".tsv", ".txt", ".dump", ".log", ".json")
_EXPORT_TIME = re.compile(r"_\d{14}")


def files_by_run(top: Path) -> dict[Path, list[Path]]:
    runs: dict[Path, list[Path]] = defaultdict(list)
    visited = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders.sort()
        if os.path.realpath(folder) in visited:
            subfolders.clear()
            continue
        visited.add(os.path.realpath(folder))
        files = (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
        runs[run_folder(Path(folder), top)] += filter(Path.is_file, files)
    return runs


def run_folder(folder: Path, top: Path) -> Path:
    """The outermost folder that the profiler made for one run, around `folder`."""
    lineage = [path for path in (*reversed(folder.parents), folder) if path.is_relative_to(top)]
    is_of_a_core = CORE_NAME.fullmatch(folder.name) and folder != top
    return next(filter(_is_run_folder, lineage), folder.parent if is_of_a_core else folder)


def _is_run_folder(folder: Path) -> bool:
    has_output = any((folder / name).is_dir() for name in _OUTPUT_FOLDERS)
    return has_output or bool(RUN_FOLDER.fullmatch(folder.resolve().name))


def groups(kind: Kind, files: list[Path], folder: Path) -> list[list[Path]]:
    """Files of one kind, grouped by the capture that they make up."""
    if kind in (Kind.OPERATOR, Kind.CORE_TRACE):
        together = one_file_per_core(files) if kind is Kind.CORE_TRACE else files
        return [together] if together else []
    if not _is_run_folder(folder) and folder.name not in _OUTPUT_FOLDERS:
        return [[path] for path in files]
    files = [path for path in files if path.name.startswith(_FRAMEWORK_EXPORT)] or files
    newest = list(
        {path.with_name(_EXPORT_TIME.sub("", path.name)): path for path in files}.values()
    )
    return [newest] if kind is Kind.KERNEL_CSV and newest else [[path] for path in newest]


def is_report_member(path: Path) -> bool:
    """Whether this is one of the files that `msprof op` writes for a launch, under its own name."""
    stems = r"OpBasicInfo|\w+Utilization|Memory(L0|UB)?|L2Cache|ResourceConflictRatio"
    is_named = re.fullmatch(rf"({stems})(_\d+)?\.csv", path.name, re.IGNORECASE)
    return bool(is_named) and path.is_file() and kind_of(path) is Kind.OPERATOR
