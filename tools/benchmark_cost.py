"""Times `ptoc.cost` on parsed kernels.

python -m tools.benchmark_cost [FOLDER]      # the .pto and .mlir files in it; default examples/
"""

import argparse
import time
from pathlib import Path
from statistics import fmean, median

from xdsl.dialects.builtin import ModuleOp

import ptoc
from ptoc.cost_model.vector.scope import forget_times

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def milliseconds(module: ModuleOp, **options: object) -> tuple[float, float]:
    """CPU and wall time, with nothing remembered from earlier calls."""
    forget_times()
    cpu, wall = time.process_time(), time.perf_counter()
    ptoc.cost(module, **options)
    return 1000 * (time.process_time() - cpu), 1000 * (time.perf_counter() - wall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=EXAMPLES)
    folder = parser.parse_args().folder
    paths = sorted([*folder.glob("*.pto"), *folder.glob("*.mlir")])
    if not paths:
        parser.error(f"{folder} has no kernels")
    tiled = ptoc.parse(EXAMPLES / "double_buffered.mlir")
    ptoc.cost(tiled)  # Imports and the chip table are paid for once.

    times = {path.name: milliseconds(ptoc.parse(path)) for path in paths}
    cpu, wall = zip(*times.values(), strict=True)
    slowest = max(times, key=lambda name: times[name][0])
    print(f"{len(paths)} kernels: mean {fmean(cpu):.1f} ms CPU ({fmean(wall):.1f} ms wall)")
    print(f"median {median(cpu):.1f} ms CPU; slowest {times[slowest][0]:.0f} ms, {slowest}")
    for tiles in (100, 1_000_000):
        cpu_time, _ = milliseconds(tiled, args={"tiles": tiles})
        print(f"double_buffered.mlir with {tiles:,} tiles: {cpu_time:.1f} ms CPU")


if __name__ == "__main__":
    main()
