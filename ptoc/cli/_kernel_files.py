"""The IR files that `ptoc run` and `ptoc verify` are given."""

import os
import sys
from collections.abc import Iterable

from xdsl.dialects.builtin import ModuleOp

from ptoc.dialects._api import decode_source, parse_text, read_source
from ptoc.support._diagnostics import Location
from ptoc.support._errors import InputError, OutputError
from ptoc.support._text import MAX_TEXT_BYTES

STDIN = "-"
_STDIN_NAME = "<stdin>"


def read_module(file: str) -> ModuleOp:
    if file != STDIN:
        return parse_text(read_source(file), file)
    if sys.stdin is None:
        raise InputError("there is no input: give a file", Location(_STDIN_NAME))
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    return parse_text(decode_source(data, _STDIN_NAME), _STDIN_NAME)


def refuse_to_overwrite(files: Iterable[str], output: str | os.PathLike[str]) -> None:
    """A forgotten word after `--save` must not replace a kernel with data."""
    if os.path.realpath(output) in {os.path.realpath(file) for file in files if file != STDIN}:
        place = Location(os.fspath(output))
        raise OutputError("cannot write the file: it holds the kernel", place)
