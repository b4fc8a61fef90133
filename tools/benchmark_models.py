"""What each level gains on whole kernels, in modelled cycles, and the CPU time that it takes.

python -m tools.benchmark_models [--levels O,O3] [--release PYTHON] [--save DIR] [FOLDER...]

The folders hold a lowered.mlir and a launch.json; by default, those of ../shared/models.
`--release` names the Python of another ptoc, whose cost model then prices the results too.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean, median

import ptoc
from ptoc.cost_model.vector.scope import forget_times
from tests.launches import timed
from tools.startup import SHARED

CEILINGS = Path(__file__).resolve().parents[1] / "tests/passes/ceilings.csv"
LEVELS = {
    "O1": ("O1", False),
    "O": ("O", False),
    "O3": ("O3", False),
    "O3-no-alias": ("O3", True),
}
ALL_CORES = 64

# It uses only what the first release has.
_IN_RELEASE = """
import json, sys, time, pathlib, ptoc
for line in sys.stdin:
    job, path, args, blocks = json.loads(line)
    if job == "cost":
        args = {int(key) if key.isdecimal() else key: value for key, value in args.items()}
        cost = ptoc.cost(pathlib.Path(path), args=args, blocks=blocks)
        print(json.dumps([cost.cycles, cost.vector_cycles]), flush=True)
    else:
        start = time.process_time()
        ptoc.optimize(pathlib.Path(path)).text
        print(json.dumps([time.process_time() - start]), flush=True)
"""

Row = dict[str, float]


class Release:
    """Another ptoc, in a process of its own."""

    def __init__(self, python: str) -> None:
        self._process = subprocess.Popen(
            [python, "-P", "-c", _IN_RELEASE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, job: str, path: Path, launch: dict) -> list[float]:
        print(
            json.dumps([job, str(path), launch["args"], launch["blocks"]]),
            file=self._process.stdin,
            flush=True,
        )
        if not (answer := self._process.stdout.readline()):
            sys.exit(f"the release failed on {path}")
        return json.loads(answer)


def prices(path: Path, launch: dict, release: Release | None) -> Row:
    cost = ptoc.cost(path, **launch)
    busy = ptoc.cost(path, args=launch["args"], blocks=max(ALL_CORES, launch["blocks"]))
    row = {"whole kernel": cost.cycles, "vector": cost.vector_cycles, "all cores": busy.cycles}
    if release is not None:
        row["release: whole"], row["release: vector"] = release.ask("cost", path, launch)
    return row


def optimize(folder: Path, level: str, options: argparse.Namespace) -> tuple[Path, float]:
    name, no_alias = LEVELS[level]
    launch = timed(folder) if options.tuned else {}
    forget_times()
    start = time.process_time()
    text = ptoc.optimize(
        folder / "lowered.mlir", [name], no_alias=no_alias, fast_math=options.fast_math, **launch
    ).text
    seconds = time.process_time() - start
    (output := options.save / level / f"{folder.name}.mlir").parent.mkdir(
        parents=True, exist_ok=True
    )
    output.write_text(text)
    return output, seconds


def summary(values: Iterable[float]) -> str:
    values = list(values)
    return f"{geometric_mean(values):.3f} (median {median(values):.3f}, worst {max(values):.3f})"


def write_ceilings(cycles: dict[tuple[str, str], float]) -> None:
    with CEILINGS.open(newline="") as file:
        rows = {(row["kernel"], row["level"]): row["cycles"] for row in csv.DictReader(file)}
    rows |= {key: f"{value:.0f}" for key, value in cycles.items()}
    with CEILINGS.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([("kernel", "level", "cycles"), *((*k, rows[k]) for k in sorted(rows))])


def run(options: argparse.Namespace) -> None:
    release = Release(options.release) if options.release else None
    ratios: dict[str, list[Row]] = {level: [] for level in options.levels}
    seconds: dict[str, list[float]] = {"parse and print": [], **{level: [] for level in ratios}}
    reached = {}
    for folder in options.folders:
        source, launch = folder / "lowered.mlir", timed(folder)
        before = prices(source, launch, release)
        start = time.process_time()
        assert ptoc.optimize(source, []).text
        seconds["parse and print"].append(time.process_time() - start)
        if release is not None and options.time_release:
            seconds.setdefault("the release's -O", []).extend(release.ask("time", source, launch))
        for level in ratios:
            output, taken = optimize(folder, level, options)
            after = prices(output, launch, release)
            ratios[level].append({key: after[key] / before[key] for key in before if before[key]})
            seconds[level].append(taken)
            reached[f"{folder.parent.name}/{folder.name}", level] = after["whole kernel"]
            figures = " ".join(f"{ratio:.2f}" for ratio in ratios[level][-1].values())
            print(f"{folder.name:62.62} {level:12} {figures} {taken:5.1f} s", flush=True)
    for level, rows in ratios.items():
        print(f"-{level}: modelled cycles against the input, as geometric means")
        for key in dict.fromkeys(key for row in rows for key in row):
            print(f"  {key:16} {summary(row[key] for row in rows if row.get(key))}")
    for name, times in seconds.items():
        print(f"{name}: {sum(times):.1f} s CPU, median {median(times):.2f}, most {max(times):.1f}")
    if options.write_ceilings:
        write_ceilings(reached)


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    add = parser.add_argument
    add("folders", nargs="*", type=Path, metavar="FOLDER")
    add("--levels", type=lambda text: text.split(","), default=["O", "O3"], help=", ".join(LEVELS))
    add("--release", metavar="PYTHON", help="one that imports another release of ptoc")
    add("--time-release", action="store_true", help="also time that release's -O")
    add("--save", type=Path, metavar="DIR", help="keep the results there")
    add("--tuned", action="store_true", help="tell ptoc the launch that it is timed at")
    add("--fast-math", action="store_true")
    add("--write-ceilings", action="store_true", help=f"record the cycles in {CEILINGS.name}")
    options = parser.parse_args()
    options.folders = options.folders or sorted(
        p.parent for p in SHARED.glob("models/*/launch.json")
    )
    if not options.folders or not all((f / "launch.json").is_file() for f in options.folders):
        parser.error("name folders that hold a launch.json and a lowered.mlir")
    if not LEVELS.keys() >= set(options.levels):
        parser.error(f"the levels are {', '.join(LEVELS)}")
    with tempfile.TemporaryDirectory() as scratch:
        options.save = options.save or Path(scratch)
        run(options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
