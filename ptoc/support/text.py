"""Reads users' text files, in the encodings that editors and Windows save them in."""

import codecs
import os

from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError

MAX_TEXT_BYTES = 64 << 20

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return normalize_text(text)
    raise InputError("this is binary data, not text", Location(name))


def normalize_text(text: str) -> str:
    """Drops a byte order mark, and makes every line end in `\\n`."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Mostly ASCII text in UTF-16 has a zero in every other byte.
    head = data[:512]
    even_zeros, odd_zeros = head[0::2].count(0), head[1::2].count(0)
    if abs(even_zeros - odd_zeros) > len(head) // 4:
        return ("utf-16-be" if even_zeros > odd_zeros else "utf-16-le",)
    return ("utf-8", "gb18030", "cp1252")
