"""Reads, checks and prints modules."""

import os
import re
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError

from ptoc.dialects.context import new_context
from ptoc.dialects.location import SourceText
from ptoc.dialects.syntax.attribute_parser import MAX_NESTING
from ptoc.dialects.syntax.lexer import BLANKS
from ptoc.dialects.syntax.parser import SourceParser
from ptoc.dialects.syntax.printer import print_module
from ptoc.dialects.syntax.unknown_forms import TrustingParser, keep_unknown_forms
from ptoc.dialects.verifier import verify_module
from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.text import MAX_TEXT_BYTES, decode_text, normalize_text, read_bytes

__all__ = [
    "Source",
    "decode_source",
    "load",
    "new_context",
    "parse",
    "parse_text",
    "print_module",
    "read_source",
    "verify_module",
]

Source = str | Path | ModuleOp

_BYTECODE_MAGIC = b"ML\xefR"
_ONLY_COMMENTS = re.compile(BLANKS)
_FILE_NAME = re.compile(r"[^\n%{}\"]{1,4096}\.(?:mlir|pto)")


def parse(source: Source) -> ModuleOp:
    """Parses and verifies MLIR text or the file at a `Path`. A module is verified and copied."""
    module = load(source)
    if module is not source:
        return module
    verify_module(module)
    return module.clone()


def load(source: Source) -> ModuleOp:
    """Like `parse`, but gives a module back as it is: for callers that only read it."""
    if isinstance(source, ModuleOp):
        return source
    if isinstance(source, os.PathLike):
        return parse_text(read_source(source), os.fspath(source))
    if not isinstance(source, str):
        raise InputError(f"expected MLIR text, a Path or a module, got {type(source).__name__}")
    if _FILE_NAME.fullmatch(source) and not source.startswith("//"):
        raise InputError(f"a str is read as MLIR text; for a file, pass Path({source!r})")
    return parse_text(source, "<string>")


def read_source(path: str | os.PathLike[str]) -> str:
    """The text of an IR file."""
    return decode_source(read_bytes(path), os.fspath(path))


def decode_source(data: bytes, filename: str) -> str:
    if data.startswith(_BYTECODE_MAGIC):
        message = "this is MLIR bytecode, and ptoc reads only text; use ptoas --emit-vpto"
        raise InputError(message, Location(filename))
    return decode_text(data, filename)


def parse_text(text: str, filename: str, first_line: int = 1, *, trusted: bool = False) -> ModuleOp:
    """Parses and verifies text that starts at line `first_line` of a file.

    `trusted` is for generic form that `ptoas` printed: an op that the tables refuse is then taken
    to be newer than ptoc, and is kept as an unknown op.
    """
    if len(text) > MAX_TEXT_BYTES:
        message = f"the text is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB"
        raise InputError(message, Location(filename))
    source = SourceText(normalize_text(text), filename, first_line)
    if _ONLY_COMMENTS.fullmatch(source.text):
        raise InputError("the input is empty: it has no operations", Location(filename))
    module = _parse(source, TrustingParser if trusted else SourceParser)
    if trusted:
        keep_unknown_forms(module)
    verify_module(module)
    return module


def _parse(source: SourceText, kind: type[SourceParser]) -> ModuleOp:
    parser = None
    try:
        parser = kind(source)
        return parser.parse_module()
    except ParseError as error:
        message, offset = error.msg, error.span.start
    except RecursionError:
        message = f"nested deeper than the limit of {MAX_NESTING} levels"
        offset = parser.pos if parser else 0
    except Exception as error:  # xDSL's constructors refuse odd input with all kinds.
        message, offset = str(error) or "malformed input", parser.pos if parser else 0
    message = " ".join(message.split()).rstrip("!.")
    if offset >= len(source.text):
        message = f"unexpected end of input: {message}"
    raise InputError(message[0].lower() + message[1:], source.locate(offset))
