"""A file's tables and fields explained, and how they differ from the documented ones."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from ptoc.profile.answer import Answer, Row, make_table
from ptoc.profile.capture import Capture, Kind, literal, quoted
from ptoc.profile.dictionary import TABLES, documented
from ptoc.support.errors import InputError

OPERATOR_TABLES = ("COMPUTE_TASK_INFO", "TASK", "TASK_PMU_INFO")

_UNDOCUMENTED = "not documented"


def schema(captures: Sequence[Capture], wanted: Sequence[str]) -> Answer:
    """Of the `wanted` tables with their fields first; or of every table, if none is wanted."""
    capture = captures[0]
    names = [_current_name(capture, name) for name in wanted]
    present = [table for table in map(capture.table, names) if table] if names else capture.tables
    overview = make_table(
        "tables",
        "Tables",
        "table rows meaning",
        ((name, _row_count(capture, name), _meaning(name)) for name in present),
    )
    fields = make_table(
        "fields",
        "Fields",
        "table field meaning",
        (row for name in present for row in _fields(capture, name)),
    )
    differences = make_table(
        "differences",
        "Differences from the documented schema",
        "table difference",
        _differences(capture, names or sorted({*TABLES, *filter(_is_extra, capture.tables)})),
    )
    return Answer(
        tables=(fields, overview, differences) if names else (overview, differences, fields),
        findings=(_identity(capture),),
        suggestions=(
            "Fields marked `text:` are keys into STRING_IDS.",
            "Query the tables with `ptoc profile sql`; compute_view has the joins for operators.",
        ),
        notes=(f"this is the schema of rank {capture.rank}",) * (len(captures) > 1),
    )


def _current_name(capture: Capture, name: str) -> str:
    if known := capture.table(name) or (name.upper() if documented(name) else None):
        return known
    close = get_close_matches(name.upper(), [*capture.tables, *TABLES], n=1)
    hint = f"; did you mean {close[0]}?" if close else ""
    raise InputError(f"no table {name!r} in this file or in the documented schema{hint}")


def _is_extra(table: str) -> bool:
    return documented(table) is None


def _row_count(capture: Capture, table: str) -> object:
    return capture.lookup(f"SELECT COUNT(*) FROM main.{quoted(table)}")[0][0]


def _meaning(table: str) -> str:
    entry = documented(table)
    return entry.meaning if entry else _UNDOCUMENTED


def _documented_columns(capture: Capture, table: str) -> dict[str, str | None]:
    """Each documented field's name in this file."""
    entry = documented(table)
    return {field: capture.column(table, field) for field in entry.fields} if entry else {}


def _fields(capture: Capture, table: str) -> Iterator[Row]:
    entry = documented(table)
    fields = {column: field for field, column in _documented_columns(capture, table).items()}
    for (name,) in capture.query(f"SELECT name FROM pragma_table_info({literal(table)}, 'main')"):
        yield table, name, entry.fields[fields[name]] if entry and name in fields else _UNDOCUMENTED


def _differences(capture: Capture, tables: Sequence[str]) -> Iterator[Row]:
    for table in tables:
        entry, spelled = documented(table), capture.table(table)
        if entry is None:
            yield table, "extra: added by a viewer, or by another release"
        elif spelled is None:
            yield table, f"absent; collect it with {entry.setting}"
        else:
            if spelled.upper() != table.upper():
                yield table, f"is called {spelled}"
            yield from ((table, text) for text in _field_differences(capture, spelled))


def _field_differences(capture: Capture, table: str) -> Iterator[str]:
    columns = _documented_columns(capture, table)
    for field, column in columns.items():
        if column not in (None, field):
            yield f"{field} is called {column}"
    if absent := [field for field, column in columns.items() if column is None]:
        yield f"lacks {', '.join(absent)}"
    if extra := [column for column in capture.tables[table] if column not in columns.values()]:
        yield f"adds {', '.join(extra)}"


def _identity(capture: Capture) -> str:
    if capture.kind is not Kind.DATABASE:
        return f"This is a {capture.kind.value}; these are the tables that ptoc makes of it."
    rows = []
    if capture.has("META_DATA", "name", "value"):
        rows = capture.query("SELECT value FROM META_DATA WHERE name = 'SCHEMA_VERSION'")
    version = f"schema {rows[0][0]}" if rows else "an early, unversioned schema"
    return (
        f"This is a profiler database of {version}, from {capture.chip_name or 'an unnamed chip'}."
    )
