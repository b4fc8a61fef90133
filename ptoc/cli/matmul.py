"""`ptoc matmul`: plans one shape, looks one up in a launch map, or builds a map."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ptoc.matmul import LaunchMap, Plan, Shape, plan, read_shapes
from ptoc.matmul.model.machine import Machine
from ptoc.matmul.model.optimizations import OPTIMIZATIONS
from ptoc.matmul.model.problem import SCALES, parse_groups
from ptoc.matmul.model.tiling import Template
from ptoc.matmul.plans import REPORT_VERSION
from ptoc.report.matmul import format_kernel_note, format_plan, format_summary
from ptoc.support.errors import InputError, OutputError
from ptoc.support.files import check_outputs, write_atomically
from ptoc.support.progress import progress_bar

_USAGE = """ptoc matmul M N K [options]                       plan one shape
       ptoc matmul M N K --map MAP [options]             look it up in a launch map
       ptoc matmul --shapes CSV -o MAP [options]         build a launch map
       ptoc matmul --profile PROFILE [-o MAP] [options]  set measured times beside planned ones"""

_STACK = ("batch", "groups")
_FORM = (
    "dtype",
    "out_dtype",
    "transpose_a",
    "transpose_b",
    "bias",
    "scales",
    "nz_weights",
    *_STACK,
)
_MACHINE = ("chip", "cores", "calibration")
_PINS = ("tile", "template", "splits")
_INPUTS = ("shapes", "profile", "map", "calibration", "chip")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    parser.set_defaults(refuse=parser.error)
    for size in "MNK":
        parser.add_argument(size.lower(), metavar=size, nargs="?", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")

    add = parser.add_argument_group("the problem: C[M, N] = A[M, K] @ B[K, N]").add_argument
    add("--chip", help="A5 (the default), 910B1, 910B2, 910B3, A3, or a chip file")
    add("--dtype", help="of A and B: f16 (the default), bf16, f32, int8, f8e4m3 or f8e5m2")
    add("--out-dtype", metavar="DTYPE", help="of C (default: as A; int32 for int8; bf16 for fp8)")
    add("--transpose-a", action="store_const", const=True, help="A is stored K x M")
    add("--transpose-b", action="store_const", const=True, help="B is stored N x K")
    add("--bias", action="store_const", const=True, help="add a vector of N to each row of C")
    add("--batch", type=int, metavar="N", help="N such products, each with its own A, B and C")
    add(
        "--groups",
        type=_groups,
        metavar="N|ROWS",
        help="share the M rows among N experts, each with its own B; or give their rows: 3,0,17",
    )
    add("--scales", metavar="KIND", help=f"{', '.join(SCALES)} (default: mx for fp8)")
    add("--nz-weights", action="store_const", const=True, help="B is stored in the NZ layout")
    add("--calibration", metavar="FILE", help="use a fit of your own measurements")

    add = parser.add_argument_group("pins: what is not pinned is searched").add_argument
    add("--tile", metavar="M1xN1xK1", help="the tile in L1")
    add("--cores", type=int, metavar="N", help="use at most N cube cores")
    add("--template", metavar="NAME", help=", ".join(Template.__members__))
    add("--splits", type=int, metavar="N", help="share the K of a tile between N cores")
    for name, optimization in OPTIMIZATIONS.items():
        add(_flag(name), action=argparse.BooleanOptionalAction, help=optimization.effect)

    add = parser.add_argument_group("the kernel").add_argument
    add(
        "--emit", nargs="?", const="-", metavar="FILE", help="write the A5 kernel here, or print it"
    )
    add("--dynamic", action="store_const", const=True, help="make the sizes its arguments")

    add = parser.add_argument_group("launch maps").add_argument
    add("--shapes", metavar="CSV", help="plan every row of a file with the columns M, N and K")
    add("--profile", metavar="PATH", help="rank a profile's matmuls by what a plan would save")
    add("-o", "--output", metavar="MAP", help="where to write the map")
    add("--workers", type=int, metavar="N", help="processes to plan on (default: one for each CPU)")
    add("--map", metavar="MAP", help="take the plan from this map")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.shapes is None and arguments.profile is None:
        _plan_one(arguments)
    else:
        _plan_many(arguments)
    return 0


def _plan_one(arguments: argparse.Namespace) -> None:
    if arguments.k is None:
        arguments.refuse("give M, N and K, or --shapes or --profile")
    _forbid(arguments, ("output", "workers"), "goes with --shapes or --profile")
    if arguments.emit is None:
        _forbid(arguments, ("dynamic",), "goes with --emit")
    if arguments.emit == "-" and arguments.json:
        arguments.refuse("with --json, --emit needs a file")
    chosen, extra = _search(arguments) if arguments.map is None else _look_up(arguments)
    report = chosen.to_json() | extra
    if arguments.emit is not None:
        _keep_inputs(arguments, arguments.emit)
        kernel = chosen.emit(dynamic=bool(arguments.dynamic))
        if arguments.emit == "-":
            print(kernel, end="")
            print(*format_kernel_note(report | {"kernel": "stdout"}), sep="\n", file=sys.stderr)
            return
        write_atomically(arguments.emit, kernel)
        report["kernel"] = arguments.emit
    _print(arguments, report, format_plan)


def _search(arguments: argparse.Namespace) -> tuple[Plan, dict[str, Any]]:
    options = _given(arguments, _FORM + _MACHINE + _PINS)
    switches = _given(arguments, tuple(OPTIMIZATIONS))
    return plan(arguments.m, arguments.n, arguments.k, optimizations=switches, **options), {}


def _look_up(arguments: argparse.Namespace) -> tuple[Plan, dict[str, Any]]:
    _forbid(arguments, (*_MACHINE, *_PINS, *OPTIMIZATIONS), "is settled by the map given to --map")
    launch_map, sizes = LaunchMap.load(arguments.map), (arguments.m, arguments.n, arguments.k)
    dispatch = launch_map.lookup(*sizes, **_given(arguments, _FORM))
    chosen = launch_map.plan(*sizes, key=dispatch.key, **_given(arguments, _STACK))
    return chosen, {"hit": dispatch.hit}


def _plan_many(arguments: argparse.Namespace) -> None:
    if arguments.m is not None:
        arguments.refuse("give either M, N and K, or --shapes or --profile")
    _forbid(arguments, (*_PINS, "emit", "dynamic", "map"), "is for one shape, not for a new map")
    if arguments.output is not None:
        _keep_inputs(arguments, arguments.output)
    elif arguments.profile is None:
        arguments.refuse("say where to write the map, with -o")
    if arguments.profile is None:
        shapes = read_shapes(arguments.shapes, **_given(arguments, _FORM))
        summary: dict[str, Any] = {**_build_map(arguments, shapes), "left_out": []}
    else:
        _forbid(arguments, ("shapes", *_FORM), "does not go with --profile")
        summary = _from_profile(arguments)
    _print(arguments, {"version": REPORT_VERSION, **summary}, format_summary)


def _from_profile(arguments: argparse.Namespace) -> dict[str, Any]:
    from ptoc.matmul.profiled import compare, read_profile

    found = read_profile(arguments.profile)
    summary: dict[str, Any] = {"left_out": [shape[:4] for shape in found.left_out]}
    machine: dict[str, Any] = {"chip": found.chip, **_given(arguments, _MACHINE)}
    if machine["chip"] is not None:
        switches = _given(arguments, tuple(OPTIMIZATIONS))
        summary["compared_on"] = Machine.of(**machine).name
        summary["comparison"] = compare(found.measured, optimizations=switches, **machine)
    elif arguments.output is None:
        raise InputError("the profile does not tell its chip: name it with --chip")
    else:
        summary |= {"compared_on": None, "comparison": []}
    if arguments.output is None:
        return summary
    _keep_inputs(arguments, arguments.output, *found.files)
    return _build_map(arguments, found.usable) | summary


def _build_map(arguments: argparse.Namespace, shapes: list[Shape]) -> dict[str, Any]:
    with progress_bar("planning") as progress:
        launch_map = LaunchMap.build(
            shapes,
            optimizations=_given(arguments, tuple(OPTIMIZATIONS)),
            progress=progress,
            **_given(arguments, (*_MACHINE, "workers")),
        )
    launch_map.save(arguments.output)
    return {
        "map": arguments.output,
        "chip": launch_map.chip,
        "shapes": len(launch_map),
        "kernels": len(launch_map.keys),
    }


def _groups(text: str) -> int | tuple[int, ...]:
    try:
        return parse_groups(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(error.diagnostic.message) from None


def _print(
    arguments: argparse.Namespace,
    report: Mapping[str, Any],
    as_text: Callable[[Mapping[str, Any]], str],
) -> None:
    print(json.dumps(report, indent=2) if arguments.json else as_text(report))


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _forbid(arguments: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    for name in _given(arguments, names):
        arguments.refuse(f"{_flag(name)} {reason}")


def _keep_inputs(arguments: argparse.Namespace, output: str, *more: os.PathLike[str]) -> None:
    try:
        check_outputs([output], [*_given(arguments, _INPUTS).values(), *more])
    except OutputError as error:
        arguments.refuse(f"{output}: {error.diagnostic.message}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
