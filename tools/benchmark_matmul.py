"""Measures the matmul planner: a large launch map, its hits and misses, and the fast search.

    python -m tools.benchmark_matmul                      # 80,000 shapes; 1,000 searched in full
    python -m tools.benchmark_matmul --shapes 2000 --compared 50

M, N and K are drawn log-uniformly and independently, and half of them rounded up to a multiple
of 128, as the sizes of weights are. Times of kernels are modelled.
"""

import argparse
import os
import sys
import time
from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np

from ptoc.matmul import LaunchMap, Shape, plan
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.problem import Problem
from ptoc.matmul.search.mesh import Pins, search, search_exhaustively

LARGEST = 65536, 16384, 131072
CHIPS = "A5", "910B1", "910B2", "910B3"
TYPES = "f16", "bf16", "f32", "int8"
SMALL_MAP = 100


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shapes", type=int, default=80_000, help="in the launch map")
    parser.add_argument("--compared", type=int, default=1000, help="searched exhaustively")
    parser.add_argument("--chip", default="910B2", help="of the launch map")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(argv)
    rng = np.random.default_rng(arguments.seed)
    agreement = compare_searches(rng, arguments.compared) if arguments.compared else 1.0
    if arguments.shapes:
        benchmark_map(rng, arguments)
    return 0 if agreement >= 0.99 else 1


def random_sizes(rng: np.random.Generator, count: int) -> list[tuple[int, int, int]]:
    """`count` different shapes."""
    found: dict[tuple[int, int, int], None] = {}
    while len(found) < count:
        sizes = np.exp(rng.uniform(0, np.log(LARGEST), (count, 3))).astype(int)
        sizes = np.where(rng.random((count, 3)) < 0.5, -(-sizes // 128) * 128, sizes)
        found.update(dict.fromkeys(map(tuple, sizes.tolist())))
    return list(found)[:count]


def compare_searches(rng: np.random.Generator, count: int) -> float:
    """On every chip, type and layout."""
    machines = [Machine.of(chip) for chip in CHIPS]
    losses, tried, start = [], 0, cpu_seconds()
    for sizes in random_sizes(rng, count):
        dtype, transposes = rng.choice(TYPES), rng.random(2) < 0.5
        problem = Problem.of(Shape(*sizes, dtype, None, *transposes))
        machine = machines[rng.integers(len(machines))]
        fast, full = (how(problem, machine, Pins()) for how in (search, search_exhaustively))
        losses.append(fast.cycles.min() / full.cycles.min() - 1)
        tried += full.cycles.size
    agreement = float(np.mean(np.array(losses) < 1e-9))
    print(
        f"Fast search: the exhaustive search's best time on {agreement:.1%} of {count} shapes, "
        f"at worst {max(losses):.2%} slower ({tried // count:,} candidates a shape; "
        f"{cpu_seconds() - start:.0f} CPU s)"
    )
    return agreement


def benchmark_map(rng: np.random.Generator, arguments: argparse.Namespace) -> None:
    strangers = min(1000, arguments.shapes)
    sizes = random_sizes(rng, arguments.shapes + strangers)
    inside, outside = sizes[strangers:], sizes[:strangers]
    wall, cpu = time.perf_counter(), cpu_seconds()
    launch_map = LaunchMap.build(inside, chip=arguments.chip, workers=arguments.workers)
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    print(
        f"Map: {len(launch_map):,} shapes and {len(launch_map.keys):,} kernels in {wall:.0f} s "
        f"({cpu:.0f} CPU s)"
    )
    print(f"Hit: {lookup_microseconds(launch_map, inside):.2f} us")

    plans = [plan(*size, chip=arguments.chip) for size in outside]
    for each in launch_map, LaunchMap.build(inside[:SMALL_MAP], chip=arguments.chip):
        took = lookup_microseconds(each, outside)
        times = [each.plan(*size, key=each.lookup(*size).key).time_us for size in outside]
        loss = np.array(times) / [best.time_us for best in plans] - 1
        print(
            f"Miss in a map of {len(each):,}: {took:.0f} us; the kernel is slower than a full "
            f"plan's by {np.median(loss):.2%} (median), {loss.mean():.2%} (mean), "
            f"{np.quantile(loss, 0.99):.1%} (99th percentile), {loss.max():.1%} (worst)"
        )
    print(f"Modelled speed-up over the default tiling, geometric mean on {len(plans)} shapes:")
    for template in sorted({best.template for best in plans}):
        gains = [best.default_time_us / best.time_us for best in plans if best.template == template]
        print(f"  {template:18}{geometric_mean(gains):6.2f}x on {len(gains)}")


def lookup_microseconds(launch_map: LaunchMap, sizes: Sequence[tuple[int, int, int]]) -> float:
    start = time.process_time()
    for m, n, k in sizes:
        launch_map.lookup(m, n, k)
    return (time.process_time() - start) / len(sizes) * 1e6


def cpu_seconds() -> float:
    """Of this process, and of its workers that have ended."""
    return sum(os.times()[:4])


if __name__ == "__main__":
    sys.exit(main())
