"""Checks a chip file's tables, and makes a `Chip` of them. docs/chips.md describes the format."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from types import MappingProxyType
from typing import Any, NoReturn, TypeVar, get_args

from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.target.tables import BarrierTiming, Chip, OpTiming, TransferPath, VectorCore

FORMAT_VERSION = 1

_HEADER = ("version", "name", "architecture", "extends")
_VECTOR_TABLES = ("vector", "barriers", "vector_ops")
_TABLES = ("sources", "chip", "buffers", "cube_depth", "vector_lanes", "paths", *_VECTOR_TABLES)
_LARGEST = 1e12
# The fields that may not be zero.
_POSITIVE = frozenset(
    {
        *("clock_mhz", "cube_cores", "vector_cores", "l2_bytes", "dma_alignment"),
        *("hbm_gb_per_s", "l2_gb_per_s", "bytes_per_cycle", "interval"),
        *("dispatch_width", "queue_depth", "port_queue_depth", "ub_ports"),
        *("physical_vectors", "physical_masks", "named_vectors", "named_masks"),
        *("bank_groups", "subbanks", "partial_write_cycles", "scalar_line_bytes"),
    }
)

Document = dict[str, Any]
_Record = TypeVar("_Record")


def make_chip(document: Document, path: str) -> Chip:
    return _Reader(document, path).chip()


def overlay(base: Document, document: Document) -> Document:
    """`document`, with all that it does not give taken from `base`."""
    merged = dict(base)
    for key, value in document.items():
        merged[key] = _overlay_table(base.get(key, {}), value) if key in _TABLES else value
    return merged


def _overlay_table(base: Document, table: Document) -> Document:
    """An entry may change some fields of the one below it; that one's source no longer holds."""
    merged = dict(base)
    for key, entry in table.items():
        below = base.get(key)
        if isinstance(entry, dict) and isinstance(below, dict):
            entry = _figures(below) | entry
        merged[key] = entry
    return merged


def _figures(entry: Document) -> Document:
    return {key: value for key, value in entry.items() if key not in ("source", "estimate")}


def check_outline(document: Document, place: Location) -> None:
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"a chip file starts with `version = {FORMAT_VERSION}`", place)
    if version > FORMAT_VERSION:
        message = f"chip format {version} is newer than this ptoc reads ({FORMAT_VERSION})"
        raise InputError(f"{message}; upgrade ptoc", place)
    for key, value in document.items():
        if key not in _HEADER + _TABLES:
            raise InputError(_unknown_key(key, _HEADER + _TABLES), place)
        if key != "version" and not isinstance(value, dict if key in _TABLES else str):
            raise InputError(f"{key} must be {'a table' if key in _TABLES else 'text'}", place)


def _unknown_key(key: str, known: Iterable[str]) -> str:
    close = get_close_matches(key.lower(), list(known), n=1)
    return f"unknown key {key!r}" + (f"; did you mean {close[0]!r}?" if close else "")


class _Reader:
    """Turns a document into a Chip. Each refusal names the key at fault."""

    def __init__(self, document: Document, path: str) -> None:
        self._document = document
        self._path = path
        self._estimates: dict[str, str] = {}

    def chip(self) -> Chip:
        return self._record(
            Chip,
            "chip",
            self._values("chip"),
            name=self._document.get("name") or os.path.basename(self._path),
            architecture=self._document.get("architecture", "a5"),
            buffers=self._counts("buffers", ("ub", "l1", "l0a", "l0b", "l0c")),
            cube_depth=self._counts("cube_depth", ("f16",)),
            vector_lanes=self._counts("vector_lanes", ("b8", "b16", "b32")),
            paths=self._records(TransferPath, "paths", ("gm_to_ub", "ub_to_gm", "gm_to_l1")),
            vector=self._vector_core(),
            estimates=MappingProxyType(self._estimates),
        )

    def _vector_core(self) -> VectorCore | None:
        if not any(table in self._document for table in _VECTOR_TABLES):
            return None
        return self._record(
            VectorCore,
            "vector",
            self._values("vector"),
            barriers=self._records(BarrierTiming, "barriers", ("loads", "stores", "all")),
            ops=self._records(OpTiming, "vector_ops", ("vadd", "vmov", "vlds", "vsts")),
        )

    def _refuse(self, key: str, problem: str) -> NoReturn:
        raise InputError(f"{key}: {problem}", Location(self._path))

    def _entries(self, table: str, required: Iterable[str] = ()) -> dict[str, Document]:
        """Each entry's fields, without its source. A bare figure becomes the field `value`."""
        entries = {}
        for name, entry in self._document.get(table, {}).items():
            key = f"{table}.{name}"
            fields = entry if isinstance(entry, dict) else {"value": entry}
            source = fields.get("source")
            if source is not None and str(source) not in self._document.get("sources", {}):
                self._refuse(key, f"the source {source!r} is not in [sources]")
            if "estimate" in fields:
                self._estimates[key] = str(fields["estimate"])
            entries[name] = _figures(fields)
        for name in required:
            if name not in entries:
                self._refuse(table, f"{name} is missing")
        return entries

    def _values(self, table: str, required: Iterable[str] = ()) -> Document:
        entries = self._entries(table, required)
        for name, fields in entries.items():
            if list(fields) != ["value"]:
                self._refuse(f"{table}.{name}", "expected a number, or { value = NUMBER }")
        return {name: fields["value"] for name, fields in entries.items()}

    def _counts(self, table: str, required: Iterable[str]) -> Mapping[str, int]:
        values = self._values(table, required)
        for name, value in values.items():
            self._check_number(f"{table}.{name}", value, whole=True, positive=True)
        return MappingProxyType(values)

    def _records(
        self, kind: type[_Record], table: str, required: Iterable[str]
    ) -> Mapping[str, _Record]:
        entries = self._entries(table, required).items()
        return MappingProxyType(
            {name: self._record(kind, f"{table}.{name}", fields) for name, fields in entries}
        )

    def _record(self, kind: type[_Record], key: str, values: Document, **given: Any) -> _Record:
        """Fills a dataclass from `values`, checked against its fields' types."""
        assert dataclasses.is_dataclass(kind)
        fields = {field.name: field for field in dataclasses.fields(kind)}
        fields = {name: field for name, field in fields.items() if name not in given}
        for name, value in values.items():
            if name not in fields:
                self._refuse(key, _unknown_key(name, fields))
            self._check(f"{key}.{name}", value, fields[name])
        for name, field in fields.items():
            if name not in values and field.default is dataclasses.MISSING:
                self._refuse(key, f"{name} is missing")
        return kind(**values, **given)

    def _check(self, key: str, value: object, field: "dataclasses.Field[Any]") -> None:
        if choices := get_args(field.type):
            if value not in choices:
                self._refuse(key, f"expected one of {', '.join(choices)}, not {value!r}")
        elif field.type in (int, float):
            positive = field.name in _POSITIVE
            self._check_number(key, value, whole=field.type is int, positive=positive)
        elif type(value) is not field.type:
            wanted = "true or false" if field.type is bool else "text"
            self._refuse(key, f"expected {wanted}, not {value!r}")

    def _check_number(self, key: str, value: object, *, whole: bool, positive: bool) -> None:
        if isinstance(value, bool) or not isinstance(value, int if whole else int | float):
            self._refuse(key, f"expected a {'whole ' if whole else ''}number, not {value!r}")
        assert isinstance(value, int | float)
        least = 1 / _LARGEST if positive else 0
        if not (least <= value <= _LARGEST and math.isfinite(value)):
            self._refuse(key, f"{value} is out of range")
