"""What a question about a profile returns, and how its times and sizes are written."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ptoc.cost_model.roofline import SCALAR, Usage
from ptoc.support.errors import InputError

FORMAT_VERSION = 1

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Table:
    """A column's name ends in its unit: `_ns`, `_bytes`, or `share` for a fraction of 1."""

    name: str
    title: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    _for_reading: tuple[str, ...] = field(default=(), repr=False)
    """Columns that help a reader of the text, and are no part of the data."""

    def records(self) -> list[dict[str, Any]]:
        """The rows, keyed by column."""
        columns, rows = self._data()
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _data(self) -> tuple[Sequence[str], Sequence[Row]]:
        if not self._for_reading:
            return self.columns, self.rows
        kept = [i for i, name in enumerate(self.columns) if name not in self._for_reading]
        return [self.columns[i] for i in kept], [tuple(row[i] for i in kept) for row in self.rows]


@dataclass(frozen=True)
class Usages:
    """An operator's calls together."""

    usages: list[Usage]
    rough: frozenset[str]
    """Components whose utilization is only known to be at least as stated."""
    timed: frozenset[str]
    """Components whose active time is known. For the others, the ideal time stands in."""
    uses_cube: bool
    least_known: frozenset[str] = frozenset()
    """Components whose least possible work is known, and its peak rate. Some of them are rough."""
    work_is_known: bool = False
    """Whether both its operations and its bytes are."""

    @property
    def has_every_pipe(self) -> bool:
        """The scalar pipe is never idle, and only the full group of pipe metrics reports it."""
        return SCALAR in self.timed


@dataclass(frozen=True, kw_only=True)
class Answer:
    tables: tuple[Table, ...] = ()
    findings: tuple[str, ...] = ()
    """What the tables show, in sentences."""
    suggestions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What is missing from the profile, how to collect it, and what was assumed."""
    sql: tuple[str, ...] = ()
    """The queries that were run."""
    question: str | None = None
    """From `ask`: the question as it was understood."""
    _rooflines: Mapping[str, Usages] = field(default_factory=dict, repr=False)

    def table(self, name: str | None = None) -> Table:
        """The table of this name; by default the first, which is the main one."""
        for table in self.tables:
            if name is None or (isinstance(name, str) and name == table.name):
                return table
        names = ", ".join(table.name for table in self.tables)
        raise InputError(f"the answer has no table {name!r}; it has {names}")

    def records(self, table: str | None = None) -> list[dict[str, Any]]:
        return self.table(table).records()

    def to_json(self) -> dict[str, object]:
        return {
            "version": FORMAT_VERSION,
            **({"question": self.question} if self.question else {}),
            "tables": {table.name: table.records() for table in self.tables},
            "findings": list(self.findings),
            "suggestions": list(self.suggestions),
            "notes": list(self.notes),
            "sql": list(self.sql),
        }


def make_table(
    name: str, title: str, columns: str | Sequence[str], rows: Iterable[Sequence[Any]]
) -> Table:
    """`columns` may be one text, with spaces. One in brackets is only for readers of the text."""
    names = columns.split() if isinstance(columns, str) else columns
    for_reading = tuple(column.strip("[]") for column in names if column.startswith("["))
    plain = tuple(column.strip("[]") for column in names)
    return Table(name, title, plain, tuple(map(tuple, rows)), for_reading)


def blanked(table: Table, columns: Collection[str]) -> Table:
    """With None, for unknown, in those of the columns that it has."""
    rows = (
        tuple(
            None if name in columns else cell for name, cell in zip(table.columns, row, strict=True)
        )
        for row in table.rows
    )
    return replace(table, rows=tuple(rows))


def distinct(sentences: Iterable[str | None]) -> tuple[str, ...]:
    """Each sentence once, in order, without None."""
    return tuple(dict.fromkeys(filter(None, sentences)))


_TIME_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "us"))
_SIZE_UNITS = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"))


def time_text(nanoseconds: float) -> str:
    for size, unit in _TIME_UNITS:
        if abs(nanoseconds) >= size:
            return f"{nanoseconds / size:.3f} {unit}"
    return f"{nanoseconds:.0f} ns"


def size_text(byte_count: float) -> str:
    for size, unit in _SIZE_UNITS:
        if abs(byte_count) >= size:
            return f"{byte_count / size:.2f} {unit}"
    return f"{byte_count:.0f} B"


def share(part: float, whole: float) -> float:
    return round(part / whole, 6) if whole else 0.0


def portion_text(part_ns: float, whole_ns: float) -> str:
    """As in `1.200 ms (12.0%)`."""
    return f"{time_text(part_ns)} ({share(part_ns, whole_ns):.1%})"
