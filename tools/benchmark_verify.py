"""Times `ptoc verify` against `xdsl-opt` on a five-line file.

python -m tools.benchmark_verify [BEFORE AFTER...]   # default: the reference histogram's rewrites
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

HISTOGRAM = Path(__file__).resolve().parents[2] / "shared/dead-parts/expert-token-hist-256"
SCRIPTS = Path(sysconfig.get_path("scripts"))
MOST_RATIO = 5

FIVE_LINES = """func.func @f(%a: i32) -> i32 {
  %b = arith.addi %a, %a : i32
  %c = arith.muli %b, %b : i32
  func.return %c : i32
}
"""


def timed(command: list[object], folder: str) -> tuple[float, float]:
    """Wall and CPU seconds. Exit 1 is a verdict, and anything on stderr a failure."""
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode > 1 or done.stderr:
        sys.exit(done.stderr or f"{command[0]} exited with {done.returncode}")
    return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, help="BEFORE, then each AFTER")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--xdsl-opt", default=SCRIPTS / "xdsl-opt", help="one to compare against")
    options = parser.parse_args()
    files = options.files or [HISTOGRAM / "lowered.mlir", *sorted(HISTOGRAM.glob("*-*.mlir"))]
    if len(files) < 2:
        parser.error("name BEFORE and at least one AFTER")
    before, *afters = (path.resolve() for path in files)
    commands: dict[str, list[object]] = {"xdsl-opt": [options.xdsl_opt, "five.mlir"]}
    commands |= {after.name: [SCRIPTS / "ptoc", "verify", before, after] for after in afters}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "five.mlir").write_text(FIVE_LINES)
        # In turns, so that a busy moment slows every command alike.
        rounds = [[timed(c, folder) for c in commands.values()] for _ in range(options.repeats)]
    medians = [[median(t) for t in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    base_wall, base_cpu = medians[0]
    for name, (wall, cpu) in zip(commands, medians, strict=True):
        ratios = f"{wall / base_wall:.1f}x wall, {cpu / base_cpu:.1f}x CPU"
        print(f"{name:24} {wall:5.2f} s wall, {cpu:5.2f} s CPU  ({ratios})")
    return int(max(wall for wall, _ in medians) >= MOST_RATIO * base_wall)


if __name__ == "__main__":
    sys.exit(main())
