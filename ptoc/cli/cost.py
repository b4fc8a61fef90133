"""`ptoc cost FILE [AFTER]`."""

import argparse
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ptoc.cli.kernel_files import STDIN, read_file
from ptoc.cost_model.api import cost
from ptoc.cost_model.results import JSON_VERSION, Cost, LoopCost
from ptoc.cost_model.roofline import Thresholds
from ptoc.cost_model.score import assume_arguments
from ptoc.dialects.api import parse_text
from ptoc.interpreter.arrays import read_array
from ptoc.report.cost_html import comparison_page, cost_page
from ptoc.report.cost_text import comparison_text, cost_text, hottest_loops, loops_of, timeline_text
from ptoc.report.trace import trace_json
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.files import check_outputs, write_atomically
from ptoc.target.chips import CHIP_NAMES, DEFAULT_CHIP

_ARRAY_FILES = (".npy", ".npz", ".bin")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a VPTO kernel, or - for standard input")
    add("after", metavar="AFTER", nargs="?", help="a second version, to compare with the first")
    add("--chip", default=DEFAULT_CHIP, help=f"{', '.join(CHIP_NAMES)}, or a chip file")
    add_arg_option(parser)
    add("--kernel", metavar="NAME", help="the one to model (default: all, one after another)")
    add("--blocks", type=_count, default=1, metavar="N", help="the blocks that are launched")
    add(
        "--l2-hit-rate",
        type=partial(_share, zero_allowed=True),
        metavar="SHARE",
        help="the share of GM reads that L2 serves (default: as predicted)",
    )
    add(
        "--utilization-threshold",
        type=_share,
        metavar="U",
        help="what counts as bound (default: 0.6, or 0.8 if the cube is used)",
    )
    add(
        "--ratio-threshold",
        type=_share,
        default=Thresholds.ratio,
        metavar="R",
        help="what counts as busy (default: %(default)s)",
    )
    add("--timeline", action="store_true", help="show when each instruction of a loop runs")
    add("--loop", type=_count, metavar="LINE", help="the loop for --timeline (default: hottest)")
    add("--json", action="store_true", help="print JSON instead of text")
    add("--html", metavar="OUT", help="also write a page with charts and the annotated source")
    add("--trace", metavar="OUT", help="also write a timeline for Perfetto")


def add_arg_option(parser: argparse.ArgumentParser) -> None:
    files: list[str] = []

    def argument(text: str) -> tuple[int | str, object]:
        files.append(text.partition("=")[2].strip())
        return parse_argument(text)

    parser.set_defaults(arg_files=files)
    parser.add_argument(
        "--arg",
        type=argument,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument, by name or position: n=4096, 2=4096 or counts=FILE.npy; may be repeated",
    )


def execute(arguments: argparse.Namespace) -> int:
    paths = [path for path in (arguments.file, arguments.after) if path is not None]
    if paths.count(STDIN) > 1:
        raise InputError("only one of FILE and AFTER can come from standard input")
    _check_outputs(
        [*paths, arguments.chip, *arguments.arg_files], [arguments.html, arguments.trace]
    )
    files = [read_file(path) for path in paths]
    sources = [file.text for file in files]
    modules = [parse_text(*file) for file in files]
    # Two versions are compared at one shape.
    args = assume_arguments(modules[0], dict(arguments.arg), arguments.blocks, arguments.kernel)
    costs = [
        cost(
            module,
            chip=arguments.chip,
            args=args,
            kernel=arguments.kernel,
            blocks=arguments.blocks,
            l2_hit_rate=arguments.l2_hit_rate,
            utilization_threshold=arguments.utilization_threshold,
            ratio_threshold=arguments.ratio_threshold,
        )
        for module in modules
    ]
    alone = len(costs) == 1
    wants_timeline = arguments.timeline or arguments.loop is not None
    loop = _chosen_loop(costs[-1], arguments.loop) if wants_timeline else None
    if arguments.html is not None:
        page = cost_page(costs[0], sources[0]) if alone else comparison_page(costs, sources)
        write_atomically(arguments.html, page)
    if arguments.trace is not None:
        labels = [", ".join(costs[0].kernels)] if alone else ["before", "after"]
        write_atomically(arguments.trace, trace_json(dict(zip(labels, costs, strict=True))))
    if arguments.json:
        report = costs[0].to_json() if alone else _comparison_json(*costs)
        if loop is not None:
            report["timeline"] = {"line": loop.line, **loop.timeline().to_json()}
        print(json.dumps(report, indent=2))
    else:
        print(cost_text(costs[0]) if alone else comparison_text(*costs), end="")
        if loop is not None:
            print(f"\n{timeline_text(loop)}", end="")
    return 0


def _chosen_loop(result: Cost, line: int | None) -> LoopCost:
    loops = hottest_loops(result) if line is None else loops_of(result)
    for loop in loops:
        if line in (None, loop.line):
            return loop
    if not loops:
        raise InputError("no vector loop runs in this launch, so there is no timeline")
    lines = ", ".join(str(loop.line) for loop in loops)
    raise InputError(f"no vector loop that runs starts at line {line}; these do: {lines}")


def _comparison_json(before: Cost, after: Cost) -> dict[str, object]:
    return {
        "version": JSON_VERSION,
        "speedup": round(before.cycles / after.cycles, 4) if after.cycles else None,
        "before": before.to_json(),
        "after": after.to_json(),
    }


def _check_outputs(inputs: Sequence[str], outputs: Sequence[str | None]) -> None:
    """`ptoc cost --html before.mlir after.mlir` must not replace a kernel with a report."""
    for path in filter(None, outputs):
        if path.endswith((".mlir", ".pto")):
            raise InputError("give this report a file of its own", Location(path))
    check_outputs(outputs, inputs)


def parse_argument(text: str) -> tuple[int | str, object]:
    name, _, value = (part.strip() for part in text.partition("="))
    try:
        if not name:
            raise ValueError
        given = read_array(value) if value.lower().endswith(_ARRAY_FILES) else _number(value)
        return int(name) if name.isdecimal() else name, given
    except InputError as error:
        raise argparse.ArgumentTypeError(f"{value}: {error.diagnostic.message}") from None
    except ValueError:
        message = f"expected NAME=NUMBER or NAME=FILE.npy, not {text!r}"
        raise argparse.ArgumentTypeError(message) from None


def _number(text: str) -> int | float:
    if text.lower() in ("true", "false"):
        return int(text.lower() == "true")
    try:
        return int(text, 16 if "x" in text.lower() else 10)
    except ValueError:
        return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)


def _share(text: str, zero_allowed: bool = False) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 1 or (zero_allowed and float(text) == 0):
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a share between 0 and 1, such as 0.8, not {text!r}")
