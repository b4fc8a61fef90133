"""What `ptoc verify` and `ptoc prove` share: two files, pinned arguments, and a saved case."""

import argparse
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument

from ptoc.cli.kernel_files import STDIN, read_module
from ptoc.equivalence.testing.api import OBSERVED, kernels_to_test
from ptoc.equivalence.testing.pins import no_such_argument, position_of
from ptoc.interpreter.arrays import MOST_BYTES
from ptoc.interpreter.case import Case, save_case
from ptoc.interpreter.inputs import BUFFER_SPELLINGS, parse_argument
from ptoc.interpreter.kernels import Kernel
from ptoc.interpreter.program import Program
from ptoc.support.errors import InputError
from ptoc.support.files import check_outputs

_DEFAULT_CASE = "ptoc-case.npz"


def add_pair_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="BEFORE", help="the reference IR, or - for stdin")
    add("after", metavar="AFTER", help="the IR to check against it, or - for stdin")
    add("--kernel", metavar="NAME", help="check only this kernel (default: all)")
    add(
        "--arg",
        metavar="N=ARG",
        type=_pin,
        action="append",
        default=[],
        help=f"pin an argument, by name or by position from 0: to a number, to {BUFFER_SPELLINGS}, "
        "or to @N for the buffer that is pinned as argument N",
    )
    add("--blocks", metavar="N", type=int, help="how many blocks to launch (default: several)")
    add("--seed", metavar="N", type=int, default=0, help="for the inputs (default 0)")
    add(
        "--observe",
        choices=OBSERVED,
        default="all",
        help="what is compared at the end: GM and UB (all, the default), or GM alone",
    )
    add("--no-alias", action="store_true", help="never give two arguments the same buffer")
    add(
        "--save",
        metavar="CASE.npz",
        default=_DEFAULT_CASE,
        help="where a failing input goes (default %(default)s)",
    )
    parser.set_defaults(refuse_usage=parser.error)


def read_pair(arguments: argparse.Namespace) -> tuple[ModuleOp, ModuleOp, dict[int | str, Any]]:
    """BEFORE, AFTER, and the values that are pinned."""
    if arguments.before == arguments.after == STDIN:
        arguments.refuse_usage("only one of BEFORE and AFTER can come from stdin")
    for name, least in (("blocks", 1), ("seed", 0)):
        if (value := getattr(arguments, name)) is not None and value < least:
            arguments.refuse_usage(f"--{name} must be at least {least}")
    # The default file is written only on a difference, so it must not stand in the way now.
    if arguments.save != _DEFAULT_CASE:
        _check_output(arguments)
    before, after = read_module(arguments.before), read_module(arguments.after)
    kernels = kernels_to_test(Program(before), arguments.kernel)
    return before, after, _pinned_values(arguments.arg, kernels, arguments.seed)


def _pin(text: str) -> tuple[int | str, str]:
    key, _, value = text.partition("=")
    if not (key and value):
        raise argparse.ArgumentTypeError(f"expected N=ARG, such as 2=397, not '{text}'")
    return _key(key), value


def _key(text: str) -> int | str:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else text


def _pinned_values(
    pins: Sequence[tuple[int | str, str]], kernels: Sequence[Kernel], seed: int
) -> dict[int | str, Any]:
    values: dict[int | str, Any] = {}
    random = np.random.default_rng(seed)
    for key, text in pins:
        if text.startswith("@"):
            meant = _arguments_called(_key(text[1:]), kernels)
            earlier = [each for each in values if _arguments_called(each, kernels) == meant]
            if not (meant and earlier):
                raise InputError(f"'{text}' must name an argument that an earlier --arg pins")
            values[key] = values[earlier[-1]]
        elif arguments := _arguments_called(key, kernels):
            values[key] = parse_argument(text, arguments[0].type, random)
        else:
            raise no_such_argument(key, kernels)
    return values


def _arguments_called(key: int | str, kernels: Sequence[Kernel]) -> list[BlockArgument]:
    positions = ((kernel, position_of(key, kernel)) for kernel in kernels)
    return [kernel.arguments[position] for kernel, position in positions if position is not None]


def _check_output(arguments: argparse.Namespace) -> None:
    pinned = (text for _, text in arguments.arg)
    check_outputs([arguments.save], [arguments.before, arguments.after, *pinned])


def is_too_large(case: Case) -> bool:
    return sum(arg.nbytes for arg in case.args if isinstance(arg, np.ndarray)) >= MOST_BYTES


def save_failing_case(case: Case, arguments: argparse.Namespace) -> str:
    """Gives the line that says how to replay it."""
    if is_too_large(case):
        return f"the input is not saved, as its buffers pass the limit of {MOST_BYTES >> 30} GiB"
    _check_output(arguments)
    save_case(case, arguments.save)
    file = "AFTER" if arguments.after == STDIN else arguments.after
    return f"to replay: {shlex.join(['ptoc', 'run', file, '--case', arguments.save])}"
