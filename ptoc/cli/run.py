"""`ptoc run`."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ptoc.cli.kernel_files import read_module
from ptoc.dialects.names import name_of
from ptoc.dialects.pto.types import PtrType
from ptoc.interpreter.arguments import check_count, is_buffer
from ptoc.interpreter.arrays import bytes_of, write_array
from ptoc.interpreter.case import Case, load_case
from ptoc.interpreter.hazards.findings import HazardError
from ptoc.interpreter.inputs import BUFFER_SPELLINGS, numpy_type, parse_argument
from ptoc.interpreter.kernels import Kernel, functions_of
from ptoc.interpreter.program import STEP_LIMIT, Program
from ptoc.interpreter.result import RunResult
from ptoc.interpreter.trace import Tracer
from ptoc.semantics.elements import element_of
from ptoc.support.diagnostics import Diagnostic, Location
from ptoc.support.errors import InputError, OutputError
from ptoc.support.files import check_outputs


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the kernel's IR, or - for stdin")
    # With nargs="*", argparse would refuse arguments that follow an option.
    add(
        "args",
        metavar="ARG",
        nargs="+",
        default=[],
        help=f"one for each argument: a number, or for a GM pointer {BUFFER_SPELLINGS}, "
        "or @N for the buffer of argument N; arguments count from 0",
    ).required = False
    add("--kernel", metavar="NAME", help="which kernel, if the file has several")
    add("--blocks", metavar="N", type=_natural, help="how many blocks to launch (default 1)")
    add("--case", metavar="CASE.npz", help="replay the inputs that 'ptoc verify' saved")
    add("--seed", metavar="N", type=_natural, default=0, help="for random:COUNT (default 0)")
    add("-o", "--output", metavar="DIR", help="save every buffer as DIR/argN.npy")
    add(
        "--save",
        metavar="N=FILE",
        type=_target,
        action="append",
        default=[],
        help="save argument N, as .npy or as raw bytes",
    )
    add("--strict", action="store_true", help="make hazards errors")
    add("--counts", action="store_true", help="print how often each op ran")
    add("--trace", metavar="NAME,...", action="append", default=[], help="print values by lane")
    add(
        "--trace-limit",
        metavar="N",
        type=_natural,
        default=8,
        help="how many times to print each (default 8)",
    )
    add(
        "--step-limit",
        metavar="N",
        type=_natural,
        default=STEP_LIMIT,
        help=f"stop after this many ops (default {STEP_LIMIT})",
    )
    # argparse takes -1e-3 and -inf for options.
    vars(parser)["_negative_number_matcher"] = re.compile(r"-(\d|\.\d|inf|nan)", re.IGNORECASE)
    parser.set_defaults(refuse_usage=parser.error)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.case and arguments.args:
        arguments.refuse_usage("--case holds the kernel's arguments, so give no others")
    program = Program(read_module(arguments.file))
    case = load_case(arguments.case) if arguments.case else _case_of(arguments, program)
    kernel = program.kernel(arguments.kernel) if arguments.kernel else _kernel_of(case, program)
    targets = _targets(arguments, kernel)
    names = [name for option in arguments.trace for name in option.split(",")]
    tracer = Tracer(program.module, names, arguments.trace_limit, print) if names else None
    before = [np.copy(arg) for arg in case.args]
    result = program.launch(
        case.args,
        kernel=kernel.name,
        blocks=case.blocks if arguments.blocks is None else arguments.blocks,
        ub=case.ub,
        step_limit=arguments.step_limit,
        observer=tracer,
    )
    if arguments.strict and result.hazards:
        raise HazardError(result.hazards)
    for hazard in result.hazards:
        print(hazard, file=sys.stderr)
    _save(arguments.output, targets, case.args)
    for line in (
        *(tracer.omissions() if tracer else ()),
        *_changes(kernel, before, case.args),
        *(_counts(result) if arguments.counts else ()),
    ):
        print(line)
    return 0


def _natural(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"expected a whole number, not '{text}'")
    return int(text)


def _target(text: str) -> tuple[int, Path]:
    position, _, path = text.partition("=")
    if not path:
        raise argparse.ArgumentTypeError(f"expected N=FILE, such as 1=out.npy, not '{text}'")
    return _natural(position), Path(path)


def _kernel_of(case: Case, program: Program) -> Kernel:
    """`ptoc verify` compares two files of one kernel each whatever the names, so both replay."""
    is_renamed = len(program.kernels) == 1 and case.kernel not in functions_of(program.module)
    return program.kernel(None if is_renamed else case.kernel)


def _case_of(arguments: argparse.Namespace, program: Program) -> Case:
    kernel, rng = program.kernel(arguments.kernel), np.random.default_rng(arguments.seed)
    check_count(kernel, len(arguments.args))
    values: list[Any] = []
    for text, type_ in zip(arguments.args, kernel.argument_types, strict=True):
        if re.fullmatch(r"@[0-9]{1,9}", text):
            if int(text[1:]) >= len(values):
                raise InputError(f"'{text}' must name an earlier argument, counting from 0")
            values.append(values[int(text[1:])])
            continue
        values.append(value := parse_argument(text, type_, rng))
        if isinstance(value, np.ndarray) and isinstance(type_, PtrType):
            _warn_of_other_type(text, value.dtype, type_)
    return Case(kernel.name, 1, tuple(values))


def _warn_of_other_type(path: str, given: np.dtype[Any], pointer: PtrType) -> None:
    """NumPy's default types are float64 and int64, which is an easy mistake to make."""
    wanted = numpy_type(element_of(pointer.element))
    alike = given.itemsize == wanted.itemsize and (given.kind == "f") == (wanted.kind == "f")
    if not alike and given != np.uint8:
        message = f"the array is {given}, and its bytes are passed as they are to {pointer}"
        print(Diagnostic("warning", message, Location(path)), file=sys.stderr)


def _targets(arguments: argparse.Namespace, kernel: Kernel) -> list[tuple[int, Path]]:
    """Checked before the run, so that a typing slip costs no time and leaves no partial output."""
    buffers = [k for k, type_ in enumerate(kernel.argument_types) if is_buffer(type_)]
    folder = Path(arguments.output) if arguments.output else None
    if folder and folder.exists() and not folder.is_dir():
        raise OutputError("-o needs a folder, and this is a file", Location(str(folder)))
    for position, path in arguments.save:
        if position not in buffers:
            listed = ", ".join(map(str, buffers)) or "none"
            raise InputError(f"cannot save argument {position}: the buffers are {listed}")
        if path.is_dir() or not (path.parent.is_dir() or path.parent == folder):
            reason = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise OutputError(f"cannot write the file: {reason}", Location(str(path)))
    in_folder = ((k, folder / f"arg{k}.npy") for k in buffers if folder)
    targets = list(dict.fromkeys([*arguments.save, *in_folder]))
    check_outputs((path for _, path in targets), [arguments.file, arguments.case, *arguments.args])
    return targets


def _save(folder: str | None, targets: list[tuple[int, Path]], values: Sequence[Any]) -> None:
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
    for position, path in targets:
        write_array(path, values[position])


def _changes(kernel: Kernel, before: Sequence[Any], after: Sequence[Any]) -> Iterator[str]:
    for position, (argument, old, new) in enumerate(
        zip(kernel.arguments, before, after, strict=True)
    ):
        if is_buffer(argument.type):
            changed = np.count_nonzero(bytes_of(old) != bytes_of(new))
            state = f"{changed} of {new.nbytes} bytes changed" if changed else "unchanged"
            yield f"argument {position} ({name_of(argument)}): {state}"


def _counts(result: RunResult) -> Iterator[str]:
    for name, times in sorted(result.counts.items(), key=lambda item: (-item[1], item[0])):
        yield f"{times:10}  {name}"
    yield f"{result.vector_instructions:10}  vector instructions in all"
