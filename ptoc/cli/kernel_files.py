"""The IR files that commands are given, of which one may be standard input."""

import sys
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from ptoc.dialects.api import decode_source, parse_text, read_source
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.text import MAX_TEXT_BYTES

STDIN = "-"
_STDIN_NAME = "<stdin>"


class Source(NamedTuple):
    text: str
    name: str
    """For diagnostics."""


def read_file(file: str) -> Source:
    if file != STDIN:
        return Source(read_source(file), file)
    if sys.stdin is None:
        raise InputError("there is no input: give a file", Location(_STDIN_NAME))
    return Source(
        decode_source(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), _STDIN_NAME), _STDIN_NAME
    )


def read_module(file: str) -> ModuleOp:
    return parse_text(*read_file(file))
