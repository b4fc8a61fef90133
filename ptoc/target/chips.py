"""Finds and reads chip tables: the built-in ones in builtin/, or a user's TOML file."""

import os
import re
import tomllib
from functools import cache
from importlib.resources import files

from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.text import read_text
from ptoc.target.chip_format import Document, check_outline, make_chip, overlay
from ptoc.target.tables import Chip

DEFAULT_CHIP = "A5"
CHIP_NAMES = ("A5", "950PR-28", "950DT", "910B1", "910B2", "910B3")
_ALIASES = {"950": "a5", "950pr": "a5", "a2": "910b1", "a3": "910b1", "910b": "910b1"}

ChipLike = str | os.PathLike[str] | Chip


def load_chip(chip: ChipLike = DEFAULT_CHIP) -> Chip:
    """The chip with this name, in any letter case, or the one described by this file."""
    if isinstance(chip, Chip):
        return chip
    if not isinstance(chip, str | os.PathLike):
        raise InputError(f"a chip is a name or a path, not {type(chip).__name__}")
    if isinstance(chip, str):
        if stem := _built_in_stem(chip):
            return _built_in(stem)
        if not (chip.lower().endswith(".toml") or os.sep in chip or os.path.exists(chip)):
            raise InputError(f"{_unknown_chip(chip)}, or the path of a chip file")
    path = os.fspath(chip)
    return make_chip(_document(read_text(path), path), path)


def _unknown_chip(name: object) -> str:
    names = "A5 (950PR, Ascend950), 950PR-28, 950DT, 910B1 (A2, A3), 910B2 or 910B3"
    return f"unknown chip {name!r}; use {names}"


def _built_in_stem(name: str) -> str | None:
    stem = name.strip().lower().removeprefix("ascend").lstrip(" _-")
    stem = _ALIASES.get(stem, stem)
    return stem if stem.upper() in CHIP_NAMES else None


@cache
def _built_in(stem: str) -> Chip:
    return make_chip(_built_in_document(stem), f"{stem}.toml")


def _built_in_document(stem: str) -> Document:
    text = (files("ptoc.target") / "builtin" / f"{stem}.toml").read_text("utf-8")
    return _document(text, f"{stem}.toml")


def _document(text: str, path: str) -> Document:
    """The file's tables, laid over those of the chip that it extends."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
        place = Location(path, int(found[1]), int(found[2])) if found else Location(path)
        reason = str(error)[: found.start()] if found else error
        raise InputError(f"this is not a TOML chip file: {reason}", place) from None
    check_outline(document, Location(path))
    if "extends" not in document:
        return document
    stem = _built_in_stem(str(document["extends"]))
    if stem is None:
        raise InputError(f"extends: {_unknown_chip(document['extends'])}", Location(path))
    return overlay(_built_in_document(stem) | {"name": os.path.basename(path)}, document)
