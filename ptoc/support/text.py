"""Reads users' text files, in the encodings that editors and Windows save them in."""

import json
import os
import re

from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

MAX_TEXT_BYTES = 64 << 20

_CHINESE_WORD = re.compile(rb"[\x80-\xff]{3}")


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> bytes:
    """The contents of a file of at most `limit` bytes."""
    place = Location(os.fspath(path))
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the file: {reason}", place) from None
    if len(data) > limit:
        raise InputError(f"the file is larger than the limit of {limit >> 20} MiB", place)
    return data


def read_text(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> str:
    """The decoded contents of a file, with `\\n` line ends."""
    return decode_text(read_bytes(path, limit), os.fspath(path))


def decode_text(data: bytes, name: str) -> str:
    """Decodes UTF-8, UTF-16, UTF-32, GBK or Windows-1252, and refuses binary data."""
    # The import would add 0.1 s to the start-up of every command.
    if data.isascii() and b"\0" not in data:
        return normalize_text(data.decode())
    from bs4 import UnicodeDammit

    # Most Western text is valid GBK too, but seldom GB 2312, which has GBK's everyday characters.
    chinese = "gb18030" if _CHINESE_WORD.search(data) else "gb2312"
    encodings = [json.detect_encoding(data), chinese, "cp1252", "gb18030", "latin-1"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup
    if text is None or "\0" in text:
        raise InputError("this is binary data, not text", Location(name))
    return normalize_text(text)


def normalize_text(text: str) -> str:
    """Drops a byte order mark, and makes every line end in `\\n`."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
