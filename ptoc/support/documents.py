"""Reads JSON files that name their format and version."""

import json
import os
from typing import Any

from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.text import read_text

MAX_DOCUMENT_BYTES = 512 << 20


def read_document(
    path: str | os.PathLike[str], format_name: str, version: int, noun: str
) -> dict[str, Any]:
    name = os.fspath(path)
    try:
        document = json.loads(read_text(path, MAX_DOCUMENT_BYTES))
    except json.JSONDecodeError as error:
        place = Location(name, error.lineno, error.colno)
        raise InputError(f"this is not a {noun}, or it is damaged: {error.msg}", place) from None
    except (ValueError, RecursionError):
        raise InputError(f"this is not a {noun}, or it is damaged", Location(name)) from None
    if not isinstance(document, dict) or document.get("format") != format_name:
        raise InputError(f"this is not a {noun}: its format is not '{format_name}'", Location(name))
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise InputError(f"the {noun} is damaged: it has no version", Location(name))
    if found > version:
        raise InputError(
            f"the {noun} has version {found}, and this ptoc reads up to {version}; upgrade ptoc",
            Location(name),
        )
    return document
