"""Times commands against `xdsl-opt` on a five-line file, which stands for Python's start-up."""

import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

SCRIPTS = Path(sysconfig.get_path("scripts"))
SHARED = Path(__file__).resolve().parents[2] / "shared"

_FIVE_LINES = """func.func @f(%a: i32) -> i32 {
  %b = arith.addi %a, %a : i32
  %c = arith.muli %b, %b : i32
  func.return %c : i32
}
"""


def compare(
    commands: Mapping[str, Sequence[object]], xdsl_opt: object, repeats: int
) -> list[float]:
    """Prints each command's median times, and returns its wall time as a ratio to `xdsl_opt`'s."""
    commands = {"xdsl-opt": [xdsl_opt, "five.mlir"], **commands}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "five.mlir").write_text(_FIVE_LINES)
        # In turns, so that a busy moment slows every command alike.
        rounds = [[_timed(each, folder) for each in commands.values()] for _ in range(repeats)]
    medians = [[median(t) for t in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    base_wall, base_cpu = medians[0]
    for name, (wall, cpu) in zip(commands, medians, strict=True):
        ratios = f"{wall / base_wall:.2f}x wall, {cpu / base_cpu:.2f}x CPU"
        print(f"{name:28} {wall:5.2f} s wall, {cpu:5.2f} s CPU  ({ratios})")
    return [wall / base_wall for wall, _ in medians[1:]]


def _timed(command: Sequence[object], folder: str) -> tuple[float, float]:
    """Wall and CPU seconds. Exit 1 is a verdict, and anything on stderr a failure."""
    wall, cpu = time.perf_counter(), _children_cpu()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode > 1 or done.stderr:
        sys.exit(done.stderr or f"{command[0]} exited with {done.returncode}")
    return time.perf_counter() - wall, _children_cpu() - cpu


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
