"""`ptoc COMMAND`. Each command is a module with `configure(parser)` and `execute(arguments)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from ptoc._version import __version__
from ptoc.cli.guard import guarded

_COMMANDS = {
    "run": "run a kernel in the interpreter",
    "verify": "test that two kernels give the same bytes",
    "prove": "prove that two kernels give the same bytes, for all data",
    "cost": "model a kernel's cycles, and say what bounds it",
    "rules": "check peephole rules",
    "profile": "find the kernel worth fixing in an Ascend profile",
    "matmul": "choose a matmul tiling, and emit its kernel",
}


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _dispatch(sys.argv[1:] if argv is None else list(argv)))


def _dispatch(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="ptoc", description="Tools for Ascend VPTO kernels. To optimize one, use ptoc-opt."
    )
    parser.add_argument("--version", action="version", version=f"ptoc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, to keep start-up short.
        if argv[:1] == [name]:
            module = import_module(f"ptoc.cli.{name}")
            module.configure(subparser)
            subparser.set_defaults(execute=module.execute)
    arguments = parser.parse_args(argv)
    status: int = arguments.execute(arguments)
    return status
