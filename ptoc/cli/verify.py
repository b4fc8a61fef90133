"""`ptoc verify`."""

import argparse

from ptoc.cli.pair import add_pair_options, read_pair, save_failing_case
from ptoc.equivalence.testing.api import ROUNDING_TOLERANCE, verify
from ptoc.support.progress import progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    add_pair_options(parser)
    add = parser.add_argument
    add("--trials", metavar="N", type=int, help="inputs to a kernel (default: to suit it)")
    add(
        "--tolerance",
        metavar="T",
        type=float,
        default=0.0,
        help="let a float differ by T times the largest that its store wrote; "
        f"{ROUNDING_TOLERANCE} suits --fast-math (default: compare bits)",
    )


def execute(arguments: argparse.Namespace) -> int:
    if arguments.trials is not None and arguments.trials < 1:
        arguments.refuse_usage("--trials must be at least 1")
    if not 0 <= arguments.tolerance < 1:
        arguments.refuse_usage("--tolerance must be at least 0 and less than 1")
    before, after, pins = read_pair(arguments)
    with progress_bar("trials") as progress:
        verdict = verify(
            before,
            after,
            kernel=arguments.kernel,
            args=pins,
            blocks=arguments.blocks,
            trials=arguments.trials,
            seed=arguments.seed,
            tolerance=arguments.tolerance,
            observe=arguments.observe,
            no_alias=arguments.no_alias,
            progress=progress,
        )
    print(verdict)
    if verdict.case:
        print(save_failing_case(verdict.case, arguments))
    return 0 if verdict else 1
