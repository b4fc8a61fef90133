"""Counts the statuses that `ptoc.prove` gives the optimizer's results, with its time and memory.

python -m tools.benchmark_prove [--levels O,O3] [--keep DIR] [FOLDER...]
python -m tools.benchmark_prove --histogram   # the command's time against that of `ptoc verify`

The folders hold a lowered.mlir; by default, all of ../shared's dead-parts, corpus/vmi--*, models
and dynamic. The exit status is 1 if a result differs, or if too few are proved.
"""

import argparse
import multiprocessing
import re
import resource
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import ptoc
from ptoc.equivalence.proving.api import TIME_LIMIT
from tools.startup import SCRIPTS, SHARED, compare

SETS = ("dead-parts/*/", "corpus/vmi--*/", "models/*/", "dynamic/*/")
LEVELS = {
    "O": ("O", "all", False, 0.9),
    "O3": ("O3", "gm", False, 0.8),
    "O3-no-alias": ("O3", "gm", True, 0.8),
}
"""The level, what is observed, whether pointers are apart, and the least share to be proved."""
HISTOGRAM = SHARED / "dead-parts/expert-token-hist-256"
MOST_RATIO_TO_VERIFY = 2


class Result(NamedTuple):
    status: str
    reason: str
    seconds: float
    megabytes: float


def _optimize(source: Path, output: Path, level: str) -> None:
    name, _, no_alias, _ = LEVELS[level]
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(ptoc.optimize(source, [name], no_alias=no_alias).text)


def _prove(source: Path, output: Path, level: str, time_limit: float) -> Result:
    _, observe, no_alias, _ = LEVELS[level]
    start = time.process_time()
    proof = ptoc.prove(source, output, observe=observe, no_alias=no_alias, time_limit=time_limit)
    seconds = time.process_time() - start
    reasons = (kernel["reason"] for kernel in proof.to_dict()["kernels"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Result(proof.status, next(filter(None, reasons), ""), seconds, peak)


def _summarize(level: str, results: dict[Path, Result]) -> bool:
    by_set: dict[str, list[Result]] = defaultdict(list)
    for folder, result in results.items():
        by_set[folder.parent.name].append(result)
    print(f"-{level}")
    for name, found in by_set.items():
        counts = Counter(each.status for each in found)
        seconds, sizes = ([each[column] for each in found] for column in (2, 3))
        print(f"  {name}: {', '.join(f'{n} {status}' for status, n in counts.most_common())}")
        print(f"    CPU seconds: median {median(seconds):.1f}, most {max(seconds):.1f}", end="; ")
        print(f"MiB: median {median(sizes):.0f}, most {max(sizes):.0f}")
    reasons = Counter(
        (each.status, re.sub(r"\d+", "N", each.reason)) for each in results.values() if each.reason
    )
    for (status, reason), count in sorted(reasons.items()):
        print(f"  {count:4} {status}: {reason}")
    statuses = [each.status for each in results.values()]
    share = sum(status.startswith("proved") for status in statuses) / len(statuses)
    return share >= LEVELS[level][3] and "differs" not in statuses


def _run(options: argparse.Namespace) -> bool:
    results: dict[str, dict[Path, Result]] = {level: {} for level in options.levels}
    ptoc.optimize, ptoc.prove  # noqa: B018 - loaded once, for all of the forked processes
    # Each job has a process of its own, so that the peak of its memory is its own.
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for folder in options.folders:
            for level, found in results.items():
                source = folder / "lowered.mlir"
                output = options.keep / level / f"{folder.name}.mlir"
                if not output.exists():
                    pool.apply(_optimize, (source, output, level))
                job = (source, output, level, options.time_limit)
                status, reason, seconds, size = found[folder] = pool.apply(_prove, job)
                figures = f"{level:3} {seconds:5.1f} s {size:5.0f} MiB"
                print(f"{folder.name:50.50} {figures}  {status}  {reason}".rstrip(), flush=True)
    verdicts = [_summarize(*each) for each in results.items()]
    return all(verdicts)


def _time_histogram() -> bool:
    files = HISTOGRAM / "lowered.mlir", HISTOGRAM / "right-p0-m4.mlir"
    commands = {name: [SCRIPTS / "ptoc", name, *files] for name in ("verify", "prove")}
    verify, prove = compare(commands, SCRIPTS / "xdsl-opt", 5)
    print(f"prove takes {prove / verify:.2f} times as long as verify")
    return prove <= MOST_RATIO_TO_VERIFY * verify


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    add = parser.add_argument
    add("folders", nargs="*", type=Path, metavar="FOLDER")
    add("--levels", type=lambda text: text.split(","), default=["O", "O3"], help=", ".join(LEVELS))
    add("--keep", type=Path, metavar="DIR", help="keep the optimized kernels, and use those kept")
    add("--time-limit", type=float, default=TIME_LIMIT, metavar="SECONDS", help="for each proof")
    add("--histogram", action="store_true", help="time the command against `ptoc verify`")
    options = parser.parse_args()
    if options.histogram:
        return int(not _time_histogram())
    options.folders = options.folders or [p for each in SETS for p in sorted(SHARED.glob(each))]
    if not options.folders or not all((f / "lowered.mlir").is_file() for f in options.folders):
        parser.error("name folders that hold a lowered.mlir")
    if not LEVELS.keys() >= set(options.levels):
        parser.error(f"the levels are {', '.join(LEVELS)}")
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = options.keep or Path(scratch)
        return int(not _run(options))


if __name__ == "__main__":
    sys.exit(main())
