"""Times ptoc-opt from a cold start, ptoc.optimize when warm, and how -O grows with its input.

python -m tools.benchmark_speed --xdsl-opt OTHER_VENV/bin/xdsl-opt [cold] [warm] [scaling]
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median

import ptoc
from tests.tile_code import BARRIER, compute, kernel, load, loop, store
from tools.startup import SCRIPTS, SHARED, compare

HISTOGRAM = SHARED / "dead-parts/expert-token-hist-256/lowered.mlir"

_WIDE, _NARROW, _WORDS, _BYTES = (
    "!pto.vreg<64xsi32>",
    "!pto.vreg<256xui8>",
    "!pto.mask<b32>",
    "!pto.mask<b8>",
)


def _chunk(n: int) -> list[str]:
    """20 ops: load 64 words, do some arithmetic, narrow them as PTOAS does, and store them."""
    pair = f"{_WIDE}, {_WIDE}"
    lines = [
        f"%at{n} = arith.constant {64 * n} : index",
        f"%x{n} = pto.vlds %in[%at{n}] : !pto.ptr<si32, ub> -> {_WIDE}",
    ]
    value = f"%x{n}"
    for step, name in enumerate(("vmul", "vadd", "vmax", "vsub", "vxor", "vmul", "vmin")):
        lines.append(
            f"%v{n}_{step} = pto.{name} {value}, %k{step % 2}, %all32 : {pair}, {_WORDS} -> {_WIDE}"
        )
        value = f"%v{n}_{step}"
    for low, high, source in (("e", "o", value), ("p0", "p2", f"%e_{n}"), ("p1", "p3", f"%o_{n}")):
        lines.append(f"%{low}_{n}, %{high}_{n} = pto.vdintlv {source}, {source} : {pair} -> {pair}")
    merged = f"%c0_{n}"
    for part in range(4):
        cast = f'{{part = "P{part}", sat = "SAT"}} : {_WIDE}, {_WORDS} -> {_NARROW}'
        lines.append(f"%c{part}_{n} = pto.vcvt %p{part}_{n}, %all32 {cast}")
        if part:
            types = f"{_NARROW}, {_NARROW}, {_BYTES} -> {_NARROW}"
            lines.append(f"%m{part}_{n} = pto.vor {merged}, %c{part}_{n}, %all8 : {types}")
            merged = f"%m{part}_{n}"
    return [
        *lines,
        f"pto.vsts {merged}, %out[%at{n}], %first : {_NARROW}, !pto.ptr<ui8, ub>, {_BYTES}",
    ]


def synthetic_module(functions: int, ops: int) -> str:
    """Functions of about `ops` ops each, all in one vecscope."""
    body = [
        "%zero = arith.constant 0 : index",
        "%one = arith.constant 64 : index",
        *(
            f"%{name}_at = arith.constant {at} : i64"
            for name, at in (("k", 0), ("in", 512), ("out", 200_704))
        ),
        "%k = pto.castptr %k_at : i64 -> !pto.ptr<si32, ub>",
        "%in = pto.castptr %in_at : i64 -> !pto.ptr<si32, ub>",
        "%out = pto.castptr %out_at : i64 -> !pto.ptr<ui8, ub>",
        "pto.vecscope {",
        f'%all32 = pto.pset_b32 "PAT_ALL" : {_WORDS}',
        f'%all8 = pto.pset_b8 "PAT_ALL" : {_BYTES}',
        f'%first = pto.pset_b8 "PAT_VL64" : {_BYTES}',
        f"%k0 = pto.vlds %k[%zero] : !pto.ptr<si32, ub> -> {_WIDE}",
        f"%k1 = pto.vlds %k[%one] : !pto.ptr<si32, ub> -> {_WIDE}",
        *(line for n in range(ops // 20) for line in _chunk(n)),
        "}",
        "return",
    ]
    kernels = [
        f"func.func @kernel{n}() attributes {{pto.kernel}} {{\n" + "\n".join(body) + "\n}"
        for n in range(functions)
    ]
    heading = 'module attributes {pto.backend = "vpto", pto.kernel_kind = #pto.kernel_kind<vector>}'
    return heading + " {\n" + "\n".join(kernels) + "\n}\n"


def _chain(count: int) -> str:
    """Tile ops that each read the two results before them."""
    steps = (compute(*(1024 * ((n + k) % 8) for k in (2, 1, 0))) for n in range(count))
    return kernel(load("%x", 0, 2048), BARRIER, *steps, BARRIER, store(0, "%y", 8192))


def _tiles(count: int) -> str:
    def tile(at: str) -> str:
        steps = load("%x", 0, at=at), compute(1024, 0), store(1024, "%y", at=at)
        return "".join(f"{step}\n{BARRIER}\n" for step in steps)

    return kernel(*(tile(f"%c{256 * n}") for n in range(count)))


def _nest(depth: int) -> str:
    body = ""
    for level in range(depth):
        body = loop(compute(1024 * (level % 8), 0), body, trips="%c2", name=f"%t{level}")
    return kernel(load("%x", 0), BARRIER, body, BARRIER, store(0, "%y", 8192))


def _seconds(action: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - wall, time.process_time() - cpu


def cold(options: argparse.Namespace) -> bool:
    commands = {
        f"ptoc-opt {flag}": [SCRIPTS / "ptoc-opt", flag, options.kernel.resolve()]
        for flag in ("--dead-part-elim", "-O")
    }
    one_pass, all_passes = compare(commands, options.xdsl_opt, options.repeats)
    return one_pass <= 1.7 and all_passes <= 2.2


def warm(options: argparse.Namespace) -> bool:
    text = options.kernel.read_text()
    runs = [_seconds(lambda: ptoc.optimize(text).text) for _ in range(options.repeats + 1)]
    wall, cpu = (median(times) for times in zip(*runs[1:], strict=True))
    print(f"{'ptoc.optimize, warm':28} {1000 * wall:5.0f} ms wall, {1000 * cpu:4.0f} ms CPU")
    return wall < 0.150


def scaling(options: argparse.Namespace) -> bool:
    is_linear = True
    for title, small, large in (
        ("1,000 to 10,000 ops", synthetic_module(1, 1_000), synthetic_module(1, 10_000)),
        ("5 to 50 functions", synthetic_module(5, 100), synthetic_module(50, 100)),
        ("10 to 100 vecscopes", _chain(10), _chain(100)),
        ("10 to 100, between copies", _tiles(10), _tiles(100)),
        ("3 to 30 loops deep", _nest(3), _nest(30)),
    ):
        # A short run feels a busy moment more, so it is made on both sides of the long one.
        runs = [_cost_of_O(text) for text in (small, large, small)]
        time_10, memory_10 = runs.pop(1)
        time_1, memory_1 = map(mean, zip(*runs, strict=True))
        print(
            f"{title:28} {time_1:.1f} to {time_10:.1f} s CPU ({time_10 / time_1:.1f}x), "
            f"{memory_1:.0f} to {memory_10:.0f} MB ({memory_10 / memory_1:.1f}x)"
        )
        is_linear &= time_10 <= 15 * time_1 and memory_10 <= 10 * memory_1
    return is_linear


def _cost_of_O(text: str) -> tuple[float, float]:
    """The CPU seconds of a warm run, and the peak memory in MB of a process that does only that."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(_run_alone, (text,))


def _run_alone(text: str) -> tuple[float, float]:
    ptoc.optimize(synthetic_module(1, 40))
    _, cpu = _seconds(lambda: ptoc.optimize(text).text)
    return cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> int:
    parts = {"cold": cold, "warm": warm, "scaling": scaling}
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--kernel", type=Path, default=HISTOGRAM)
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument(
        "--xdsl-opt", default=SCRIPTS / "xdsl-opt", help="one installed without ptoc"
    )
    options = parser.parse_args()
    if not options.kernel.is_file() or not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}, and --kernel must be a file")
    met = [parts[name](options) for name in options.parts or parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
