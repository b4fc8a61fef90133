"""`ptoc prove`."""

import argparse
import json
import sys

from ptoc.cli.pair import add_pair_options, is_too_large, read_pair, save_failing_case
from ptoc.equivalence.proving.api import TIME_LIMIT, prove
from ptoc.support.progress import progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    add_pair_options(parser)
    parser.add_argument(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        default=TIME_LIMIT,
        help="of processor time, for the proof of each kernel (default %(default)g)",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def execute(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.time_limit < float("inf"):
        arguments.refuse_usage("--time-limit must be a positive number of seconds")
    before, after, pins = read_pair(arguments)
    with progress_bar("seconds") as progress:
        proof = prove(
            before,
            after,
            kernel=arguments.kernel,
            args=pins,
            blocks=arguments.blocks,
            observe=arguments.observe,
            no_alias=arguments.no_alias,
            seed=arguments.seed,
            time_limit=arguments.time_limit,
            progress=progress,
        )
    if arguments.json:
        replay = proof.case and save_failing_case(proof.case, arguments)
        saved = arguments.save if proof.case and not is_too_large(proof.case) else None
        print(json.dumps({**proof.to_dict(), "case": saved}, indent=2))
        if replay:
            print(replay, file=sys.stderr)
    else:
        print(proof)
        if proof.case:
            print(save_failing_case(proof.case, arguments))
    return 0 if proof else 1
